//! Which work can be shared between threads, and about how long it takes.
//!
//! Work is never cut along a sum, and parts never write the same place, so results are the same bits on any number
//! of threads.

use smallvec::SmallVec;

use super::threads::{Part, Team};
use crate::backend::{Addr, Command, Operands, Table, UpdateSpan};

/// Rough rates of one core, in values a nanosecond.
const COPIES: usize = 8;
const INSTRUCTIONS: usize = 16;
const EXPONENTIALS: usize = 2;
const UPDATES: usize = 2;

/// Norms of at least this many values are summed in `NORM_PARTS` fixed parts.
const LONG_NORM: usize = 1 << 17;
const NORM_PARTS: usize = 8;

/// For a command whose columns may run apart, their number and the nanoseconds that they take in all.
pub fn independent_columns(command: &Command, operands: &Operands<'_>) -> Option<(usize, usize)> {
    let timed = |table: Table, len: usize, rate: usize| Some((table.len(), table.len() * len / rate));
    match *command {
        Command::Fill { len, .. } => Some((len, len / COPIES)),
        Command::Copy { to, block, .. } if !to.accumulate => {
            timed(to.table, block.extents[0] * block.extents[1], COPIES)
        }
        Command::Map { program, ports, columns, len } => {
            let instructions = operands.programs[program as usize].code.len();
            let overwrites = operands.ports[ports.range()].iter().all(|port| !port.accumulate);
            overwrites.then_some((columns, columns * len * instructions / INSTRUCTIONS))
        }
        Command::Softmax { scores, len, .. } | Command::SoftmaxLoss { scores, len, .. } => {
            timed(scores, len, EXPONENTIALS)
        }
        Command::SoftmaxBackward { to, len, .. } | Command::SoftmaxLossBackward { to, len, .. } if !to.accumulate => {
            timed(to.table, len, EXPONENTIALS)
        }
        Command::LstmCell { gates, hidden, .. } => timed(gates, 5 * hidden, EXPONENTIALS),
        Command::LstmCellBackward { to_gates, cells, hidden, .. } if !to_gates.accumulate => {
            let is_apart = |pair: &[Addr]| pair[0].plus(hidden).0 <= pair[1].0;
            let cells_are_apart = cells.is_none_or(|[_, to]| operands.table(to).windows(2).all(is_apart));
            timed(to_gates.table, 14 * hidden, COPIES).filter(|_| cells_are_apart)
        }
        _ => None,
    }
}

/// Shares out the spans of an update.
pub fn update(team: &Team, spans: &[UpdateSpan], apply: impl Fn(&[UpdateSpan]) + Sync) {
    let total = total_len(spans);
    team.split(total / UPDATES, total, |part| share_of(spans, total, part, &apply));
}

/// Shares out the spans of a norm, and adds up what `squares` makes of them.
pub fn norm(team: &Team, spans: &[UpdateSpan], squares: impl Fn(&[UpdateSpan]) -> f64 + Sync) -> f64 {
    let total = total_len(spans);
    if total < LONG_NORM {
        return squares(spans);
    }
    let sums = [const { std::sync::OnceLock::new() }; NORM_PARTS];
    team.split(total / (2 * COPIES), NORM_PARTS, |part| {
        for index in part.of(NORM_PARTS) {
            let mut sum = 0.0;
            share_of(spans, total, Part { index, count: NORM_PARTS, ..part }, |spans| sum += squares(spans));
            sums[index].get_or_init(|| sum);
        }
    });
    sums.iter().filter_map(|sum| sum.get()).sum()
}

fn total_len(spans: &[UpdateSpan]) -> usize {
    spans.iter().map(|span| span.len).sum()
}

/// Visits one part's share of the spans, laid end to end. They are cut only at cache lines.
fn share_of(spans: &[UpdateSpan], total: usize, part: Part, mut visit: impl FnMut(&[UpdateSpan])) {
    const TOGETHER: usize = 32;
    if part.count == 1 {
        return visit(spans);
    }
    let (share, mut position, mut pieces) = (part.of(total), 0, SmallVec::<[UpdateSpan; TOGETHER]>::new());
    for span in spans {
        let cut = |at: usize| at.saturating_sub(position).next_multiple_of(16).min(span.len);
        let (start, end) = (cut(share.start), cut(share.end));
        let shift = |at: Addr| if at.is_null() { at } else { at.plus(start) };
        position += span.len;
        if start < end {
            let (weights, gradients, previous) = (shift(span.weights), shift(span.gradients), shift(span.previous));
            pieces.push(UpdateSpan {
                weights,
                gradients,
                moments: span.moments.map(shift),
                previous,
                len: end - start,
                ..*span
            });
        }
        if pieces.len() == TOGETHER {
            visit(&pieces);
            pieces.clear();
        }
    }
    visit(&pieces);
}
