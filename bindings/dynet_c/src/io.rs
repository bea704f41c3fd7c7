//! Saving and loading models.

use std::ffi::{CString, c_char};
use std::sync::{Arc, Mutex, Once};
use std::{mem, process};

use crate::arguments::text;
use crate::define::{DYNET_C_BOOL, DYNET_C_STATUS};
use crate::engine::{Owned, check};
use crate::handles::{all, create, delete, get, lock, object, remove};
use crate::model::{
    Weights, dynetLookupParameter, dynetLookupParameter_t, dynetParameter, dynetParameter_t,
    dynetParameterCollection_t, weights,
};
use crate::printing::print_error;
use crate::status::{Result, status};
use crate::sys::*;

/// Writes a text file, which replaces the old one when the saver is deleted or the program exits, unless a save
/// failed. Until then, loaders in this process see what has been saved, and other processes see the old file.
/// A whole model saved with no key is put in place at once.
#[derive(Clone)]
pub struct dynetTextFileSaver(Arc<Mutex<Saver>>);
pub type dynetTextFileSaver_t = dynetTextFileSaver;
object!(dynetTextFileSaver, TextFileSaver);

/// Reads the file that is at its path at each call, as text or safetensors. A load that fails changes nothing.
#[derive(Clone)]
pub struct dynetTextFileLoader(Arc<Mutex<Loader>>);
pub type dynetTextFileLoader_t = dynetTextFileLoader;
object!(dynetTextFileLoader, TextFileLoader);

struct Saver {
    /// Null once it is closed.
    engine: Owned<dy_saver>,
    has_failed: bool,
    process: u32,
}

struct Loader {
    path: CString,
    /// Null until the first load.
    engine: Owned<dy_loader>,
}

impl Saver {
    unsafe fn close(&mut self) -> Result<()> {
        let engine = mem::replace(&mut self.engine, Owned::NULL);
        // The failure of a save has been reported already.
        if engine.raw().is_null() || self.has_failed { Ok(()) } else { check(dy_saver_close(engine.raw())) }
    }
}

/// Programs exit with a saver alive, and garbage collectors may never delete one.
extern "C" fn close_savers() {
    status(|| {
        for saver in all::<dynetTextFileSaver>() {
            // The file is not a forked child's to close, and a save that is under way will never end.
            let Some(mut saver) = saver.0.try_lock().ok().filter(|saver| saver.process == process::id()) else {
                continue;
            };
            // SAFETY: the saver's handle is the engine's own, or null.
            if let Err(error) = unsafe { saver.close() } {
                print_error(&format!("[dynet] not saved: {}\n", error.0));
            }
        }
        Ok(())
    });
}

impl dynetTextFileSaver {
    unsafe fn new(path: *const c_char, appends: bool) -> Result<Self> {
        static AT_EXIT: Once = Once::new();
        AT_EXIT.call_once(|| _ = libc::atexit(close_savers));
        let path = text(path)?.as_ptr();
        let engine =
            Owned::fetch(
                |to| {
                    if appends { dy_saver_append(path, to) } else { dy_saver_create(path, DY_FORMAT_TEXT, to) }
                },
            )?;
        check(dy_saver_set_eager(engine.raw(), true))?;
        Ok(Self(Arc::new(Mutex::new(Saver { engine, has_failed: false, process: process::id() }))))
    }

    unsafe fn save<T>(
        &self,
        by: unsafe extern "C" fn(*mut dy_saver, *const T, *const c_char) -> *mut dy_error,
        what: *const T,
        key: *const c_char,
    ) -> Result<()> {
        let mut saver = lock(&self.0);
        let saved = check(by(saver.engine.raw(), what, key));
        saver.has_failed = saved.is_err();
        saved
    }
}

impl dynetTextFileLoader {
    unsafe fn new(path: *const c_char) -> Result<Self> {
        Ok(Self(Arc::new(Mutex::new(Loader { path: text(path)?.into(), engine: Owned::NULL }))))
    }

    unsafe fn with_file<R>(&self, load: impl FnOnce(*mut dy_loader) -> Result<R>) -> Result<R> {
        let mut loader = lock(&self.0);
        if loader.engine.raw().is_null() {
            loader.engine = Owned::fetch(|to| dy_loader_open(loader.path.as_ptr(), to))?;
        } else {
            check(dy_loader_refresh(loader.engine.raw()))?;
        }
        load(loader.engine.raw())
    }

    unsafe fn populate<T>(
        &self,
        by: unsafe extern "C" fn(*mut dy_loader, *mut T, *const c_char) -> *mut dy_error,
        what: *mut T,
        key: *const c_char,
    ) -> Result<()> {
        self.with_file(|file| check(by(file, what, key)))
    }

    unsafe fn add(
        &self,
        by: unsafe extern "C" fn(*mut dy_loader, *mut dy_model, *const c_char, *mut *mut dy_param) -> *mut dy_error,
        model: *const dynetParameterCollection_t,
        key: *const c_char,
    ) -> Result<Option<Arc<Weights>>> {
        let (model, key) = (get(model)?, text(key)?);
        self.with_file(|file| model.add_with(|model, to| by(file, model, key.as_ptr(), to)))
    }
}

/// Starts a file. With `append`, it begins with what the old one holds.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetCreateTextFileSaver(
    filename: *const c_char,
    append: DYNET_C_BOOL,
    newobj: *mut *mut dynetTextFileSaver_t,
) -> DYNET_C_STATUS {
    create(newobj, || dynetTextFileSaver::new(filename, append != 0))
}

/// Puts the file in place and deletes the saver. If that fails, the saver is gone and the old file stays.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetDeleteTextFileSaver(saver: *mut dynetTextFileSaver_t) -> DYNET_C_STATUS {
    status(|| lock(&remove(saver)?.0).close())
}

/// Saves a collection. A `key` such as `/encoder` takes the place of its name; a null or empty one keeps that.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetSaveParameterCollection(
    saver: *mut dynetTextFileSaver_t,
    model: *const dynetParameterCollection_t,
    key: *const c_char,
) -> DYNET_C_STATUS {
    status(|| get(saver)?.save(dy_saver_save_model, get(model)?.raw(), key))
}

/// Saves a parameter under `key`, or under its own name if that is null or empty.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetSaveParameter(
    saver: *mut dynetTextFileSaver_t,
    param: *const dynetParameter_t,
    key: *const c_char,
) -> DYNET_C_STATUS {
    status(|| get(saver)?.save(dy_saver_save_param, weights(param)?.raw(), key))
}

/// The same for a table.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetSaveLookupParameter(
    saver: *mut dynetTextFileSaver_t,
    param: *const dynetLookupParameter_t,
    key: *const c_char,
) -> DYNET_C_STATUS {
    status(|| get(saver)?.save(dy_saver_save_param, weights(param)?.raw(), key))
}

/// Makes a loader. The file need not exist until the first load.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetCreateTextFileLoader(
    filename: *const c_char,
    newobj: *mut *mut dynetTextFileLoader_t,
) -> DYNET_C_STATUS {
    create(newobj, || dynetTextFileLoader::new(filename))
}

/// Deletes a loader.
#[unsafe(no_mangle)]
pub extern "C" fn dynetDeleteTextFileLoader(loader: *mut dynetTextFileLoader_t) -> DYNET_C_STATUS {
    delete(loader)
}

/// Replaces a collection's values and gradients by the entries under `key`, or by all if that is null or empty.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetPopulateParameterCollection(
    loader: *mut dynetTextFileLoader_t,
    model: *mut dynetParameterCollection_t,
    key: *const c_char,
) -> DYNET_C_STATUS {
    status(|| get(loader)?.populate(dy_loader_populate_model, get(model)?.raw(), key))
}

/// Replaces a parameter's values and gradient by those of the entry named `key`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetPopulateParameter(
    loader: *mut dynetTextFileLoader_t,
    param: *mut dynetParameter_t,
    key: *const c_char,
) -> DYNET_C_STATUS {
    status(|| get(loader)?.populate(dy_loader_populate_param, weights(param)?.raw(), key))
}

/// The same for a table.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetPopulateLookupParameter(
    loader: *mut dynetTextFileLoader_t,
    param: *mut dynetLookupParameter_t,
    key: *const c_char,
) -> DYNET_C_STATUS {
    status(|| get(loader)?.populate(dy_loader_populate_param, weights(param)?.raw(), key))
}

/// Adds the file's parameter named `key` to `model`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetLoadParameterFromParameterCollection(
    loader: *mut dynetTextFileLoader_t,
    model: *mut dynetParameterCollection_t,
    key: *const c_char,
    param: *mut *mut dynetParameter_t,
) -> DYNET_C_STATUS {
    create(param, || get(loader)?.add(dy_loader_load_parameter, model, key).map(dynetParameter))
}

/// The same for a table.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetLoadLookupParameterFromParameterCollection(
    loader: *mut dynetTextFileLoader_t,
    model: *mut dynetParameterCollection_t,
    key: *const c_char,
    param: *mut *mut dynetLookupParameter_t,
) -> DYNET_C_STATUS {
    create(param, || get(loader)?.add(dy_loader_load_lookup_table, model, key).map(dynetLookupParameter))
}
