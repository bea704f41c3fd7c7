//! Softmaxes that are sparse, bounded or restricted.

use dynet_rs::Indices::{Deferred, Fixed};
use dynet_rs::{Expr, Graph};
use ndarray::Axis;

use crate::check::{Row, row};
use crate::reference::{Tensor, select, softmax, sum, zip};

/// Bisects for the shift of each column at which `share(score - shift, bound)` sums to 1, and gives those shares.
fn normalised(scores: &Tensor, bounds: &Tensor, share: fn(f64, f64) -> f64) -> Tensor {
    let (mut scores, bounds) = (zip(scores, bounds, |x, _| x), zip(scores, bounds, |_, bound| bound));
    for (mut scores, bounds) in scores.lanes_mut(Axis(0)).into_iter().zip(bounds.lanes(Axis(0))) {
        let (mut shift, column) = (0.0, scores.iter().copied().zip(bounds.to_vec()).collect::<Vec<_>>());
        for halvings in 0..56 {
            let total: f64 = column.iter().map(|&(x, bound)| share(x - shift, bound)).sum();
            shift += (total - 1.0).signum() * 16.0 * 0.5f64.powi(halvings);
        }
        scores.zip_mut_with(&bounds, |x, &bound| *x = share(*x - shift, bound));
    }
    scores
}

fn sparsemax(x: &Tensor) -> Tensor {
    normalised(x, x, |x, _| x.max(0.0))
}

/// Against equal probabilities on rows 0 and 2.
fn sparsemax_loss(x: &[Tensor]) -> Tensor {
    let p = sparsemax(&x[0]);
    sum(&(&p * &x[0] - p.pow2() / 2.0), [0]) + 0.25 - sum(&select(&x[0], 0, &[0, 2]), [0]) / 2.0
}

pub fn rows() -> Vec<Row> {
    let mut rows = Vec::new();
    for shapes in ["1 -> 1", "37X2 -> 37X2", "4,2,2 -> 4,2,2"] {
        rows.push(row("sparsemax", shapes, |g, x| g.sparsemax(x[0]), |x| sparsemax(&x[0])));
    }
    for shapes in ["3 -> 1", "21X2 -> 1X2", "4,3 -> 3"] {
        rows.push(row("sparsemax_loss", shapes, |g, x| g.sparsemax_loss(x[0], Fixed(&[2, 0])), sparsemax_loss));
    }
    let deferred = |g: &mut Graph, x: &[Expr]| {
        g.sparsemax_loss(x[0], Deferred(3)).and_then(|y| g.set_indices(y, &[0, 2]).map(|()| y))
    };
    rows.push(row("sparsemax_loss", "5X2 -> 1X2", deferred, sparsemax_loss));
    for (high, shapes) in [(0.5, "5 5 -> 5"), (0.15, "19X2 19 -> 19X2"), (0.6, "4,2 4,2X2 -> 4,2X2"), (0.2, "3 3 -> 3")]
    {
        let expected = |x: &[Tensor]| normalised(&(&x[0] * 8.0), &x[1], |x, bound| x.exp().min(bound));
        let build =
            |g: &mut Graph, x: &[Expr]| g.scale(x[0], 8.0).and_then(|scores| g.constrained_softmax(scores, x[1]));
        rows.push(row("constrained_softmax", shapes, build, expected).within(0.02, high));
    }
    for shapes in ["4 -> 3", "20,2X2 -> 3,2X2"] {
        let build = |g: &mut Graph, x: &[Expr]| {
            let logs = g.restricted_log_softmax(x[0], &[3, 0, 1, 3])?;
            g.select_rows(logs, Fixed(&[0, 1, 3]))
        };
        rows.push(row("restricted_log_softmax", shapes, build, |x| softmax(&select(&x[0], 0, &[0, 1, 3]), 0).ln()));
    }
    rows
}
