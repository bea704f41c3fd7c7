//! Sums, softmaxes and their losses.

use dynet_rs::Indices::Fixed;

use crate::check::{Row, row};
use crate::reference::{BATCH, Tensor, pick_each, softmax, sum, sum_elems};

fn total(xs: &[Tensor]) -> Tensor {
    xs[1..].iter().fold(xs[0].clone(), |sum, x| sum + x)
}

pub fn rows() -> Vec<Row> {
    let mut rows = vec![
        row("sum", "3X2 -> 3X2", |g, x| g.sum(&[x[0]; 3]), |x| &x[0] * 3.0),
        row("average", "2,3 2,3X2 2,3 -> 2,3X2", |g, x| g.average(x), |x| total(x) / 3.0),
        row("sum_batches", "2,3X4 -> 2,3", |g, x| g.sum_batches(x[0]), |x| sum(&x[0], [BATCH])),
        row("sum_batches", "20 -> 20", |g, x| g.sum_batches(x[0]), |x| x[0].clone()),
        row("sum_dim", "5,3,2X2 -> 3,2X2", |g, x| g.sum_dim(x[0], &[0], false), |x| sum(&x[0], [0])),
        row("sum_dim", "5,3,2X2 -> 5,2", |g, x| g.sum_dim(x[0], &[1], true), |x| sum(&x[0], [1, BATCH])),
        row("sum_dim", "2,3,2,2,3 -> 3,2", |g, x| g.sum_dim(x[0], &[4, 0, 2], false), |x| sum(&x[0], [0, 2, 4])),
        row("squared_norm", "4,5X2 -> 1X2", |g, x| g.squared_norm(x[0]), |x| sum_elems(&x[0].pow2())),
        row(
            "squared_distance",
            "20X3 20 -> 1X3",
            |g, x| g.squared_distance(x[0], x[1]),
            |x| sum_elems(&(&x[0] - &x[1]).pow2()),
        ),
        row("dot_product", "3 3X2 -> 1X2", |g, x| g.dot_product(x[0], x[1]), |x| sum_elems(&(&x[0] * &x[1]))),
        row("softmax", "3,4X2 -> 3,4X2", |g, x| g.softmax(x[0], 1), |x| softmax(&x[0], 1)),
        row("softmax", "2,3,4 -> 2,3,4", |g, x| g.softmax(x[0], 2), |x| softmax(&x[0], 2)),
        row("softmax", "3 -> 3", |g, x| g.softmax(x[0], 1), |x| softmax(&x[0], 1)),
        row(
            "pickneglogsoftmax",
            "37 -> 1",
            |g, x| g.pickneglogsoftmax(x[0], Fixed(&[36])),
            |x| -pick_each(&softmax(&x[0], 0), 0, &[36]).ln(),
        ),
        row(
            "pickneglogsoftmax_batch",
            "5X3 -> 1X3",
            |g, x| g.pickneglogsoftmax(x[0], Fixed(&[4, 0, 4])),
            |x| -pick_each(&softmax(&x[0], 0), 0, &[4, 0, 4]).ln(),
        ),
    ];
    for shapes in ["4 -> 4", "4X2 4X2 -> 4X2", "4 4,1X2 -> 4X2", "1 1 1 1 1 -> 1", "2,9 2,9X3 2,9 -> 2,9X3"] {
        rows.push(row("sum", shapes, |g, x| g.sum(x), total));
    }
    for shapes in ["4,1 -> 4", "1 1 1 -> 1", "19X2 19,1 -> 19X2", "2,3 2,3X3 2,3 -> 2,3X3"] {
        let expected = |x: &[Tensor]| total(&x.iter().map(|x| x.exp()).collect::<Vec<_>>()).ln();
        rows.push(row("logsumexp", shapes, |g, x| g.logsumexp(x), expected));
    }
    for shapes in ["1 -> 1", "2,2,2X3 -> 1X3", "600 -> 1"] {
        rows.push(row("sum_elems", shapes, |g, x| g.sum_elems(x[0]), |x| sum_elems(&x[0])));
    }
    for shapes in ["1 -> 1", "37X2 -> 37X2", "5,3,2 -> 5,3,2"] {
        rows.push(row("softmax", shapes, |g, x| g.softmax(x[0], 0), |x| softmax(&x[0], 0)));
        rows.push(row("log_softmax", shapes, |g, x| g.log_softmax(x[0]), |x| softmax(&x[0], 0).ln()));
    }
    rows
}
