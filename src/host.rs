//! Work on values in the caller's own memory, outside any graph.

use std::cmp::Ordering;
use std::iter;

use crate::error::{Result, ensure};
use crate::graph::Shape;

/// Whether there is no NaN and no infinity.
pub fn are_finite(values: &[f32]) -> bool {
    // With no early exit, the loop is vectorised.
    values.iter().fold(true, |all, value| all & value.is_finite())
}

/// Replaces each value by `value * factor + addend`.
pub fn scale(values: &mut [f32], factor: f32, addend: f32) {
    values.iter_mut().for_each(|value| *value = *value * factor + addend);
}

/// Moves each value into the range from `low` to `high`.
pub fn clip(values: &mut [f32], low: f32, high: f32) -> Result<()> {
    ensure!(low <= high, "clip: there are no values from {low} to {high}");
    values.iter_mut().for_each(|value| *value = value.clamp(low, high));
    Ok(())
}

/// Adds `addends` to `values`, element by element.
pub fn add(values: &mut [f32], addends: &[f32]) -> Result<()> {
    ensure!(values.len() == addends.len(), "add: {} values cannot be added to {}", addends.len(), values.len());
    iter::zip(values, addends).for_each(|(value, addend)| *value += addend);
    Ok(())
}

/// Gives the `k` largest values along `axis`, largest first, and their positions along it. Both results have `shape`
/// with `k` for that axis. Of equal values the earlier comes first, and NaNs come last.
pub fn top_k(shape: Shape, values: &[f32], axis: usize, k: usize, top: &mut [f32], at: &mut [usize]) -> Result<()> {
    let mut select = || {
        shape.check_axis(axis)?;
        let (len, stride) = (shape.dim(axis), shape.stride(axis));
        ensure!(values.len() == shape.size(), "it takes {} values, not {}", shape.size(), values.len());
        ensure!((1..=len).contains(&k), "k must be from 1 to {len}, not {k}");
        let size = shape.size() / len * k;
        ensure!(top.len() == size && at.len() == size, "each result takes {size} values");
        let mut best = Vec::new();
        best.try_reserve(2 * k)?;
        for (block, values) in values.chunks(len * stride).enumerate() {
            for lane in 0..stride {
                keep_best(values[lane..].iter().step_by(stride).copied(), k, &mut best);
                for (rank, &(value, position)) in best.iter().enumerate() {
                    let to = (block * k + rank) * stride + lane;
                    (top[to], at[to]) = (value, position);
                }
            }
        }
        Ok(())
    };
    select().map_err(|error: crate::Error| error.during(format_args!("top_k({shape})")))
}

/// Halves `best` whenever it holds `2 * k` candidates, so most values cost one comparison.
fn keep_best(values: impl Iterator<Item = f32>, k: usize, best: &mut Vec<(f32, usize)>) {
    let order = |a: &(f32, usize), b: &(f32, usize)| -> Ordering {
        b.0.partial_cmp(&a.0).unwrap_or_else(|| a.0.is_nan().cmp(&b.0.is_nan())).then(a.1.cmp(&b.1))
    };
    // No value is at most NaN, so everything is a candidate until there is a real bar.
    let mut bar = f32::NAN;
    best.clear();
    for (position, value) in values.enumerate() {
        if value <= bar {
            continue;
        }
        best.push((value, position));
        if best.len() == 2 * k {
            bar = best.select_nth_unstable_by(k - 1, order).1.0;
            best.truncate(k);
        }
    }
    best.sort_unstable_by(order);
    best.truncate(k);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn top_k_agrees_with_a_stable_sort() {
        let shape = Shape::batched(&[3, 11, 2], 2).unwrap();
        let value = |i: usize| if i % 13 == 5 { f32::NAN } else { (i * 7 % 9) as f32 - 4.0 };
        let values: Vec<_> = (0..shape.size()).map(value).collect();
        for k in 1..=11 {
            let (mut top, mut at) = (vec![0.0; 12 * k], vec![0; 12 * k]);
            top_k(shape, &values, 1, k, &mut top, &mut at).unwrap();
            for (lane, block) in (0..12).map(|i| (i % 3, i / 3)) {
                let of = |position: usize| value(lane + 3 * (position + 11 * block));
                let mut sorted: Vec<_> = (0..11).collect();
                sorted.sort_by_key(|&position| (of(position).is_nan(), -of(position) as i32));
                for (rank, &position) in sorted[..k].iter().enumerate() {
                    let to = lane + 3 * (rank + k * block);
                    assert_eq!((at[to], top[to].to_bits()), (position, of(position).to_bits()));
                }
            }
        }
        assert!(top_k(shape, &values, 1, 12, &mut [], &mut []).unwrap_err().to_string().contains("from 1 to 11"));
    }
}
