//! The one device.

use std::ffi::c_char;
use std::sync::Mutex;

use crate::arguments::{put, text};
use crate::define::DYNET_C_STATUS;
use crate::handles::{Lent, get_optional, lock, object};
use crate::status::{Result, ensure, status};

/// Where values live. It is never deleted. Where a function takes one, null means the default.
#[derive(Clone)]
pub struct dynetDevice;
pub type dynetDevice_t = dynetDevice;
object!(dynetDevice, Device);

pub(crate) fn check_device(device: *const dynetDevice) -> Result<()> {
    get_optional(device).map(drop)
}

unsafe fn find(name: *const c_char) -> Result<*mut dynetDevice> {
    static CPU: Mutex<Option<Lent<dynetDevice>>> = Mutex::new(None);
    let name = text(name).unwrap_or_default();
    ensure!(name.is_empty() || name == c"CPU", "there is no device {name:?}: this library runs on the CPU only");
    Lent::once(&mut lock(&CPU), || dynetDevice)
}

/// Finds a device, such as `CPU`. A null or empty name means the default.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetGetGlobalDevice(name: *const c_char, newobj: *mut *mut dynetDevice_t) -> DYNET_C_STATUS {
    status(|| put(newobj, || find(name)))
}

/// Gives the number of devices.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetGetNumDevices(retval: *mut u32) -> DYNET_C_STATUS {
    status(|| put(retval, || Ok(1)))
}
