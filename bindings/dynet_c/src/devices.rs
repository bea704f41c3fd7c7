//! Devices. Everything goes on the default one, whichever a call names.

use std::ffi::{CStr, c_char};
use std::sync::Mutex;

use crate::arguments::{put, text};
use crate::define::DYNET_C_STATUS;
use crate::engine::fetch;
use crate::handles::{Lent, get_optional, lock, object};
use crate::status::{Result, ensure, status};
use crate::sys::dy_default_device;

/// Where values live. It is never deleted. Where a function takes one, null means the default.
#[derive(Clone)]
pub struct dynetDevice;
pub type dynetDevice_t = dynetDevice;
object!(dynetDevice, Device);

pub(crate) fn check_device(device: *const dynetDevice) -> Result<()> {
    get_optional(device).map(drop)
}

unsafe fn find(name: *const c_char) -> Result<*mut dynetDevice> {
    static CPU_AND_GPU: Mutex<[Option<Lent<dynetDevice>>; 2]> = Mutex::new([None, None]);
    let default = default_name()?;
    let name = text(name).ok().filter(|name| !name.is_empty()).unwrap_or(default);
    ensure!(name == default || name == c"CPU", "there is no device {name:?} among those in use");
    Lent::once(&mut lock(&CPU_AND_GPU)[usize::from(name != c"CPU")], || dynetDevice)
}

fn default_name() -> Result<&'static CStr> {
    // SAFETY: the engine gives a name that is never freed.
    unsafe { text(fetch(|name| dy_default_device(name))?) }
}

/// Finds a device, such as `CPU`. A null or empty name means the default.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetGetGlobalDevice(name: *const c_char, newobj: *mut *mut dynetDevice_t) -> DYNET_C_STATUS {
    status(|| put(newobj, || find(name)))
}

/// Gives the number of devices in use: the CPU, and the GPU if there is one.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetGetNumDevices(retval: *mut u32) -> DYNET_C_STATUS {
    status(|| put(retval, || Ok(1 + u32::from(default_name()? != c"CPU"))))
}
