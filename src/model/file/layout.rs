//! Between the library's layout and that of other tools.
//!
//! Here values are column-major and a table's rows are its last axis. There they are row-major and the rows come first.

use ndarray::{ArrayViewD, ArrayViewMutD};

use crate::error::Result;
use crate::fallible::TryGrow;
use crate::graph::Shape;

/// The side of the squares in which a matrix is transposed: a cache line of floats.
const TILE: usize = 16;

/// The sizes that other tools see.
pub(super) fn dims_of(shape: Shape, is_table: bool) -> Vec<usize> {
    let mut dims: Vec<_> = shape.dims().collect();
    dims.rotate_right(usize::from(is_table));
    dims
}

/// The inverse of `dims_of`, where the sizes make a shape.
pub(super) fn shape_of(dims: &[usize], is_table: bool) -> Option<Shape> {
    let (rows, row) = dims.split_at_checked(usize::from(is_table))?;
    Shape::new(&[row, rows].concat()).ok()
}

pub(super) fn to_row_major(values: Vec<f32>, shape: Shape, is_table: bool) -> Result<Vec<f32>> {
    reverse_axes(values, shape.dims().take(shape.rank() - usize::from(is_table)).collect::<Vec<_>>().into_iter().rev())
}

pub(super) fn to_column_major(values: Vec<f32>, shape: Shape, is_table: bool) -> Result<Vec<f32>> {
    reverse_axes(values, shape.dims().take(shape.rank() - usize::from(is_table)))
}

/// Reverses the axes of each of the row-major tensors with these sizes that `values` holds.
fn reverse_axes(values: Vec<f32>, dims: impl Iterator<Item = usize>) -> Result<Vec<f32>> {
    let dims: Vec<_> = dims.filter(|&size| size > 1).collect();
    if dims.len() < 2 {
        return Ok(values);
    }
    let (size, flipped) = (dims.iter().product(), dims.iter().rev().copied().collect::<Vec<_>>());
    let mut reversed = Vec::new();
    reversed.try_resize(values.len(), 0.0)?;
    for (from, to) in values.chunks_exact(size).zip(reversed.chunks_exact_mut(size)) {
        if let [rows, cols] = dims[..] {
            transpose(from, to, rows, cols);
        } else {
            let from = ArrayViewD::from_shape(&dims[..], from).expect("the chunk has this size");
            ArrayViewMutD::from_shape(&flipped[..], to).expect("the chunk has this size").assign(&from.t());
        }
    }
    Ok(reversed)
}

fn transpose(from: &[f32], to: &mut [f32], rows: usize, cols: usize) {
    for first in (0..rows).step_by(TILE) {
        let band = &from[first * cols..rows.min(first + TILE) * cols];
        for (col, line) in to.chunks_exact_mut(rows).enumerate() {
            line[first..].iter_mut().zip(band.chunks_exact(cols)).for_each(|(slot, row)| *slot = row[col]);
        }
    }
}
