//! Matrix products at sizes that reach every kernel and every level of blocking, against float64.

mod common;

use common::{Random, assert_within, values};
use dynet_rs::{Graph, Init, Model, Shape};
use ndarray::{Array2, Axis, ShapeBuilder};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn matrix(rows: usize, cols: usize, values: &[f32]) -> Array2<f64> {
    Array2::from_shape_vec((rows, cols).f(), values.iter().map(|&value| f64::from(value)).collect()).unwrap()
}

fn flat(matrix: &Array2<f64>) -> Vec<f64> {
    matrix.t().iter().copied().collect()
}

/// `b + W x`, forward and backward. It is repeated `uses` times, each waiting for the last, as in a recurrence.
fn check(rows: usize, depth: usize, cols: usize, uses: usize) {
    let mut random = Random((rows * 31 + cols) as u64);
    let [w, x, b, seed] = [rows * depth, depth * cols, rows, rows * cols].map(|count| random.values(count));
    let (left, right, gradient) = (matrix(rows, depth, &w), matrix(depth, cols, &x), matrix(rows, cols, &seed));
    let result = flat(&(left.dot(&right) * uses as f64 + matrix(rows, 1, &b)));
    let [dw, dx] = [gradient.dot(&right.t()), left.t().dot(&gradient)].map(|part| flat(&(part * uses as f64)));
    let db = gradient.sum_axis(Axis(1)).to_vec();

    for device in common::devices() {
        let (model, mut g) = (Model::on(device), Graph::on(device));
        let add =
            |dims: &[usize], values| model.add_parameter("", Shape::new(dims).unwrap(), Init::Values(values)).unwrap();
        let parameters = [add(&[rows], &b), add(&[rows, depth], &w), add(&[depth, cols], &x)];
        let [b, w, x] = [0, 1, 2].map(|i| g.parameter(&parameters[i]).unwrap());
        let y = (0..uses).fold(b, |sum, _| g.affine_transform(&[sum, w, x]).unwrap());
        g.backward_from(y, &seed).unwrap();
        let what = format!("{rows} x {depth} x {cols}, {uses} times, on {device}");
        let scale = (rows.max(depth).max(cols) as f64).sqrt() * uses as f64;
        assert_within(&what, &values(&mut g, y), &result, 3e-6, scale);
        for (parameter, expected) in parameters.iter().zip([&db, &dw, &dx]) {
            assert_within(
                &format!("{} of {what}", parameter.name()),
                &parameter.gradient().unwrap(),
                expected,
                3e-6,
                scale,
            );
        }
    }
}

#[test]
fn large_products() {
    for [rows, depth, cols] in
        [[530, 400, 130], [20, 1700, 30], [3000, 40, 7], [33, 17, 1100], [300, 300, 1], [5, 2000, 2]]
    {
        check(rows, depth, cols, 1);
    }
}

#[test]
fn matrices_that_are_packed_once() {
    for [rows, depth, cols] in [[200, 50, 1], [7, 9, 3], [130, 420, 8], [410, 70, 50]] {
        check(rows, depth, cols, 20);
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 150, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn small_products(rows in 1..150usize, depth in 1..100usize, cols in prop_oneof![1..8usize, 1..40usize]) {
        check(rows, depth, cols, 1);
    }
}
