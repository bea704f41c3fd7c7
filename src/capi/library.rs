//! Settings of the whole library.

use std::ffi::{CString, c_char};

use once_cell::sync::OnceCell;

use super::arguments::put;
use super::error::{c_string, dy_error, status};
use super::{done, or_default};
use crate::backend::Device;
use crate::random;

/// Gives the library's version, instruction set and matrix products as text that is never freed.
/// It fails if the environment variable `DYNET_ISA`, `DYNET_PRODUCTS` or `DYNET_DEVICES` asks for what is not there.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_build_info(text: *mut *const c_char) -> *mut dy_error {
    status(|| put(text, || build_info().map(|text| text.as_ptr())))
}

fn build_info() -> crate::Result<&'static CString> {
    static TEXT: OnceCell<CString> = OnceCell::new();
    Device::by_default()?;
    TEXT.get_or_try_init(|| Ok(c_string(&format!("dynet-rs {}, {}", env!("CARGO_PKG_VERSION"), Device::cpu()?))))
}

/// Seeds the initial weights and the graphs made or cleared from now on, so that a run repeats.
#[unsafe(no_mangle)]
pub extern "C" fn dy_set_seed(seed: u64) {
    or_default(|| done(random::set_seed(seed)));
}

/// Sets how many threads share one evaluation or update, the caller's included. Results do not depend on it.
/// 0 restores the default: the environment variable `DYNET_THREADS`, or else the processors that the process may use,
/// up to 8.
#[unsafe(no_mangle)]
pub extern "C" fn dy_set_threads(count: usize) -> *mut dy_error {
    status(|| crate::set_threads(count))
}

/// Divides the processors among this many processes when the number of threads is the default. A number from
/// `dy_set_threads` or `DYNET_THREADS` stays. `dy_group_join` calls it for the ranks that run on the same processors.
#[unsafe(no_mangle)]
pub extern "C" fn dy_share_processors(processes: usize) -> *mut dy_error {
    status(|| crate::share_processors(processes))
}

/// Gives how many threads share one evaluation or update.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_get_threads(count: *mut usize) -> *mut dy_error {
    status(|| put(count, crate::threads))
}
