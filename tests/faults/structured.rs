//! Convolution, pooling, contractions and sparse softmaxes. Values are in storage order.

use dynet_rs::Indices::Fixed;
use dynet_rs::Padding::{Same, Valid};
use dynet_rs::{ErrorKind, Expr, Graph, Result};

use crate::common::{assert_close, backward_from_sum, gradient, input, shape, values};

const INFINITY: f32 = f32::INFINITY;

type Build = fn(&mut Graph, &[Expr]) -> Result<Expr>;

/// The value, and the gradient of its sum for each input.
fn run(inputs: &[(&str, &[f32])], build: Build) -> (Vec<f32>, Vec<Vec<f32>>) {
    let g = &mut Graph::new().unwrap();
    let args: Vec<_> = inputs.iter().map(|&(dims, values)| input(g, dims, values)).collect();
    let result = build(g, &args).unwrap();
    backward_from_sum(g, result);
    (values(g, result), args.into_iter().map(|arg| gradient(g, arg)).collect())
}

#[track_caller]
fn refused(shapes: &str, build: Build, message: &str) {
    let g = &mut Graph::new().unwrap();
    let args: Vec<_> = shapes.split(' ').map(|dims| g.constant(shape(dims), 1.0).unwrap()).collect();
    let error = build(g, &args).unwrap_err();
    assert!(error.kind() == ErrorKind::InvalidArgument && error.to_string().contains(message), "{error}");
    assert_eq!(g.node_count(), args.len());
}

/// Two convolutions of one image with one filter, planned together.
fn convolve_twice(biases: [Option<f32>; 2]) -> Vec<f32> {
    let g = &mut Graph::new().unwrap();
    let (x, filter) = (input(g, "1,1,1", &[3.0]), input(g, "1,1,1,1", &[2.0]));
    let biases = biases.map(|bias| bias.map(|bias| input(g, "1", &[bias])));
    let results = biases.map(|bias| g.conv2d(x, filter, bias, [1, 1], Valid).unwrap());
    let both = g.concatenate(&results, 0).unwrap();
    values(g, both)
}

#[test]
fn ab_conv_bias() {
    assert_eq!(convolve_twice([Some(10.0), Some(20.0)]), [16.0, 26.0]);
}

#[test]
fn ab_conv_bias_absent() {
    assert_eq!(convolve_twice([Some(10.0), None]), [16.0, 6.0]);
}

#[test]
fn conv_filter_batch() {
    let inputs = [("1,1,1", &[3.0][..]), ("1,1,1,1X2", &[2.0, 5.0])];
    assert_eq!(run(&inputs, |g, x| g.conv2d(x[0], x[1], None, [1, 1], Valid)).0, [6.0, 15.0]);
}

#[test]
fn filter1d_batch() {
    let inputs = [("1,2X2", &[1.0, 2.0, 3.0, 4.0][..]), ("1,2", &[1.0, 1.0])];
    assert_eq!(run(&inputs, |g, x| g.filter1d_narrow(x[0], x[1])).0, [3.0, 7.0]);
}

#[test]
fn pool_same_stride_grad() {
    let found = run(&[("3,1,1", &[1.0, 2.0, 3.0])], |g, x| g.maxpooling2d(x[0], [1, 1], [3, 1], Same));
    assert_eq!(found, (vec![1.0], vec![vec![1.0, 0.0, 0.0]]));
}

#[test]
fn cumsum_axis3() {
    assert_eq!(run(&[("1,1,1X2", &[1.0, 2.0])], |g, x| g.cumsum(x[0], 3)).0, [1.0, 2.0]);
}

#[test]
fn batched_contract() {
    let inputs = [("1,1,1", &[2.0][..]), ("1X2", &[3.0, 4.0]), ("1", &[5.0])];
    assert_eq!(run(&inputs, |g, x| g.contract3d_1d_1d(x[0], x[1], x[2], None)).0, [30.0, 40.0]);
}

#[test]
fn logsumexp_axis1_wide_batch() {
    let found = run(&[("1,3X2", &[1.0, 2.0, 3.0, 104.0, 105.0, 106.0])], |g, x| g.logsumexp_dim(x[0], 1));
    assert_close(&found.0, &[3.407606, 106.4076]);
}

#[test]
fn logsumexp_axis1_tall() {
    let found = run(&[("3,2", &[0.0, 1.0, 2.0, 0.0, 1.0, 2.0])], |g, x| g.logsumexp_dim(x[0], 1));
    assert_close(&found.0, &[0.0, 1.0, 2.0].map(|x| x + std::f64::consts::LN_2));
}

#[test]
fn filter1d_gradient_of_a_single_filter() {
    let inputs = [("2,3", &[1.0, 2.0, 3.0, 4.0, 5.0, 6.0][..]), ("2,2,1", &[1.0; 4])];
    assert_eq!(run(&inputs, |g, x| g.filter1d_narrow(x[0], x[1])).1[1], [4.0, 6.0, 8.0, 10.0]);
}

#[test]
fn logsumexp_all_minus_inf() {
    assert_eq!(run(&[("1", &[-INFINITY]), ("1", &[-INFINITY])], |g, x| g.logsumexp(x)).0, [-INFINITY]);
    let rows = run(&[("3,2", &[-INFINITY, -INFINITY, INFINITY, -INFINITY, 1.0, 1.0])], |g, x| g.logsumexp_dim(x[0], 1));
    assert_eq!(rows, (vec![-INFINITY, 1.0, INFINITY], vec![vec![0.0, 0.0, 0.0, 0.0, 1.0, 0.0]]));
    let found =
        run(&[("2,3", &[-INFINITY, -INFINITY, -INFINITY, 1.0, INFINITY, 1.0])], |g, x| g.logsumexp_dim(x[0], 0));
    assert_eq!(found, (vec![-INFINITY, 1.0, INFINITY], vec![vec![0.0, 0.0, 0.0, 1.0, 0.0, 0.0]]));
}

#[test]
fn sparsemax_large() {
    assert_eq!(run(&[("2", &[1e8, 0.0])], |g, x| g.sparsemax(x[0])).0, [1.0, 0.0]);
    let loss = run(&[("3", &[1e8, 1e8, -INFINITY])], |g, x| g.sparsemax_loss(x[0], Fixed(&[0])));
    assert_eq!(loss, (vec![0.25], vec![vec![-0.5, 0.5, 0.0]]));
    let inputs = [("3", &[1e8, 0.0, 0.0][..]), ("3", &[0.5, 1.0, 1.0])];
    assert_eq!(run(&inputs, |g, x| g.constrained_softmax(x[0], x[1])).0, [0.5, 0.25, 0.25]);
}

#[test]
fn batched_sparsemax() {
    assert_eq!(run(&[("2X2", &[0.0, 0.5, 2.0, 0.0])], |g, x| g.sparsemax(x[0])).0, [0.25, 0.75, 1.0, 0.0]);
}

#[test]
fn restricted_index() {
    refused(
        "2",
        |g, x| g.restricted_log_softmax(x[0], &[0, 5]),
        "restricted_log_softmax({2}): index 5 is out of range",
    );
    refused("2", |g, x| g.sparsemax_loss(x[0], Fixed(&[2])), "sparsemax_loss({2}): index 2 is out of range");
}

#[test]
fn restricted_duplicate() {
    let found = run(&[("3", &[0.0; 3])], |g, x| g.restricted_log_softmax(x[0], &[0, 0, 1]));
    assert_close(&found.0, &[-std::f64::consts::LN_2, -std::f64::consts::LN_2, f64::NEG_INFINITY]);
}

#[test]
fn matmul_stale_restricted() {
    let g = &mut Graph::new().unwrap();
    let zeros = input(g, "16", &[0.0; 16]);
    let logs = g.restricted_log_softmax(zeros, &[0]).unwrap();
    assert_eq!(values(g, logs)[..2], [0.0, -INFINITY]);
    g.clear();
    let (matrix, ones) = (input(g, "2,2", &[1.0, 3.0, 2.0, 4.0]), input(g, "2", &[1.0, 1.0]));
    let product = g.matmul(matrix, ones).unwrap();
    assert_eq!(values(g, product), [3.0, 7.0]);
}

#[test]
fn ties_go_to_the_first_and_never_push_out_a_larger_value() {
    let found = run(&[("1,3", &[1.0, 1.0, 5.0])], |g, x| g.kmax_pooling(x[0], 2, 1));
    assert_eq!(found, (vec![1.0, 5.0], vec![vec![1.0, 0.0, 1.0]]));
    let builds: [Build; 3] = [|g, x| g.max_dim(x[0], 0), |g, x| g.min_dim(x[0], 0), |g, x| g.max_dim(x[0], 1)];
    for (build, dims) in builds.into_iter().zip(["40", "40", "2,20"]) {
        let (found, gradients) = run(&[(dims, &[-INFINITY; 40])], build);
        assert_eq!(gradients[0].iter().rposition(|&gradient| gradient == 1.0), Some(found.len() - 1));
    }
}

#[test]
fn a_nan_is_never_hidden() {
    let builds: [Build; 9] = [
        |g, x| g.max_dim(x[0], 0),
        |g, x| g.min_dim(x[0], 1),
        |g, x| g.kmax_pooling(x[0], 2, 0),
        |g, x| g.maxpooling2d(x[0], [2, 2], [1, 1], Same),
        |g, x| g.logsumexp_dim(x[0], 0),
        |g, x| g.sparsemax(x[0]),
        |g, x| g.constrained_softmax(x[0], x[0]),
        |g, x| g.inverse(x[0]),
        |g, x| g.logdet(x[0]),
    ];
    for (number, build) in builds.into_iter().enumerate() {
        let found = run(&[("3,3", &[1.0, 2.0, 3.0, 4.0, f32::NAN, 6.0, 7.0, 8.0, 0.0])], build).0;
        assert!(found.iter().any(|value| value.is_nan()), "operation {number} gives {found:?}");
    }
}

#[test]
fn determinants_that_are_not_positive() {
    let matrices = [("2,2X2", &[0.0, 0.0, 1.0, 2.0, 0.0, 1.0, 1.0, 0.0][..])];
    let logs = run(&matrices, |g, x| g.logdet(x[0])).0;
    assert!(logs[0] == -INFINITY && logs[1].is_nan(), "{logs:?}");
    let inverses = run(&matrices, |g, x| g.inverse(x[0])).0;
    assert!(inverses[..4].iter().any(|value| !value.is_finite()) && inverses[4..] == [0.0, 1.0, 1.0, 0.0]);
}

#[test]
fn bad_shapes_and_settings_are_refused() {
    refused("3,3 2,2", |g, x| g.conv2d(x[0], x[1], None, [0, 1], Same), "conv2d({3,3}, {2,2}): a stride");
    refused("3,3 4,2", |g, x| g.conv2d(x[0], x[1], None, [1, 1], Valid), "a window of 4 does not fit axis 0");
    refused("3,3,2 2,2", |g, x| g.conv2d(x[0], x[1], None, [1, 1], Same), "2 channels and the filter 1");
    refused("3,3 2,2 2", |g, x| g.conv2d(x[0], x[1], Some(x[2]), [1, 1], Same), "the bias");
    refused("3,3X2 2,2X3", |g, x| g.conv2d(x[0], x[1], None, [1, 1], Same), "batch sizes 2 and 3");
    refused("3,3 2,2", |g, x| g.filter1d_narrow(x[0], x[1]), "3 rows and the filter 2");
    refused("2,2 2,3", |g, x| g.filter1d_narrow(x[0], x[1]), "filter1d_narrow({2,2}, {2,3}): a window of 3");
    refused("3,3", |g, x| g.maxpooling2d(x[0], [0, 1], [1, 1], Same), "a window's size");
    refused("3,3", |g, x| g.kmax_pooling(x[0], 4, 1), "k must be from 1 to 3");
    refused("3,3", |g, x| g.kmh_ngram(x[0], 5), "n must be from 1 to 3");
    refused("3,3", |g, x| g.logsumexp_dim(x[0], 99), "logsumexp_dim({3,3}): axis 99");
    refused("65536,65536", |g, x| g.max_dim(x[0], 0), "at most 4294967295 values");
    refused("2,3", |g, x| g.inverse(x[0]), "square");
    refused("2,3,4 4 2", |g, x| g.contract3d_1d_1d(x[0], x[1], x[2], None), "axis 1 takes a vector of 3 values");
    refused("2,3,4 4 3,2", |g, x| g.contract3d_1d(x[0], x[1], Some(x[2])), "shapes {2,3} and {3,2} differ");
    refused("3 2", |g, x| g.constrained_softmax(x[0], x[1]), "differ");
    refused("3X2 3X3", |g, x| g.circ_conv(x[0], x[1]), "batch sizes");
    refused("1048577", |g, x| g.circ_corr(x[0], x[0]), "at most 1048576 values");
    refused("3", |g, x| g.restricted_log_softmax(x[0], &[]), "no rows");
    refused("3", |g, x| g.sparsemax_loss(x[0], Fixed(&[])), "the support is empty");
}
