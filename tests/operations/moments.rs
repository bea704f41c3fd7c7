//! Means, moments, deviations and normalisation.

use dynet_rs::MAX_RANK;

use crate::check::{Row, row};
use crate::reference::{BATCH, Tensor, sum, sum_elems};

const ELEMS: [usize; MAX_RANK] = [0, 1, 2, 3, 4, 5, 6];

fn mean(x: &Tensor, axes: &[usize], divisor: u32) -> Tensor {
    let total = sum(x, axes.iter().copied());
    let terms = x.len() / total.len();
    total / if divisor == 0 { terms as f64 } else { f64::from(divisor) }
}

fn deviation(x: &Tensor, axes: &[usize], divisor: u32) -> Tensor {
    mean(&(x - mean(x, axes, divisor)).pow2(), axes, divisor).sqrt()
}

fn layer_norm(x: &[Tensor]) -> Tensor {
    &x[1] * (&x[0] - mean(&x[0], &ELEMS, 0)) / (deviation(&x[0], &ELEMS, 0) + 1e-8) + &x[2]
}

fn norm(x: &Tensor) -> Tensor {
    sum_elems(&x.pow2()).sqrt()
}

pub fn rows() -> Vec<Row> {
    let mut rows = Vec::new();
    for shapes in ["5 -> 1", "2,3,2,2X3 -> 1X3", "300 -> 1"] {
        rows.push(row("mean_elems", shapes, |g, x| g.mean_elems(x[0]), |x| mean(&x[0], &ELEMS, 0)));
        rows.push(row("moment_elems", shapes, |g, x| g.moment_elems(x[0], 3), |x| mean(&x[0].powi(3), &ELEMS, 0)));
        rows.push(row("std_elems", shapes, |g, x| g.std_elems(x[0]), |x| deviation(&x[0], &ELEMS, 0)));
        rows.push(row("l2_norm", shapes, |g, x| g.l2_norm(x[0]), |x| norm(&x[0])));
    }
    for shapes in ["1X5 -> 1", "3,7X4 -> 3,7"] {
        rows.push(row("mean_batches", shapes, |g, x| g.mean_batches(x[0]), |x| mean(&x[0], &[BATCH], 0)));
        rows.push(row("moment_batches", shapes, |g, x| g.moment_batches(x[0], 2), |x| mean(&x[0].pow2(), &[BATCH], 0)));
        rows.push(row("std_batches", shapes, |g, x| g.std_batches(x[0]), |x| deviation(&x[0], &[BATCH], 0)));
    }
    let reductions: [(_, &[u32], _, _); 6] = [
        ("5,3,2X2 -> 3,2X2", &[0], false, 0),
        ("5,4X2 -> 5X2", &[1], false, 0),
        ("5,3,2X2 -> 5,2", &[1], true, 0),
        ("2,3,2,2,3 -> 3,2", &[4, 0, 2], false, 0),
        ("4,3X2 -> 3X2", &[0], false, 7),
        ("4,3X2 -> 4", &[1], true, 2),
    ];
    for (shapes, axes, over_batch, n) in reductions {
        let all = move || axes.iter().map(|&axis| axis as usize).chain(over_batch.then_some(BATCH)).collect::<Vec<_>>();
        rows.extend([
            row("mean_dim", shapes, move |g, x| g.mean_dim(x[0], axes, over_batch, n), move |x| mean(&x[0], &all(), n)),
            row(
                "moment_dim",
                shapes,
                move |g, x| g.moment_dim(x[0], axes, 5, over_batch, n),
                move |x| mean(&x[0].powi(5), &all(), n),
            ),
            row(
                "std_dim",
                shapes,
                move |g, x| g.std_dim(x[0], axes, over_batch, n),
                move |x| deviation(&x[0], &all(), n),
            ),
        ]);
    }
    for shapes in ["3 -> 3", "3,4X2 -> 3X2", "3,4,2 -> 3,2"] {
        rows.push(row("average_cols", shapes, |g, x| g.average_cols(x[0]), |x| mean(&x[0], &[1], 0)));
    }
    for shapes in ["5 5 5 -> 5", "300X2 300 300 -> 300X2", "3,4X2 3 1 -> 3,4X2", "6 6X2 6 -> 6X2"] {
        rows.push(row("layer_norm", shapes, |g, x| g.layer_norm(x[0], x[1], x[2]), layer_norm));
    }
    for shapes in ["3,7 1 -> 3,7", "5X2 1,1 -> 5X2", "5 1X3 -> 5X3"] {
        rows.push(row("weight_norm", shapes, |g, x| g.weight_norm(x[0], x[1]), |x| &x[0] / norm(&x[0]) * &x[1]));
    }
    rows
}
