//! Element-wise functions, reductions, losses and dropout. Values are in storage order.

use dynet_rs::Indices::Fixed;
use dynet_rs::{ErrorKind, Expr, Graph, Model, Result};

use crate::common::{assert_close, backward_from_sum, gradient, parameter, shape, values};

/// A shape and its values.
type Given<'a> = (&'a str, &'a [f32]);

const X: Given = ("2,2", &[1.0, 3.0, 2.0, 4.0]);
const Y: Given = ("2,2", &[5.0, 7.0, 6.0, 8.0]);

/// Makes a parameter of each of `args`, and returns them with what `build` makes of them.
fn apply(args: &[Given], build: impl Fn(&mut Graph, &[Expr]) -> Result<Expr>) -> (Graph, Vec<Expr>, Result<Expr>) {
    let (mut g, model) = (Graph::new().unwrap(), Model::new().unwrap());
    let variable = |&(dims, values): &Given| {
        let flat = g.parameter(&parameter(&model, &values.len().to_string(), values)).unwrap();
        g.reshape(flat, shape(dims)).unwrap()
    };
    let args: Vec<_> = args.iter().map(variable).collect();
    let result = build(&mut g, &args);
    (g, args, result)
}

#[track_caller]
fn gives(args: &[Given], build: impl Fn(&mut Graph, &[Expr]) -> Result<Expr>, expected: &[f64]) {
    let (mut g, _, result) = apply(args, build);
    assert_close(&values(&mut g, result.unwrap()), expected);
}

/// The gradient of the result's sum for the first argument.
#[track_caller]
fn has_gradient(args: &[Given], build: impl Fn(&mut Graph, &[Expr]) -> Result<Expr>, expected: &[f64]) {
    let (mut g, args, result) = apply(args, build);
    backward_from_sum(&mut g, result.unwrap());
    assert_close(&gradient(&mut g, args[0]), expected);
}

#[track_caller]
fn is_refused(args: &[Given], build: impl Fn(&mut Graph, &[Expr]) -> Result<Expr>) {
    assert_eq!(apply(args, build).2.unwrap_err().kind(), ErrorKind::InvalidArgument);
}

/// Builds its nodes many times over, so that the graph is large enough to be planned.
#[track_caller]
fn gives_when_batched(build: impl Fn(&mut Graph, Expr) -> Result<Vec<Expr>>, expected: &[f64]) {
    let many = |g: &mut Graph, x: &[Expr]| {
        let all = (0..40).map(|_| build(g, x[0])).collect::<Result<Vec<_>>>()?;
        g.concatenate(&all.concat(), 0)
    };
    gives(&[("1", &[-1.0])], many, &expected.repeat(40));
}

#[test]
fn ab_elu_relu() {
    gives_when_batched(|g, x| Ok(vec![g.rectify(x)?, g.elu(x, 1.0)?, g.selu(x)?]), &[0.0, -0.6321206, -1.111331]);
}

#[test]
fn ab_elu_alpha() {
    gives_when_batched(|g, x| Ok(vec![g.elu(x, 1.0)?, g.elu(x, 2.0)?]), &[-0.6321206, -1.264241]);
}

#[test]
fn silu_beta_grad() {
    has_gradient(&[("1", &[1.0])], |g, x| g.silu(x[0], 2.0), &[1.090784]);
}

#[test]
fn binlog_target_grad() {
    has_gradient(&[("1", &[0.3]), ("1", &[0.8])], |g, x| g.binary_log_loss(x[1], x[0]), &[-4f64.ln()]);
}

#[test]
fn binlog_perfect_grad() {
    let perfect: [Given; 2] = [("2", &[1.0, 0.0]); 2];
    gives(&perfect, |g, x| g.binary_log_loss(x[0], x[1]), &[0.0]);
    has_gradient(&perfect, |g, x| g.binary_log_loss(x[0], x[1]), &[-1.0, 1.0]);
}

#[test]
fn batched_binlog() {
    gives(&[("1X2", &[0.2, 0.9]), ("1X2", &[0.0, 1.0])], |g, x| g.binary_log_loss(x[0], x[1]), &[0.2231436, 0.1053605]);
}

#[test]
fn batched_huber() {
    gives(&[("1X2", &[1.0, 3.0]), ("1", &[0.0])], |g, x| g.huber_distance(x[0], x[1], 2.0), &[0.5, 4.0]);
}

#[test]
fn round_ceil_and_floor_gradient_mode() {
    for (straight_through, expected) in [(true, 1.0), (false, 0.0)] {
        has_gradient(&[("1", &[0.3])], |g, x| g.round(x[0], straight_through), &[expected]);
        has_gradient(&[("1", &[0.3])], |g, x| g.ceil(x[0], straight_through), &[expected]);
        has_gradient(&[("1", &[0.3])], |g, x| g.floor(x[0], straight_through), &[expected]);
    }
}

#[test]
fn round_half_by_position() {
    gives(&[("9", &[2.5; 9])], |g, x| g.round(x[0], false), &[3.0; 9]);
}

#[test]
fn hingedim_unchecked() {
    is_refused(&[("3,2", &[1., 3., 5., 2., 4., 6.])], |g, x| g.hinge_dim(x[0], Fixed(&[2, 2, 2]), 1, 1.0));
}

#[test]
fn hingedim_bound() {
    gives(&[("2,3", &[1., 6., 2., 5., 3., 4.])], |g, x| g.hinge_dim(x[0], Fixed(&[2, 2]), 1, 1.0), &[0.0, 5.0]);
}

#[test]
fn layernorm_constant_grad() {
    let first = |g: &mut Graph, x: &[Expr]| g.layer_norm(x[0], x[1], x[2]).and_then(|y| g.pick(y, Fixed(&[0]), 0));
    has_gradient(&[("2", &[0.0; 2]), ("2", &[1.0; 2]), ("2", &[0.0; 2])], first, &[5e7, -5e7]);
    // The plain mean of these is not exactly their value.
    gives(&[("77", &[0.1; 77]), ("1", &[1.0]), ("1", &[0.0])], |g, x| g.layer_norm(x[0], x[1], x[2]), &[0.0; 77]);
}

#[test]
fn std_count_grad() {
    has_gradient(
        &[("3", &[1., 2., 6.])],
        |g, x| g.std_dim(x[0], &[0], false, 2),
        &[-0.1940376, -0.03880753, 0.5821129],
    );
}

#[test]
fn std_constant_grad() {
    has_gradient(&[("2", &[2.0; 2])], |g, x| g.std_elems(x[0]), &[0.0; 2]);
    has_gradient(&[("11X7", &[0.1; 77])], |g, x| g.std_batches(x[0]), &[0.0; 77]);
    has_gradient(&[("11,7", &[0.1; 77])], |g, x| g.std_dim(x[0], &[0], false, 0), &[0.0; 77]);
}

#[test]
fn l2norm_zero_grad() {
    has_gradient(&[("2", &[0.0; 2])], |g, x| g.l2_norm(x[0]), &[0.0; 2]);
}

#[test]
fn logistic_tail() {
    gives(&[("9", &[-17.0; 9])], |g, x| g.logistic(x[0]), &[4.139938e-8; 9]);
}

#[test]
fn log_logistic() {
    gives(&[("8", &[-20.0; 8])], |g, x| g.logistic(x[0]).and_then(|y| g.log(y)), &[-20.0; 8]);
}

#[test]
fn sin_large() {
    gives(&[("9", &[1e10; 9])], |g, x| g.sin(x[0]), &[-0.487506; 9]);
}

#[test]
fn sqrt_log_inf() {
    gives(&[("8", &[f32::INFINITY; 8])], |g, x| g.sqrt(x[0]), &[f64::INFINITY; 8]);
    gives(&[("8", &[f32::INFINITY; 8])], |g, x| g.log(x[0]), &[f64::INFINITY; 8]);
}

#[test]
fn softsign_matrix() {
    gives(&[X], |g, x| g.softsign(x[0]), &[0.5, 0.75, 2.0 / 3.0, 0.8]);
}

type Dropout = fn(&mut Graph, Expr, f32) -> Result<Expr>;

const DROPOUTS: [Dropout; 4] = [
    |g, x, rate| g.dropout(x, rate),
    |g, x, rate| g.dropout_dim(x, 0, rate),
    |g, x, rate| g.dropout_batch(x, rate),
    |g, x, rate| g.block_dropout(x, rate),
];

#[test]
fn dropout_one() {
    for drop in DROPOUTS {
        gives(&[("3", &[1.0, 2.0, f32::INFINITY])], |g, x| drop(g, x[0], 1.0), &[0.0; 3]);
        gives(&[("2", &[1.0, 2.0])], |g, x| drop(g, x[0], 0.0), &[1.0, 2.0]);
    }
}

#[test]
fn dropout_range() {
    for drop in DROPOUTS {
        [-1.0, 1.5, f32::NAN].into_iter().for_each(|rate| is_refused(&[X], |g, x| drop(g, x[0], rate)));
    }
}

#[test]
fn affine_wide_bias() {
    gives(&[Y, X, ("2", &[1.0; 2])], |g, x| g.affine_transform(x), &[8., 14., 9., 15.]);
}

#[test]
fn affine_bias_as_batch() {
    gives(&[Y, X, ("2X2", &[1., 1., 0., 0.])], |g, x| g.affine_transform(x), &[8., 14., 9., 15., 5., 7., 6., 8.]);
}

#[test]
fn affine_batched_bias_cols() {
    let expected = [20., 45., 23., 52., 22., 47., 25., 54.];
    gives(&[("2X2", &[1., 2., 3., 4.]), X, Y], |g, x| g.affine_transform(x), &expected);
}

#[test]
fn batch_mismatch_sum_average_squared_and_logsumexp() {
    let args: [Given; 2] = [("1X2", &[1., 2.]), ("1X3", &[10., 20., 30.])];
    is_refused(&args, |g, x| g.sum(x));
    is_refused(&args, |g, x| g.average(x));
    is_refused(&args, |g, x| g.squared_distance(x[0], x[1]));
    is_refused(&args, |g, x| g.logsumexp(x));
    is_refused(&args, |g, x| g.max_of(x));
    is_refused(&args, |g, x| g.l1_distance(x[0], x[1]));
    is_refused(&args, |g, x| g.colwise_add(x[0], x[1]));
}

#[test]
fn average_gives_an_unbatched_term_the_gradient_of_every_element() {
    has_gradient(&[("1", &[1.0]), ("1X3", &[1.0, 2.0, 3.0])], |g, x| g.average(x), &[1.5]);
}

#[test]
fn poisson_loss_scales_its_gradient() {
    let doubled = |g: &mut Graph, x: &[Expr]| g.poisson_loss(x[0], Fixed(&[3])).and_then(|loss| g.scale(loss, 2.0));
    has_gradient(&[("1", &[0.0])], doubled, &[-4.0]);
}

#[test]
fn hinge_of_a_long_vector() {
    let scores: Vec<f32> = (0..40u8).map(f32::from).collect();
    gives(&[("40", &scores)], |g, x| g.hinge(x[0], Fixed(&[36]), 1.0), &[9.0]);
    gives(&[("1,40", &scores)], |g, x| g.hinge_dim(x[0], Fixed(&[36]), 1, 1.0), &[9.0]);
}

#[test]
fn foldrows_zero() {
    is_refused(&[("2", &[1.0, 2.0])], |g, x| g.fold_rows(x[0], 0));
}

#[test]
fn sumdim_repeated_axis() {
    is_refused(&[X], |g, x| g.sum_dim(x[0], &[0, 0], false));
    is_refused(&[X], |g, x| g.mean_dim(x[0], &[0, 0], false, 0));
    is_refused(&[X], |g, x| g.std_dim(x[0], &[1, 1], false, 0));
}

#[test]
fn mean_rank3() {
    gives(&[("2,2,2", &[1., 2., 3., 4., 5., 6., 7., 8.])], |g, x| g.mean_elems(x[0]), &[4.5]);
}
