//! Work on values in the caller's own memory.

use super::arguments::{dy_shape, list, list_mut, put, to_shape};
use super::done;
use super::error::{dy_error, status};
use crate::host;

/// Gives whether there is no NaN and no infinity. Unlike `isfinite`, it works in a caller built with `-ffast-math`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_host_are_finite(values: *const f32, count: usize, are_finite: *mut bool) -> *mut dy_error {
    status(|| put(are_finite, || list(values, count).map(host::are_finite)))
}

/// Replaces each value by `value * factor + addend`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_host_scale(values: *mut f32, count: usize, factor: f32, addend: f32) -> *mut dy_error {
    status(|| done(host::scale(list_mut(values, count)?, factor, addend)))
}

/// Moves each value into the range from `low` to `high`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_host_clip(values: *mut f32, count: usize, low: f32, high: f32) -> *mut dy_error {
    status(|| host::clip(list_mut(values, count)?, low, high))
}

/// Adds `addends` to `values`, element by element. The two must not overlap.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_host_add(values: *mut f32, count: usize, addends: *const f32) -> *mut dy_error {
    status(|| host::add(list_mut(values, count)?, list(addends, count)?))
}

/// Gives the `k` largest values along `axis`, largest first, and their positions along it. Both results have `shape`
/// with `k` for that axis, which makes `top_count` values. Of equal values the earlier comes first; NaNs come last.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_host_top_k(
    shape: *const dy_shape,
    values: *const f32,
    count: usize,
    axis: usize,
    k: usize,
    top: *mut f32,
    positions: *mut usize,
    top_count: usize,
) -> *mut dy_error {
    status(|| {
        host::top_k(
            to_shape(shape)?,
            list(values, count)?,
            axis,
            k,
            list_mut(top, top_count)?,
            list_mut(positions, top_count)?,
        )
    })
}
