//! Compiles the kernels with NVRTC, and keeps the result on disk.

use std::ffi::{CStr, CString, c_char};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::{env, fs, io, ptr};

use cudarc::nvrtc::{result, sys};

use super::source;
use crate::error::{Error, ErrorKind, Result};

/// What the kernels are compiled for.
#[derive(Clone, Copy, Debug, Hash)]
pub struct Chip {
    /// The compute capability, such as 90.
    pub capability: usize,
    pub shared_bytes: usize,
}

/// Gives `load` the machine code. If it refuses what the cache holds, it gets a new one.
pub fn load_kernels<T>(chip: Chip, load: impl Fn(&[u8]) -> Result<T>) -> Result<T> {
    let name = format!("sm_{}-{:016x}.cubin", chip.capability, digest((chip, source::files(chip.shared_bytes))));
    cached(cache_folder().map(|folder| folder.join(name)).as_deref(), || compile(chip), load)
}

fn cache_folder() -> Option<PathBuf> {
    let set = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let users = || Some(set("XDG_CACHE_HOME").or_else(|| Some(env::home_dir()?.join(".cache")))?.join("dynet-rs"));
    set("DYNET_CACHE").or_else(users)
}

fn digest(value: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::new().hash_one(value)
}

/// A file holds the code and then its digest, since the driver trusts what it is given.
fn cached<T>(
    path: Option<&Path>,
    compile: impl FnOnce() -> Result<Vec<u8>>,
    load: impl Fn(&[u8]) -> Result<T>,
) -> Result<T> {
    if let Some(bytes) = path.and_then(|path| fs::read(path).ok())
        && let Some((code, &sum)) = bytes.split_last_chunk()
        && u64::from_le_bytes(sum) == digest(code)
        && let Ok(loaded) = load(code)
    {
        return Ok(loaded);
    }
    let code = compile()?;
    // A cache that cannot be written costs only time.
    _ = path.map(|path| store(path, &code));
    load(&code)
}

fn store(path: &Path, code: &[u8]) -> io::Result<()> {
    let folder = path.parent().unwrap_or(path);
    fs::create_dir_all(folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(&[code, &digest(code).to_le_bytes()].concat())?;
    file.persist(path).map(drop).map_err(|error| error.error)
}

fn compile(chip: Chip) -> Result<Vec<u8>> {
    let failure = |cause: &dyn std::fmt::Display| {
        Error::new(ErrorKind::Device, format_args!("cannot compile the kernels for sm_{}: {cause}", chip.capability))
    };
    // SAFETY: loading the library runs only NVIDIA's code. cudarc would panic without it.
    if !unsafe { sys::is_culib_present() } {
        return Err(failure(&"NVRTC (libnvrtc.so) is not installed, or not on the library path"));
    }
    let c_string = |text: &str| CString::new(text).unwrap_or_default();
    let files: Vec<_> = source::files(chip.shared_bytes).iter().map(|(a, b)| [c_string(a), c_string(b)]).collect();
    let [names, texts] = [0, 1].map(|side| files.iter().map(|file| file[side].as_ptr()).collect::<Vec<_>>());
    let options =
        ["--std=c++17", "--device-as-default-execution-space", &format!("--gpu-architecture=sm_{}", chip.capability)];
    let (mut program, headers) = (ptr::null_mut(), files.len() as i32 - 1);
    // SAFETY: the strings outlive the calls, the code has the room that NVRTC asks for, and the program is destroyed once.
    unsafe {
        sys::nvrtcCreateProgram(&mut program, texts[0], names[0], headers, texts[1..].as_ptr(), names[1..].as_ptr())
            .result()
            .map_err(|error| failure(&error))?;
        let code = result::compile_program(program, &options).and_then(|()| {
            let mut size = 0;
            sys::nvrtcGetCUBINSize(program, &mut size).result()?;
            let mut code = vec![0u8; size];
            sys::nvrtcGetCUBIN(program, code.as_mut_ptr().cast::<c_char>()).result().map(|()| code)
        });
        let log = result::get_program_log(program).unwrap_or_else(|_| vec![0]);
        _ = result::destroy_program(program);
        code.map_err(|error| failure(&format_args!("{error} {}", CStr::from_ptr(log.as_ptr()).to_string_lossy())))
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use super::*;

    #[test]
    #[ignore = "it needs NVRTC: `make test-kernels` runs it"]
    fn kernels_compile_for_turing_and_hopper() {
        std::thread::scope(|scope| {
            for (capability, shared_bytes) in [(75, 64 << 10), (90, super::super::MAX_SHARED_BYTES)] {
                scope.spawn(move || {
                    let code = compile(Chip { capability, shared_bytes }).unwrap_or_else(|error| panic!("{error}"));
                    assert!(code.starts_with(b"\x7fELF"));
                });
            }
        });
    }

    #[test]
    fn a_damaged_or_unwritable_cache_costs_only_time() {
        let (folder, compilations) = (tempfile::tempdir().unwrap(), Cell::new(0));
        let compiles = |path: &Path| {
            let compile = || Ok(b"code".to_vec()).inspect(|_| compilations.set(1));
            let load = |code: &[u8]| if code == b"old" { Err(Error::invalid("refused")) } else { Ok(code.to_vec()) };
            assert_eq!(cached(Some(path), compile, load).unwrap(), b"code");
            compilations.take() == 1
        };
        let path = folder.path().join("new/kernels");
        assert!(compiles(&path) && !compiles(&path));
        let whole = fs::read(&path).unwrap();
        for damaged in [&[], &whole[..whole.len() - 1], &[b"X", &whole[1..]].concat()] {
            fs::write(&path, damaged).unwrap();
            assert!(compiles(&path) && !compiles(&path));
        }
        store(&path, b"old").unwrap();
        assert!(compiles(&path) && !compiles(&path));
        let under_a_file = path.join("kernels");
        assert!(compiles(&under_a_file) && compiles(&under_a_file));
    }
}
