//! Bytes and paths as C passes and receives them.

use std::ffi::{CStr, OsStr, c_char, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::ptr;

use super::arguments::{free_handle, into_handle, list, required};
use super::or_default;
use crate::error::{Result, ensure};

/// Bytes that the library made, such as a saved model. The caller frees them with `dy_bytes_free`.
pub struct dy_bytes(Vec<u8>);

impl dy_bytes {
    pub(super) fn export(bytes: Vec<u8>) -> *mut Self {
        into_handle(Self(bytes))
    }
}

pub(super) unsafe fn to_bytes<'a>(data: *const c_void, size: usize) -> Result<&'a [u8]> {
    list(data.cast(), size)
}

/// A path need not be UTF-8.
pub(super) unsafe fn to_path<'a>(path: *const c_char) -> Result<&'a Path> {
    ensure!(!path.is_null(), "the path is a null pointer");
    Ok(Path::new(OsStr::from_bytes(CStr::from_ptr(path).to_bytes())))
}

/// The first byte. They live as long as the handle, and no NUL follows them.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_bytes_data(bytes: *const dy_bytes) -> *const c_char {
    or_default(|| Ok(bytes.as_ref().map_or(ptr::null(), |bytes| bytes.0.as_ptr().cast())))
}

/// How many bytes there are.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_bytes_size(bytes: *const dy_bytes) -> usize {
    or_default(|| Ok(required(bytes)?.0.len()))
}

/// Frees them. Null is harmless.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_bytes_free(bytes: *mut dy_bytes) {
    or_default(|| free_handle(bytes));
}
