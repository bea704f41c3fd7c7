//! Training on several processes: groups of ranks, and parameters that survive a fork.

use std::ffi::{CStr, c_char, c_void};

use super::arguments::{free_handle, into_handle, list_mut, put, put_handle, required};
use super::bytes::{dy_bytes, to_bytes};
use super::error::{dy_error, status};
use super::model::dy_model;
use super::{done, or_default, silence_panics};
use crate::error::{Error, ErrorKind, Result};
use crate::group::{Collectives, Group, Traffic};

/// One rank's end of a group of processes that train a model together. All the ranks must make the calls that
/// communicate in the same order. Such a call fails on all of them or on none.
pub struct dy_group(Group);

/// What connects the ranks of a group. dynet_rs_mpi.h makes one from an MPI communicator. Every rank makes the same
/// calls in the same order, with the same sizes, on the host's memory. Each returns null, or a message that is copied
/// at once into a `DY_CALLBACK` error and ends the group. No callback may throw, jump out or call this library.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct dy_collectives {
    /// Passed to each callback. It must stay valid until the group is closed, or it and its models are freed.
    pub data: *mut c_void,
    /// Called once, by `dy_group_new`. Gives this rank's number, from 0, and how many ranks there are.
    pub start: Option<unsafe extern "C" fn(data: *mut c_void, rank: *mut usize, size: *mut usize) -> *const c_char>,
    /// `parts` has `part_size` bytes for each rank, in order, and this rank's are filled. Fills the others.
    pub gather: Option<unsafe extern "C" fn(data: *mut c_void, parts: *mut c_void, part_size: usize) -> *const c_char>,
    /// Replaces each of at most 2^22 values by its sum over the ranks, which must have the same bits on all of them.
    pub sum: Option<unsafe extern "C" fn(data: *mut c_void, values: *mut f32, count: usize) -> *const c_char>,
    /// Replaces at most 2^24 bytes by those of the rank `root`.
    pub broadcast:
        Option<unsafe extern "C" fn(data: *mut c_void, root: usize, bytes: *mut c_void, size: usize) -> *const c_char>,
}

/// What one rank has passed to its `dy_collectives`.
#[repr(C)]
pub struct dy_traffic {
    /// The calls.
    pub calls: u64,
    /// The bytes of its own parts in `gather`.
    pub gathered: u64,
    /// The bytes in `sum`.
    pub summed: u64,
    /// The bytes in `broadcast`.
    pub broadcast: u64,
}

struct CallersCollectives {
    data: *mut c_void,
    size: usize,
    gather: unsafe extern "C" fn(*mut c_void, *mut c_void, usize) -> *const c_char,
    sum: unsafe extern "C" fn(*mut c_void, *mut f32, usize) -> *const c_char,
    broadcast: unsafe extern "C" fn(*mut c_void, usize, *mut c_void, usize) -> *const c_char,
}

// SAFETY: the caller decides which threads use a group, and the callbacks run on those, one at a time.
unsafe impl Send for CallersCollectives {}

unsafe fn outcome(message: *const c_char) -> Result<(), String> {
    if message.is_null() { Ok(()) } else { Err(CStr::from_ptr(message).to_string_lossy().into()) }
}

impl Collectives for CallersCollectives {
    fn gather(&mut self, parts: &mut [u8]) -> Result<(), String> {
        // SAFETY: the pointers are what the header promises, and a callback returns null or a C string.
        unsafe { outcome((self.gather)(self.data, parts.as_mut_ptr().cast(), parts.len() / self.size)) }
    }

    fn sum(&mut self, values: &mut [f32]) -> Result<(), String> {
        // SAFETY: as above.
        unsafe { outcome((self.sum)(self.data, values.as_mut_ptr(), values.len())) }
    }

    fn broadcast(&mut self, root: usize, bytes: &mut [u8]) -> Result<(), String> {
        // SAFETY: as above.
        unsafe { outcome((self.broadcast)(self.data, root, bytes.as_mut_ptr().cast(), bytes.len())) }
    }
}

unsafe fn start_group(collectives: dy_collectives) -> Result<Group> {
    let dy_collectives { data, start: Some(start), gather: Some(gather), sum: Some(sum), broadcast: Some(broadcast) } =
        collectives
    else {
        return Err(Error::invalid("one of the collectives is a null pointer"));
    };
    let (mut rank, mut size) = (0, 0);
    silence_panics();
    outcome(start(data, &mut rank, &mut size)).map_err(|message| Error::new(ErrorKind::Callback, message))?;
    Group::new(rank, size, CallersCollectives { data, size, gather, sum, broadcast })
}

/// Makes this rank's end of a group. `*collectives` is copied.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_group_new(collectives: *const dy_collectives, group: *mut *mut dy_group) -> *mut dy_error {
    status(|| put_handle(group, || Ok(into_handle(dy_group(start_group(*required(collectives)?)?)))))
}

/// Gives another handle to the same end of the same group.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_group_share(group: *const dy_group, other: *mut *mut dy_group) -> *mut dy_error {
    status(|| put_handle(other, || Ok(into_handle(dy_group(required(group)?.0.clone())))))
}

/// Frees a handle, without communicating. Its models stay in the group. Null is harmless.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_group_free(group: *mut dy_group) {
    or_default(|| free_handle(group));
}

/// This rank's number, from 0.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_group_rank(group: *const dy_group) -> usize {
    or_default(|| Ok(required(group)?.0.rank()))
}

/// How many ranks there are.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_group_size(group: *const dy_group) -> usize {
    or_default(|| Ok(required(group)?.0.size()))
}

/// Checks that all the ranks have the same model, and gives them the weights of rank 0. From then on,
/// `dy_trainer_update` on the model sums the gradients of all the ranks, so all must call it.
/// Join again after adding parameters, or after changing the weights on rank 0 alone.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_group_join(group: *mut dy_group, model: *mut dy_model) -> *mut dy_error {
    status(|| required(group)?.0.join(&required(model)?.model))
}

/// Makes the updates of the whole model local again, if it is in this group. It does not communicate.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_group_leave(group: *mut dy_group, model: *mut dy_model) -> *mut dy_error {
    status(|| done(required(group)?.0.leave(&required(model)?.model)))
}

/// Replaces each of a few numbers, such as losses and counts, by its sum over the ranks.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_group_sum(group: *mut dy_group, values: *mut f64, count: usize) -> *mut dy_error {
    status(|| required(group)?.0.sum(list_mut(values, count)?))
}

/// Gives every rank a copy of the bytes that rank 0 passes, such as a trainer's state. The others may pass none.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_group_broadcast(
    group: *mut dy_group,
    data: *const c_void,
    size: usize,
    copy: *mut *mut dy_bytes,
) -> *mut dy_error {
    status(|| put_handle(copy, || required(group)?.0.broadcast(to_bytes(data, size)?).map(dy_bytes::export)))
}

/// Ends the group, whose callbacks are then never called again. Ranks that are still waiting in another call get an
/// error, rather than wait for ever. It does nothing if the group has ended.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_group_close(group: *mut dy_group) -> *mut dy_error {
    status(|| required(group)?.0.close())
}

/// Gives what this rank has passed to its collectives so far.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_group_traffic(group: *const dy_group, traffic: *mut dy_traffic) -> *mut dy_error {
    let export = |Traffic { calls, gathered, summed, broadcast }| dy_traffic { calls, gathered, summed, broadcast };
    status(|| put(traffic, || Ok(export(required(group)?.0.traffic()))))
}

/// Sets whether the models made from now on keep their weights and gradients in memory that a forked process shares.
/// Backward passes in all the processes then add up, and an update in one shows in the others at once.
/// Such a model must be on the CPU: elsewhere, adding a parameter is an error.
#[unsafe(no_mangle)]
pub extern "C" fn dy_set_shared_parameters(are_shared: bool) {
    or_default(|| done(crate::set_shared_parameters(are_shared)));
}

/// Whether a forked process shares the model's weights and gradients.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_model_is_shared(model: *const dy_model) -> bool {
    or_default(|| Ok(required(model)?.model.is_shared()))
}
