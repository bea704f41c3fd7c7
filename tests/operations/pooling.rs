//! The largest and smallest values, and running sums.

use dynet_rs::Padding::{self, Same, Valid};
use ndarray::Axis;

use crate::check::{Row, row};
use crate::convolution::Sweep;
use crate::reference::{Tensor, slice, sum, zip};

fn largest(x: &Tensor, axis: usize) -> Tensor {
    x.fold_axis(Axis(axis), f64::NEG_INFINITY, |a, &b| a.max(b)).insert_axis(Axis(axis))
}

fn k_largest(x: &Tensor, k: usize, axis: usize) -> Tensor {
    let mut result = slice(x, axis, 0, k as isize, 1);
    for (mut to, lane) in result.lanes_mut(Axis(axis)).into_iter().zip(x.lanes(Axis(axis))) {
        let kept = lane.iter().filter(|&value| lane.iter().filter(|&other| other > value).count() < k);
        to.iter_mut().zip(kept).for_each(|(to, &value)| *to = value);
    }
    result
}

fn pooled(x: &Tensor, window: [usize; 2], strides: [usize; 2], padding: Padding) -> Tensor {
    let [down, across] = [0, 1].map(|axis| Sweep::new(x.shape()[axis], window[axis], strides[axis], padding));
    Tensor::from_shape_fn([&[down.count, across.count], &x.shape()[2..]].concat(), |at| {
        let (mut from, mut best) = (at.clone(), f64::NEG_INFINITY);
        for (_, row) in down.taps(at[0]) {
            for (_, col) in across.taps(at[1]) {
                (from[0], from[1]) = (row, col);
                best = best.max(x[&from]);
            }
        }
        best
    })
}

fn running_sum(x: &Tensor, axis: usize) -> Tensor {
    let mut sums = x.clone();
    sums.accumulate_axis_inplace(Axis(axis), |&before, value| *value += before);
    sums
}

pub fn rows() -> Vec<Row> {
    let mut rows = Vec::new();
    let reductions = [
        (0, "1 -> 1"),
        (0, "37X2 -> 1X2"),
        (0, "3,4 -> 4"),
        (1, "19,3X2 -> 19X2"),
        (1, "1,20,2 -> 1,2"),
        (2, "2,1,3,2,2X2 -> 2,1,2,2X2"),
    ];
    for (axis, shapes) in reductions {
        rows.push(row("max_dim", shapes, move |g, x| g.max_dim(x[0], axis), move |x| largest(&x[0], axis)));
        rows.push(row("min_dim", shapes, move |g, x| g.min_dim(x[0], axis), move |x| -largest(&-&x[0], axis)));
        let expected = move |x: &[Tensor]| sum(&x[0].exp(), [axis]).ln();
        rows.push(row("logsumexp_dim", shapes, move |g, x| g.logsumexp_dim(x[0], axis), expected));
    }
    for (axis, shapes) in [(0, "21X2 -> 21X2"), (0, "3,2 -> 3,2"), (1, "17,3,2X2 -> 17,3,2X2")] {
        let one_hot = move |x: &[Tensor]| zip(&x[0], &largest(&x[0], axis), |a, b| f64::from(a == b));
        rows.push(row("argmax", shapes, move |g, x| g.argmax(x[0], axis, false), one_hot));
        rows.push(
            row("argmax", shapes, move |g, x| g.argmax(x[0], axis, true), one_hot).with_gradient_of(|x| x[0].clone()),
        );
        rows.push(row("cumsum", shapes, move |g, x| g.cumsum(x[0], axis), move |x| running_sum(&x[0], axis)));
    }
    for (k, axis, shapes) in
        [(1, 1, "5,4X2 -> 5,1X2"), (3, 1, "2,7X2 -> 2,3X2"), (2, 0, "25 -> 2"), (3, 2, "2,1,3,2 -> 2,1,3,2")]
    {
        rows.push(row(
            "kmax_pooling",
            shapes,
            move |g, x| g.kmax_pooling(x[0], k, axis),
            move |x| k_largest(&x[0], k, axis),
        ));
    }
    let pools = [
        ([2, 2], [2, 2], Valid, "5,4,2X2 -> 2,2,2X2"),
        ([3, 2], [1, 1], Same, "4,3 -> 4,3"),
        ([1, 3], [1, 2], Same, "18,4,1,2 -> 18,2,1,2"),
        ([17, 1], [2, 1], Valid, "20,1,3 -> 2,1,3"),
        ([9, 1], [2, 4], Same, "3,6 -> 2,2"),
    ];
    for (window, strides, padding, shapes) in pools {
        let expected = move |x: &[Tensor]| pooled(&x[0], window, strides, padding);
        rows.push(row("maxpooling2d", shapes, move |g, x| g.maxpooling2d(x[0], window, strides, padding), expected));
    }
    for (n, cols, shapes) in [(1, 2, "3,2 -> 3,2"), (2, 3, "3,4X2 -> 3,3X2"), (3, 2, "2,4,2 -> 2,2,2")] {
        let expected =
            move |x: &[Tensor]| (0..n).map(|i| slice(&x[0], 1, i, i + cols, 1)).reduce(|a, b| a + b).unwrap();
        rows.push(row("kmh_ngram", shapes, move |g, x| g.kmh_ngram(x[0], n as usize), expected));
    }
    rows
}
