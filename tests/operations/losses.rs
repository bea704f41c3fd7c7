//! Distances and losses, and the inputs that are given by indices.

use dynet_rs::Indices::{Deferred, Fixed};
use dynet_rs::{ErrorKind, Graph, Result};
use ndarray::Axis;

use crate::check::{Row, row};
use crate::common::{input, shape, values};
use crate::reference::{Tensor, flat, sum, sum_elems, tensor, zip};

fn huber(difference: f64) -> f64 {
    if difference.abs() < 0.75 { 0.5 * difference * difference } else { 0.75 * (difference.abs() - 0.375) }
}

/// The answers repeat if there are fewer than lines.
fn hinge(x: &Tensor, axis: usize, answers: &[u32], margin: f64) -> Tensor {
    let reversed = x.t();
    let lines = reversed.lanes(Axis(x.ndim() - 1 - axis)).into_iter().zip(answers.iter().cycle());
    let losses: Vec<f64> = lines
        .map(|(line, &answer)| {
            line.iter().map(|score| (margin + score - line[answer as usize]).max(0.0)).sum::<f64>() - margin
        })
        .collect();
    tensor(shape(&losses.len().to_string()), losses)
}

fn poisson(x: &Tensor, counts: &[u32]) -> Tensor {
    let factorial = |count: u32| (1..=count).map(f64::from).product::<f64>();
    let probability = |(x, &count): (f64, &u32)| x.exp().powi(count as i32) * (-x.exp()).exp() / factorial(count);
    -tensor(shape(&counts.len().to_string()), flat(x).into_iter().zip(counts).map(probability).collect()).ln()
}

pub fn rows() -> Vec<Row> {
    let mut rows = Vec::new();
    for shapes in ["1 1 -> 1", "20X3 20 -> 1X3", "2,3,2 2,3,2X2 -> 1X2"] {
        let log_loss = |x: f64, target: f64| -target * x.ln() - (1.0 - target) * (1.0 - x).ln();
        rows.extend([
            row("l1_distance", shapes, |g, x| g.l1_distance(x[0], x[1]), |x| sum_elems(&(&x[0] - &x[1]).abs())),
            row(
                "huber_distance",
                shapes,
                |g, x| g.huber_distance(x[0], x[1], 0.75),
                |x| sum_elems(&(&x[0] - &x[1]).mapv(huber)),
            ),
            row("trace_of_product", shapes, |g, x| g.trace_of_product(x[0], x[1]), |x| sum_elems(&(&x[0] * &x[1]))),
            row(
                "binary_log_loss",
                shapes,
                |g, x| g.binary_log_loss(x[0], x[1]),
                move |x| sum_elems(&zip(&x[0], &x[1], log_loss)),
            )
            .within(0.05, 0.95),
        ]);
    }
    for shapes in ["1,9 1,9 -> 1,9", "20X2 1 -> 20X2"] {
        let loss = |x: f64, y: f64| (0.5 - x + y).max(0.0);
        rows.push(row(
            "pairwise_rank_loss",
            shapes,
            |g, x| g.pairwise_rank_loss(x[0], x[1], 0.5),
            move |x| zip(&x[0], &x[1], loss),
        ));
    }
    for (shapes, counts) in [("1 -> 1", &[3][..]), ("2X3 -> 2X3", &[0, 1, 2, 2, 20, 5])] {
        rows.push(row("poisson_loss", shapes, |g, x| g.poisson_loss(x[0], Fixed(counts)), |x| poisson(&x[0], counts)));
    }
    for (shapes, answers) in [("1 -> 1", &[0][..]), ("37 -> 1", &[36]), ("5,1X3 -> 1X3", &[4, 0, 4])] {
        rows.push(row("hinge", shapes, |g, x| g.hinge(x[0], Fixed(answers), 0.5), |x| hinge(&x[0], 0, answers, 0.5)));
    }
    for (shapes, axis, answers) in [
        ("4,3 -> 3", 0, &[3, 0, 1][..]),
        ("2,5X2 -> 2X2", 1, &[4, 2]),
        ("2,5X2 -> 2X2", 1, &[4, 2, 0, 3]),
        ("2,3,2X2 -> 2,2X2", 1, &[0, 1, 2, 2, 1, 1, 0, 2]),
    ] {
        rows.push(row(
            "hinge_dim",
            shapes,
            move |g, x| g.hinge_dim(x[0], Fixed(answers), axis, 1.0),
            move |x| hinge(&x[0], axis, answers, 1.0),
        ));
    }
    for (rows_shapes, cols_shapes) in [("5 -> 1", "5 -> 5"), ("3,20X2 -> 20X2", "3,20X2 -> 3X2")] {
        rows.push(row("sum_rows", rows_shapes, |g, x| g.sum_rows(x[0]), |x| sum(&x[0], [0])));
        rows.push(row("sum_cols", cols_shapes, |g, x| g.sum_cols(x[0]), |x| sum(&x[0], [1])));
    }
    for (shapes, group) in [("6 -> 3,1", 2), ("6,4X2 -> 2,4X2", 3), ("4,2,2 -> 1,2,2", 4), ("3,2 -> 3,2", 1)] {
        let fold = move |x: &[Tensor]| {
            let sums: Vec<f64> = flat(&x[0]).chunks(group).map(|run| run.iter().sum()).collect();
            tensor(shape(&sums.len().to_string()), sums)
        };
        rows.push(row("fold_rows", shapes, move |g, x| g.fold_rows(x[0], group), fold));
    }
    let literal = |values: [f64; 6]| move |_: &[Tensor]| tensor(shape("3X2"), values.to_vec());
    rows.extend([
        row("one_hot", "-> 3X2", |g, _| g.one_hot(3, Fixed(&[2, 0])), literal([0., 0., 1., 1., 0., 0.])),
        row("sparse_input", "-> 3X2", |g, _| g.sparse_input(shape("3X2"), &[], &[], 7.0), literal([7.0; 6])),
        row(
            "sparse_input",
            "-> 3X2",
            |g, _| g.sparse_input(shape("3X2"), &[5, 1, 5, 0], &[1.0, 2.0, 3.0, 4.0], -1.0),
            literal([4., 2., -1., -1., -1., 3.]),
        ),
    ]);
    rows
}

#[test]
fn deferred_indices_count_from_the_next_forward() -> Result<()> {
    let g = &mut Graph::new()?;
    let (x, zeros) = (input(g, "3X2", &[1., 2., 4., 0., 0., 5.]), input(g, "2", &[0., 0.]));
    let cases = [
        (g.hinge(x, Deferred(2), 1.0)?, vec![6., 0.], vec![0., 7.]),
        (g.hinge_dim(x, Deferred(2), 0, 1.0)?, vec![6., 0.], vec![0., 7.]),
        (g.one_hot(3, Deferred(2))?, vec![1., 0., 0., 0., 0., 1.], vec![0., 0., 1., 1., 0., 0.]),
        (g.poisson_loss(zeros, Deferred(2))?, vec![1., 1. + 2f32.ln()], vec![1. + 2f32.ln(), 1.]),
    ];
    for (expr, first, second) in cases {
        g.set_indices(expr, &[0, 2])?;
        assert_eq!(values(g, expr), first);
        g.set_indices(expr, &[2, 0])?;
        assert_eq!(values(g, expr), first);
        g.forward(expr)?;
        assert_eq!(values(g, expr), second);
    }
    let hinge = g.hinge(x, Deferred(2), 1.0)?;
    g.set_indices(hinge, &[0, 3])?;
    let message = g.forward(hinge).unwrap_err().to_string();
    assert!(message.starts_with("hinge") && message.ends_with("index 3 is out of range for size 3"), "{message}");
    Ok(())
}

#[test]
fn bad_arguments_are_refused_by_name() -> Result<()> {
    let g = &mut Graph::new()?;
    let (vector, matrix) = (g.ones(shape("3X2"))?, g.ones(shape("3,2"))?);
    let refusals = [
        ("sparse_input", g.sparse_input(shape("3X2"), &[6], &[1.0], 0.0)),
        ("sparse_input", g.sparse_input(shape("3"), &[0, 1], &[1.0], 0.0)),
        ("one_hot", g.one_hot(3, Fixed(&[3, 0]))),
        ("one_hot", g.one_hot(3, Fixed(&[]))),
        ("hinge", g.hinge(vector, Fixed(&[0]), 1.0)),
        ("hinge", g.hinge(matrix, Fixed(&[0]), 1.0)),
        ("hinge", g.hinge(vector, Fixed(&[0, 0]), -1.0)),
        ("hinge_dim", g.hinge_dim(matrix, Fixed(&[0, 0, 0]), 0, 1.0)),
        ("hinge_dim", g.hinge_dim(matrix, Fixed(&[0]), 300, 1.0)),
        ("poisson_loss", g.poisson_loss(vector, Fixed(&[1]))),
        ("huber_distance", g.huber_distance(vector, vector, f32::NAN)),
        ("l1_distance", g.l1_distance(vector, matrix)),
        ("binary_log_loss", g.binary_log_loss(vector, matrix)),
        ("trace_of_product", g.trace_of_product(vector, matrix)),
        ("colwise_add", g.colwise_add(matrix, matrix)),
        ("weight_norm", g.weight_norm(matrix, vector)),
        ("fold_rows", g.fold_rows(matrix, 2)),
        ("moment_elems", g.moment_elems(matrix, 0)),
        ("std_dim", g.std_dim(matrix, &[2], false, 0)),
        ("max_of", g.max_of(&[])),
        ("dropout_dim", g.dropout_dim(matrix, 2, 0.5)),
        ("random_gumbel", g.random_gumbel(shape("3"), 0.0, -1.0)),
    ];
    for (name, outcome) in refusals {
        let error = outcome.expect_err(name);
        assert!(error.kind() == ErrorKind::InvalidArgument && error.to_string().starts_with(name), "{name}: {error}");
    }
    assert_eq!(g.node_count(), 2);
    Ok(())
}
