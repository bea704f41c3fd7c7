//! Which work can be shared between threads, and about how long it takes.
//!
//! Work is never cut along a sum, and parts never write the same place, so results are the same bits on any number
//! of threads.

use smallvec::SmallVec;

use super::threads::{Part, Team, net_of_moving};
use crate::backend::{Addr, Block, Command, Operands, Port, Target, UpdateSpan};

/// Rough rates of one core, in values a nanosecond.
const COPIES: usize = 8;
const INSTRUCTIONS: usize = 16;
const EXPONENTIALS: usize = 2;
const UPDATES: usize = 3;

/// Norms of at least this many values are summed in `NORM_PARTS` fixed parts.
const LONG_NORM: usize = 1 << 17;
const NORM_PARTS: usize = 8;

/// For a command whose columns may run apart, their number and the nanoseconds that sharing them could save.
pub fn independent_columns(command: &Command, operands: &Operands<'_>, team: &Team) -> Option<(usize, usize)> {
    let is_safe = |to: Target, len| !to.accumulate || are_apart(operands.table(to.table), len);
    // The columns, the floats that each touches, and the nanoseconds that each takes.
    let (columns, floats, nanos) = match *command {
        Command::Fill { len, .. } => return Some((len, net_of_moving(len / COPIES, len))),
        Command::Copy { to, block: Block { extents: [len, count], to_steps, .. }, .. } => {
            let is_plain = !to.accumulate || count == 1 && to_steps[0] == 1 && is_safe(to, len);
            is_plain.then_some((to.table.len(), 2 * len * count, (len * count).div_ceil(COPIES)))?
        }
        Command::Map { program, ports, columns, len } => {
            let (code, ports) = (&operands.programs[program as usize].code, &operands.ports[ports.range()]);
            let mut sums = ports.iter().filter(|port| port.accumulate);
            let is_apart = |port: &Port| is_safe(Target::add_to(port.table), if port.single { 1 } else { len });
            let is_plain = sums.next().is_none_or(is_apart) && sums.next().is_none();
            is_plain.then_some((columns, len * ports.len(), (len * code.len()).div_ceil(INSTRUCTIONS)))?
        }
        Command::Softmax { scores, len, .. } | Command::SoftmaxLoss { scores, len, .. } => {
            (scores.len(), len, len / EXPONENTIALS)
        }
        Command::SoftmaxBackward { to, len, .. } | Command::SoftmaxLossBackward { to, len, .. } if is_safe(to, len) => {
            (to.table.len(), 2 * len, len / EXPONENTIALS)
        }
        Command::LstmCell { gates, hidden, .. } => (gates.len(), 12 * hidden, 5 * hidden / EXPONENTIALS),
        Command::LstmCellBackward { to_gates, cells, hidden, .. }
            if is_safe(to_gates, 4 * hidden) && cells.is_none_or(|[_, to]| is_safe(Target::add_to(to), hidden)) =>
        {
            (to_gates.table.len(), 14 * hidden, 14 * hidden / COPIES)
        }
        _ => return None,
    };
    Some((columns, net_of_moving(columns * nanos, if team.has_spread_columns.get() { 0 } else { columns * floats })))
}

/// Whether runs of `len` values are in order and do not overlap, so that threads can add to them at once.
pub fn are_apart(runs: &[Addr], len: usize) -> bool {
    runs.windows(2).all(|pair| pair[0].plus(len).0 <= pair[1].0)
}

/// The weights and gradients go back to the first thread for the next graph.
fn update_nanos(total: usize) -> usize {
    net_of_moving(total / UPDATES, 2 * total)
}

/// Shares out the spans of an update.
pub fn update(team: &Team, spans: &[UpdateSpan], apply: impl Fn(&[UpdateSpan]) + Sync) {
    let total = total_len(spans);
    team.split(update_nanos(total), total, |part| share_of(spans, total, part, &apply));
}

/// Shares out the spans of a norm, and adds up what `squares` makes of them.
pub fn norm(team: &Team, spans: &[UpdateSpan], squares: impl Fn(&[UpdateSpan]) -> f64 + Sync) -> f64 {
    let total = total_len(spans);
    if total < LONG_NORM {
        return squares(spans);
    }
    let sums = [const { std::sync::OnceLock::new() }; NORM_PARTS];
    team.split(update_nanos(total), NORM_PARTS, |part| {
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
    let (share, mut position, mut pieces) = (part.of(total), 0, SmallVec::<UpdateSpan, TOGETHER>::new());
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
