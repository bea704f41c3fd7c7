//! Devices. Operations describe their work as `Command`s over device addresses, and a backend runs a whole list.

#![allow(unsafe_code)]

mod clock;
mod command;
mod cpu;
mod cuda;
mod device;
mod gaps;
mod list;
mod memory;
mod program;
mod rule;
mod sent;
mod shared;
mod structured;

use std::fmt;

pub(crate) use clock::clock;
pub(crate) use command::*;
pub use cpu::{set_threads, share_processors, threads};
pub use cuda::set_tf32;
pub use device::Device;
pub(crate) use list::{CommandList, Pause};
pub(crate) use memory::{Addr, Arena, ArenaMark, Buffer, Slab};
pub(crate) use program::{Program, Recorder, Term};
pub(crate) use rule::{Decay, MAX_MOMENTS, Rule, Scaling, Update, UpdateSpan};
pub(crate) use sent::SentInputs;
pub(crate) use shared::{ProcessGuard, ProcessLock, SharedMemory};
pub(crate) use structured::*;

use crate::error::Result;

/// What a device must provide. Addresses are the device's own, so the host never reads through them.
///
/// The unsafe methods share one contract: every address and length that they are given, directly or in a table,
/// lies in a live allocation of this device, and no other thread writes what they read or touches what they write.
pub(crate) trait Backend: Sync + fmt::Display {
    /// Memory for `len` floats, aligned to 64 bytes and holding zeros.
    fn allocate(&self, len: usize) -> Result<Addr>;

    /// # Safety
    /// `at` and `len` are those of an allocation that is not used again.
    unsafe fn release(&self, at: Addr, len: usize);

    /// The host's pointer to `at`, if this device's memory is the host's.
    fn host_pointer(&self, at: Addr) -> Option<*mut f32>;

    /// # Safety
    /// The trait's contract.
    unsafe fn upload(&self, from: &[f32], to: Addr) -> Result<()>;

    /// Waits for earlier work, then copies to the host.
    ///
    /// # Safety
    /// The trait's contract.
    unsafe fn download(&self, from: Addr, to: &mut [f32]) -> Result<()>;

    /// Runs commands in order. It may return before they finish. On an error, nothing has been written.
    /// `scratch` is empty, and is the backend's to use until the next call.
    ///
    /// # Safety
    /// The trait's contract.
    unsafe fn run(&self, commands: &[Command], operands: Operands<'_>, scratch: &mut Arena) -> Result<()>;

    /// The sum of the squares of the gradients. It does not overflow.
    ///
    /// # Safety
    /// The trait's contract.
    unsafe fn squared_gradient_norm(&self, spans: &[UpdateSpan]) -> Result<f64>;

    /// Applies a trainer's rule and zeroes the gradients, in one pass.
    ///
    /// # Safety
    /// The trait's contract.
    unsafe fn update(&self, update: &Update, spans: &[UpdateSpan]) -> Result<()>;

    /// Multiplies runs of values, which do not overlap, each by its own factor.
    ///
    /// # Safety
    /// The trait's contract.
    unsafe fn scale(&self, runs: &[Scaling]) -> Result<()>;
}
