//! The kernels of the `Structured` commands.

mod circular;
mod elimination;
mod log_sum;
mod pool;
mod scan;
mod simplex;

use super::simd::Simd;
use crate::backend::{Arena, Command, Operands, Structured};
use crate::error::Result;

/// Working memory that is enough for any one of the commands.
pub fn workspace(commands: &[Command], scratch: &mut Arena) -> Result<*mut f32> {
    /// An arena aligns what is this long.
    const ALIGNED: usize = 16;
    let needs = commands.iter().filter_map(|command| match *command {
        Command::Structured(Structured::Largest { lanes, .. }) => Some(2 * lanes.len),
        Command::Structured(Structured::Circular { len, .. }) => Some(circular::workspace(len)),
        Command::Structured(Structured::Invert { size, .. } | Structured::LogDeterminant { size, .. }) => Some(size),
        _ => None,
    });
    needs.max().map_or(Ok(std::ptr::null_mut()), |len| Ok(scratch.allocate(len.max(ALIGNED))?.ptr()))
}

pub unsafe fn run<S: Simd>(simd: S, command: &Structured, operands: &Operands<'_>, workspace: *mut f32) {
    let table = |table| operands.table(table);
    match *command {
        Structured::Pool(ref pool) => {
            pool::extremes(simd, pool, [pool.inputs, pool.outputs, pool.positions].map(table))
        }
        Structured::Largest { lanes, count, inputs, outputs, positions } => {
            pool::largest(lanes, count, [inputs, outputs, positions].map(table), workspace.cast());
        }
        Structured::Scatter { from, positions, to, len } => pool::scatter([from, positions, to].map(table), len),
        Structured::Scan { lanes, from_end, from, to } => {
            scan::sums(simd, lanes, from_end, [from, to.table].map(table), to.accumulate);
        }
        Structured::LogSumExp { lanes, inputs, outputs, shares } => {
            log_sum::forward(simd, lanes, [inputs, outputs, shares].map(table));
        }
        Structured::LogSumExpBackward { lanes, shares, gradients, to } => {
            log_sum::backward(simd, lanes, [shares, gradients, to.table].map(table), to.accumulate);
        }
        Structured::Simplex { scores, bounds: None, outputs, weights, len } => {
            simplex::sparsemax(simd, [scores, outputs, weights].map(table), len);
        }
        Structured::Simplex { scores, bounds: Some(bounds), outputs, weights, len } => {
            simplex::bounded_softmax(simd, [scores, bounds, outputs, weights].map(table), len);
        }
        Structured::SimplexBackward { weights, gradients, to, is_for_bounds, len } => {
            simplex::backward(simd, [weights, gradients, to.table].map(table), to.accumulate, is_for_bounds, len);
        }
        Structured::Circular { correlates, left, right, to, len } => {
            circular::run(simd, correlates, [left, right, to.table].map(table), to.accumulate, len, workspace);
        }
        Structured::Invert { matrices, size } => elimination::invert(simd, table(matrices), size, workspace.cast()),
        Structured::LogDeterminant { matrices, outputs, size } => {
            elimination::log_determinants(simd, [matrices, outputs].map(table), size, workspace.cast());
        }
    }
}
