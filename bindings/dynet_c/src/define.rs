//! The truth values and status codes.

/// Any value but `DYNET_C_FALSE` is true.
pub type DYNET_C_BOOL = u32;

/// What every function returns.
pub type DYNET_C_STATUS = u32;

/// False.
pub const DYNET_C_FALSE: u32 = 0;

/// The true value that the library gives.
pub const DYNET_C_TRUE: u32 = 1;

/// The call succeeded.
pub const DYNET_C_OK: u32 = 0;

/// The call failed, and `dynetGetMessage` says why. As a status it has all its bits set.
pub const DYNET_C_ERROR: i32 = -1;
