//! Inverses, determinants and contractions.

use dynet_rs::{Expr, Graph, Result, Shape};
use ndarray::{Array2, Axis, ShapeBuilder, concatenate, s};

use crate::check::{Row, row};
use crate::reference::{Tensor, flat, sum};

/// Keeps a random matrix far from singular. Its large entries lie off the diagonal, so that rows must be swapped,
/// in an even permutation when the size is odd.
fn offset(size: usize) -> Vec<f32> {
    (0..size * size).map(|at| if at % size == (at / size + 2) % size { 3.0 * size as f32 } else { 0.0 }).collect()
}

fn regular(graph: &mut Graph, x: Expr) -> Result<Expr> {
    let size = graph.shape(x)?.rows();
    let offset = graph.input(Shape::new(&[size, size])?, &offset(size))?;
    graph.add(x, offset)
}

/// The inverse and the logarithm of the determinant of each of the matrices that `regular` makes.
fn solved(x: &Tensor) -> [Tensor; 2] {
    let (size, mut inverses, mut logs) = (x.shape()[0], Vec::new(), Vec::new());
    for values in flat(x).chunks(size * size) {
        let values = values.iter().zip(offset(size)).map(|(x, offset)| x + f64::from(offset)).collect();
        let mut both =
            concatenate![Axis(1), Array2::from_shape_vec((size, size).f(), values).unwrap(), Array2::eye(size)];
        let mut determinant = 1.0;
        for col in 0..size {
            let best = (col..size).max_by(|&a, &b| both[[a, col]].abs().total_cmp(&both[[b, col]].abs())).unwrap();
            (0..2 * size).for_each(|other| both.swap([col, other], [best, other]));
            determinant *= if best == col { both[[col, col]] } else { -both[[col, col]] };
            let pivot_row = &both.row(col) / both[[col, col]];
            for mut row in both.rows_mut() {
                let factor = -row[col];
                row.scaled_add(factor, &pivot_row);
            }
            both.row_mut(col).assign(&pivot_row);
        }
        inverses.extend(both.slice(s![.., size..]).t());
        logs.push(determinant.ln());
    }
    [inverses, logs].map(|values| ndarray::arr1(&values).into_dyn())
}

/// Contracts `axis` of the first tensor with a vector.
fn contracted(x: &Tensor, vector: &Tensor, axis: usize) -> Tensor {
    let mut vector = vector.clone();
    vector.swap_axes(0, axis);
    sum(&(x * &vector), [axis])
}

fn plus(x: Tensor, bias: Option<&Tensor>) -> Tensor {
    bias.into_iter().fold(x, |x, bias| x + bias)
}

pub fn rows() -> Vec<Row> {
    let mut rows = Vec::new();
    for shapes in ["1,1 -> 1,1", "2,2 -> 2,2", "3,3,2X2 -> 3,3,2X2", "19,19 -> 19,19"] {
        // Scaled up, so that the tolerance is tight for the inverse's small values.
        let build =
            |g: &mut Graph, x: &[Expr]| regular(g, x[0]).and_then(|x| g.inverse(x)).and_then(|x| g.scale(x, 50.0));
        rows.push(row("inverse", shapes, build, |x| &solved(&x[0])[0] * 50.0));
    }
    for shapes in ["1 -> 1", "5,5X2 -> 1X2", "3,3,2X2 -> 2X2", "19,19 -> 1"] {
        rows.push(row(
            "logdet",
            shapes,
            |g, x| regular(g, x[0]).and_then(|x| g.logdet(x)),
            |x| solved(&x[0])[1].clone(),
        ));
    }
    for shapes in ["2,3,4 4 -> 2,3", "2,3,4X2 4 2,3 -> 2,3X2", "5,1,2 2X3 5X3 -> 5,1X3", "2,3 1 2,3X2 -> 2,3X2"] {
        let expected = |x: &[Tensor]| plus(contracted(&x[0], &x[1], 2), x.get(2));
        rows.push(row("contract3d_1d", shapes, |g, x| g.contract3d_1d(x[0], x[1], x.get(2).copied()), expected));
    }
    for shapes in ["2,3,4 4 3 -> 2", "2,3,4X2 4 3X2 2 -> 2X2", "2,3,4 4X2 3 2X2 -> 2X2", "2,1,4 4 1X3 -> 2X3"] {
        let expected = |x: &[Tensor]| plus(contracted(&contracted(&x[0], &x[1], 2), &x[2], 1), x.get(3));
        rows.push(row(
            "contract3d_1d_1d",
            shapes,
            |g, x| g.contract3d_1d_1d(x[0], x[1], x[2], x.get(3).copied()),
            expected,
        ));
    }
    rows
}
