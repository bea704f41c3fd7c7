//! Float64 tensors for expected values. They always have seven axes and then the batch, so ndarray broadcasts them.

use dynet_rs::{MAX_RANK, Shape};
use ndarray::{ArrayD, Axis, IxDyn, ShapeBuilder, Slice};

pub type Tensor = ArrayD<f64>;

pub const BATCH: usize = MAX_RANK;

pub fn tensor(shape: Shape, values: Vec<f64>) -> Tensor {
    let extents: Vec<_> = (0..MAX_RANK).map(|axis| shape.dim(axis)).chain([shape.batch()]).collect();
    Tensor::from_shape_vec(IxDyn(&extents).f(), values).unwrap()
}

/// The values in storage order.
pub fn flat(x: &Tensor) -> Vec<f64> {
    x.t().iter().copied().collect()
}

/// The sum over some axes, which stay with size 1.
pub fn sum(x: &Tensor, axes: impl IntoIterator<Item = usize>) -> Tensor {
    axes.into_iter().fold(x.clone(), |x, axis| x.sum_axis(Axis(axis)).insert_axis(Axis(axis)))
}

pub fn sum_elems(x: &Tensor) -> Tensor {
    sum(x, 0..MAX_RANK)
}

pub fn zip(x: &Tensor, y: &Tensor, function: impl Fn(f64, f64) -> f64) -> Tensor {
    let mut result = x + &(y * 0.0);
    result.zip_mut_with(y, |x, &y| *x = function(*x, y));
    result
}

pub fn logistic(x: f64) -> f64 {
    1.0 / (1.0 + (-x).exp())
}

pub fn softmax(x: &Tensor, axis: usize) -> Tensor {
    x.exp() / sum(&x.exp(), [axis])
}

pub fn matmul(left: &Tensor, right: &Tensor) -> Tensor {
    let (mut left, mut right) = (left.clone(), right.clone());
    left.swap_axes(1, 2);
    right.swap_axes(0, 2);
    sum(&(left * right), [2])
}

pub fn slice(x: &Tensor, axis: usize, start: isize, end: isize, step: isize) -> Tensor {
    x.slice_axis(Axis(axis), Slice::new(start, Some(end), step)).to_owned()
}

pub fn select(x: &Tensor, axis: usize, indices: &[usize]) -> Tensor {
    x.select(Axis(axis), indices)
}

/// Joins tensors, repeating unbatched ones unless the axis is the batch.
pub fn join(xs: &[Tensor], axis: usize) -> Tensor {
    let batch = xs.iter().map(|x| x.len_of(Axis(BATCH))).max().unwrap();
    let stretch = |x: &Tensor| {
        if axis == BATCH || x.len_of(Axis(BATCH)) == batch { x.clone() } else { select(x, BATCH, &vec![0; batch]) }
    };
    let xs: Vec<_> = xs.iter().map(stretch).collect();
    ndarray::concatenate(Axis(axis), &xs.iter().map(|x| x.view()).collect::<Vec<_>>()).unwrap()
}

/// One slice along `axis` for each batch element.
pub fn pick_each(x: &Tensor, axis: usize, indices: &[usize]) -> Tensor {
    let element = |b: usize| select(x, BATCH, &[b % x.len_of(Axis(BATCH))]);
    join(&(0..indices.len()).map(|b| select(&element(b), axis, &[indices[b]])).collect::<Vec<_>>(), BATCH)
}
