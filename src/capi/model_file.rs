//! Saving and loading models.

use std::ffi::{c_char, c_void};
use std::sync::{Mutex, MutexGuard};

use super::arguments::{choice, dy_shape, free_handle, into_handle, put, put_handle, required, text};
use super::bytes::{dy_bytes, to_bytes, to_path};
use super::error::{dy_error, status};
use super::model::dy_model;
use super::parameter::{dy_param, to_parameter};
use super::turns::take_turn;
use super::{or_default, silence_panics};
use crate::error::{Error, ErrorKind, Result};
use crate::files::Sink;
use crate::model::{Entry, Format, Loader, Saver};

/// How a model is saved. Loading tells the formats apart by their contents.
#[repr(C)]
#[expect(dead_code, reason = "it names numbers for C")]
pub enum dy_formats {
    /// DyNet's own, which it can load.
    DY_FORMAT_TEXT = 0,
    /// A quarter of the size, and read by other tools.
    DY_FORMAT_SAFETENSORS = 1,
}

/// Saves any number of collections and parameters into one file.
pub struct dy_saver(Mutex<Option<Saver>>);

/// An open model file of either format. A load that fails changes nothing.
/// It keeps reading the file that it opened, even if another takes its place.
pub struct dy_loader(Mutex<Loader<'static>>);

/// A parameter or lookup table in a model file.
#[repr(C)]
pub struct dy_entry {
    /// The key that loads it. It lives until the loader is refreshed or freed, and no NUL follows it.
    pub name: *const c_char,
    /// The number of bytes in `name`.
    pub name_length: usize,
    /// The shape of all its values. A table's last axis counts its rows.
    pub shape: dy_shape,
    /// Whether it was saved as a lookup table.
    pub is_table: bool,
}

fn to_format(format: i32) -> Result<Format> {
    choice("file format", format, &[Format::Text, Format::Safetensors])
}

fn export_saver(saver: Saver) -> *mut dy_saver {
    silence_panics();
    into_handle(dy_saver(Mutex::new(Some(saver))))
}

fn export_loader(loader: Loader<'static>) -> *mut dy_loader {
    into_handle(dy_loader(Mutex::new(loader)))
}

fn export_entry(entries: &[Entry], position: usize) -> Result<dy_entry> {
    let entry =
        entries.get(position).ok_or_else(|| Error::invalid(format_args!("the file has no entry {position}")))?;
    let (name, name_length) = (entry.name().as_ptr().cast(), entry.name().len());
    Ok(dy_entry { name, name_length, shape: entry.shape().into(), is_table: entry.is_table() })
}

fn closed() -> Error {
    Error::new(ErrorKind::InvalidState, "the saver is closed")
}

unsafe fn with_saver(saver: *mut dy_saver, save: impl FnOnce(&mut Saver) -> Result<()>) -> Result<()> {
    save(take_turn("saver", &required(saver)?.0)?.as_mut().ok_or_else(closed)?)
}

unsafe fn take_saver(saver: *mut dy_saver) -> Result<Saver> {
    take_turn("saver", &required(saver)?.0)?.take().ok_or_else(closed)
}

unsafe fn to_loader<'a>(loader: *mut dy_loader) -> Result<MutexGuard<'a, Loader<'static>>> {
    take_turn("loader", &required(loader)?.0)
}

fn copy_of(bytes: &[u8]) -> Result<Vec<u8>> {
    let mut copy = Vec::new();
    copy.put(bytes).map(|()| copy)
}

/// Saves all a model's parameters in one of `dy_formats`. The old file is replaced atomically, and stays on a failure.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_model_save(model: *const dy_model, path: *const c_char, format: i32) -> *mut dy_error {
    status(|| required(model)?.model.save(to_path(path)?, to_format(format)?))
}

/// Gives the bytes that `dy_model_save` would write.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_model_to_bytes(
    model: *const dy_model,
    format: i32,
    bytes: *mut *mut dy_bytes,
) -> *mut dy_error {
    status(|| put_handle(bytes, || required(model)?.model.to_bytes(to_format(format)?).map(dy_bytes::export)))
}

/// Replaces the values and gradients of all a model's parameters by those in a file of either format.
/// A failure changes nothing.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_model_populate(model: *mut dy_model, path: *const c_char) -> *mut dy_error {
    status(|| required(model)?.model.populate(to_path(path)?))
}

/// The same from a file's bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_model_populate_from_bytes(
    model: *mut dy_model,
    data: *const c_void,
    size: usize,
) -> *mut dy_error {
    status(|| required(model)?.model.populate_from_bytes(to_bytes(data, size)?))
}

/// Starts a file, in one of `dy_formats`, that `dy_saver_close` puts in the place of the one at `path`.
/// A device or a pipe is written directly. What another saver holds for the same path is put in place first.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_saver_create(path: *const c_char, format: i32, saver: *mut *mut dy_saver) -> *mut dy_error {
    status(|| put_handle(saver, || Saver::create(to_path(path)?, to_format(format)?).map(export_saver)))
}

/// The same for a text file that begins with what the one at `path` holds, if there is one.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_saver_append(path: *const c_char, saver: *mut *mut dy_saver) -> *mut dy_error {
    status(|| put_handle(saver, || Saver::append(to_path(path)?).map(export_saver)))
}

/// Makes a saver whose result `dy_saver_to_bytes` gives.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_saver_in_memory(format: i32, saver: *mut *mut dy_saver) -> *mut dy_error {
    status(|| put_handle(saver, || Ok(export_saver(Saver::in_memory(to_format(format)?)))))
}

/// An eager saver puts a text file in place as soon as it has saved a whole model with no key, and stays open.
/// That suits a program that keeps its saver until it is killed. A new saver is not eager.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_saver_set_eager(saver: *mut dy_saver, is_eager: bool) -> *mut dy_error {
    status(|| with_saver(saver, |saver| saver.set_eager(is_eager)))
}

/// Saves a collection's parameters and then its tables, as they are at one moment. A `key` such as `/encoder` takes
/// the place of the collection's name in theirs; a null or empty one keeps it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_saver_save_model(
    saver: *mut dy_saver,
    model: *const dy_model,
    key: *const c_char,
) -> *mut dy_error {
    status(|| with_saver(saver, |saver| saver.save_model(&required(model)?.model, text(key)?)))
}

/// Saves a parameter or table under `key`, or under its own name if that is null or empty.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_saver_save_param(
    saver: *mut dy_saver,
    param: *const dy_param,
    key: *const c_char,
) -> *mut dy_error {
    status(|| with_saver(saver, |saver| saver.save_parameter(to_parameter(param)?, text(key)?)))
}

/// Puts the new file in the old one's place, atomically. It fails, and leaves the old file, if any write or the last
/// save failed. Either way the saver can then only be freed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_saver_close(saver: *mut dy_saver) -> *mut dy_error {
    status(|| take_saver(saver)?.close())
}

/// Closes a saver in memory, and gives its bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_saver_to_bytes(saver: *mut dy_saver, bytes: *mut *mut dy_bytes) -> *mut dy_error {
    status(|| put_handle(bytes, || take_saver(saver)?.into_bytes().map(dy_bytes::export)))
}

/// Frees a saver. If it was not closed, the old file stays. Null is harmless.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_saver_free(saver: *mut dy_saver) {
    or_default(|| free_handle(saver));
}

/// Opens a model file. If a saver in this process has saved text for that path and is still open, it reads that.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_loader_open(path: *const c_char, loader: *mut *mut dy_loader) -> *mut dy_error {
    status(|| put_handle(loader, || Loader::open(to_path(path)?).map(export_loader)))
}

/// Opens a copy of a file's bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_loader_from_bytes(
    data: *const c_void,
    size: usize,
    loader: *mut *mut dy_loader,
) -> *mut dy_error {
    status(|| put_handle(loader, || Loader::from_bytes(copy_of(to_bytes(data, size)?)?).map(export_loader)))
}

/// Turns to the file that is at the loader's path now. This is quick if nothing has changed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_loader_refresh(loader: *mut dy_loader) -> *mut dy_error {
    status(|| to_loader(loader)?.refresh())
}

/// Gives the number of entries in the file.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_loader_entry_count(loader: *mut dy_loader, count: *mut usize) -> *mut dy_error {
    status(|| put(count, || Ok(to_loader(loader)?.entries()?.len())))
}

/// Describes one of them.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_loader_entry_at(
    loader: *mut dy_loader,
    position: usize,
    entry: *mut dy_entry,
) -> *mut dy_error {
    status(|| put(entry, || export_entry(to_loader(loader)?.entries()?, position)))
}

/// Replaces the values and gradients of all a collection's parameters by the entries under `key`, such as `/encoder`,
/// or by all entries if it is null or empty. They are matched by name when both sides hold the same names, and
/// otherwise by order.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_loader_populate_model(
    loader: *mut dy_loader,
    model: *mut dy_model,
    key: *const c_char,
) -> *mut dy_error {
    status(|| to_loader(loader)?.populate_model(&required(model)?.model, text(key)?))
}

/// Replaces the values and gradient of a parameter or table by those of the first entry named `key`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_loader_populate_param(
    loader: *mut dy_loader,
    param: *mut dy_param,
    key: *const c_char,
) -> *mut dy_error {
    status(|| to_loader(loader)?.populate_parameter(to_parameter(param)?, text(key)?))
}

/// Adds the parameter named `key` to a model, under that name.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_loader_load_parameter(
    loader: *mut dy_loader,
    model: *mut dy_model,
    key: *const c_char,
    param: *mut *mut dy_param,
) -> *mut dy_error {
    status(|| {
        put_handle(param, || {
            to_loader(loader)?.load_parameter(&required(model)?.model, text(key)?).map(dy_param::export)
        })
    })
}

/// Adds the lookup table named `key` to a model, under that name.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_loader_load_lookup_table(
    loader: *mut dy_loader,
    model: *mut dy_model,
    key: *const c_char,
    table: *mut *mut dy_param,
) -> *mut dy_error {
    status(|| {
        put_handle(table, || {
            to_loader(loader)?.load_lookup_table(&required(model)?.model, text(key)?).map(dy_param::export)
        })
    })
}

/// Frees a loader. Null is harmless.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_loader_free(loader: *mut dy_loader) {
    or_default(|| free_handle(loader));
}
