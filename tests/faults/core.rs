//! The core nodes: LSTM, element-wise, concatenate, matmul and select. Values are in storage order.

use dynet_rs::Indices::{Deferred, Fixed};
use dynet_rs::{Cell, ErrorKind, Expr, Graph, LstmWeights, Model, Result, Rnn};

use crate::common::{assert_close, assert_within, backward_from_sum, gradient, input, parameter, shape, values};

const X: [f32; 4] = [1.0, 3.0, 2.0, 4.0];
const Y: [f32; 4] = [5.0, 7.0, 6.0, 8.0];
const GATES_AT_1_HALF: [f64; 4] = [0.5866176, 0.8175745, 0.6570105, 0.6640368];
const GATES_AT_3_MINUS_1: [f64; 4] = [0.450166, 0.7310586, 0.549834, 0.379949];

fn graph() -> Graph {
    Graph::new().unwrap()
}

/// A parameter of a model of its own.
fn variable(g: &mut Graph, dims: &str, values: &[f32]) -> Expr {
    g.parameter(&parameter(&Model::new().unwrap(), dims, values)).unwrap()
}

fn weights(g: &mut Graph) -> LstmWeights {
    let [input, hidden, bias] =
        [[0.1, 0.2, 0.3, 0.4], [0.5, 0.6, 0.7, 0.8], [0.0; 4]].map(|values| variable(g, "4", &values));
    LstmWeights { input, hidden, bias, noise: 0.0 }
}

/// One value for each batch element.
fn scalars(g: &mut Graph, values: &[f32]) -> Expr {
    input(g, &format!("1X{}", values.len()), values)
}

fn gates(g: &mut Graph, weights: LstmWeights, x: &[f32], h: &[f32], masks: Option<[&[f32]; 2]>) -> Expr {
    let (x, h, masks) = (scalars(g, x), scalars(g, h), masks.map(|masks| masks.map(|mask| scalars(g, mask))));
    g.lstm_gates(&[x], h, weights, masks, 1.0).unwrap()
}

/// Evaluates the last node first, so that all are planned together.
#[track_caller]
fn expect(g: &mut Graph, results: &[(Expr, &[f64])]) {
    g.incremental_forward(g.expr_at(g.node_count() - 1).unwrap()).unwrap();
    results.iter().for_each(|&(expr, expected)| assert_close(&values(g, expr), expected));
}

#[track_caller]
fn expect_gradient(g: &mut Graph, of: Expr, for_node: Expr, expected: &[f64]) {
    backward_from_sum(g, of);
    assert_close(&gradient(g, for_node), expected);
}

#[test]
fn lstm_noise() {
    let g = &mut graph();
    let noisy = LstmWeights { noise: 1e-7, ..weights(g) };
    let result = gates(g, noisy, &[1.0], &[0.5], None);
    expect(g, &[(result, &GATES_AT_1_HALF)]);
}

#[test]
fn lstm_noise_builder() -> Result<()> {
    let g = &mut graph();
    let (w, x, rnn) =
        (weights(g), scalars(g, &[1.0]), Rnn { weight_noise: 1e-7, ..Rnn::new(Cell::CompactLstm, 1, 1, 1) });
    let h = rnn.step(g, &[w.input, w.hidden, w.bias], &[], &[], x, &mut [Expr::default(); 2])?;
    assert_within("h", &values(g, h), &[0.1130856], 1e-5, 0.0);
    Ok(())
}

#[test]
fn lstm_c_h_signature() -> Result<()> {
    let g = &mut graph();
    let (c, gates) = (scalars(g, &[2.0]), input(g, "4", &[0.1, 0.2, 0.3, 0.4]));
    let (cell, h) = (g.lstm_c(c, gates)?, g.lstm_h(c, gates)?);
    expect(g, &[(cell, &[0.44]), (h, &[0.2892083])]);
    Ok(())
}

#[test]
fn lstm_gates_two_inputs() -> Result<()> {
    let g = &mut graph();
    let w = LstmWeights { input: variable(g, "4,2", &[0.1, 0.2, 0.3, 0.4, -0.5, -0.6, -0.7, -0.8]), ..weights(g) };
    let [a, b, c, d, e, f] = [1.0, 2.0, 0.5, 3.0, 4.0, -1.0].map(|value| scalars(g, &[value]));
    g.lstm_gates(&[a, b], c, w, None, 1.0)?;
    let second = g.lstm_gates(&[d, e], f, w, None, 1.0)?;
    expect(g, &[(second, &[0.09975049, 0.1978161, 0.06913842, -0.9926315])]);
    Ok(())
}

#[test]
fn lstm_gates_dropout_flag_in_either_order() {
    for masked_comes_first in [true, false] {
        let g = &mut graph();
        let w = weights(g);
        let early = (!masked_comes_first).then(|| gates(g, w, &[3.0], &[-1.0], None));
        let masked = gates(g, w, &[1.0], &[0.5], Some([&[2.0], &[2.0]]));
        let plain = early.unwrap_or_else(|| gates(g, w, &[3.0], &[-1.0], None));
        expect(g, &[(masked, &[0.6681878, 0.8807971, 0.785835, 0.9216686]), (plain, &GATES_AT_3_MINUS_1)]);
    }
}

#[test]
fn lstm_gates_noise_signature() {
    let g = &mut graph();
    let w = weights(g);
    let (noisy, plain) =
        (gates(g, LstmWeights { noise: 0.5, ..w }, &[3.0], &[-1.0], None), gates(g, w, &[3.0], &[-1.0], None));
    expect(g, &[(plain, &GATES_AT_3_MINUS_1)]);
    assert_ne!(values(g, noisy), values(g, plain));
}

#[test]
fn lstm_gates_h_unbatched_masks() {
    let g = &mut graph();
    let w = weights(g);
    let result = gates(g, w, &[1.0, 3.0], &[0.5], Some([&[1.0], &[2.0, 0.0]]));
    expect(g, &[(result, &[0.6456563, 0.8581489, 0.7310586, 0.8336546, 0.5744425, 0.8320184, 0.7109495, 0.8336546])]);
}

#[test]
fn lstm_gates_h_batched() {
    let g = &mut graph();
    let w = weights(g);
    let result = gates(g, w, &[1.0], &[0.5, -1.0], None);
    expect(g, &[(result, &[GATES_AT_1_HALF, [0.4013123, 0.6456563, 0.4013123, -0.379949]].concat())]);
}

#[test]
fn lstm_gates_bias_batched() {
    let g = &mut graph();
    let w = LstmWeights { bias: input(g, "4X2", &[[0.0; 4], [1.0; 4]].concat()), ..weights(g) };
    let result = gates(g, w, &[1.0, 1.0], &[0.5, 0.5], None);
    expect(g, &[(result, &[GATES_AT_1_HALF, [0.7941296, 0.9241418, 0.8388911, 0.946806]].concat())]);
}

#[test]
fn lstm_gates_mask_grad() -> Result<()> {
    let g = &mut graph();
    let (w, x, h, masks) =
        (weights(g), scalars(g, &[1.0]), scalars(g, &[0.5]), [variable(g, "1", &[1.0]), scalars(g, &[1.0])]);
    let result = g.lstm_gates(&[x], h, w, Some(masks), 1.0)?;
    expect_gradient(g, result, masks[0], &[0.3453054]);
    Ok(())
}

/// Each case is an operation on two inputs, with the result's shape and values or `None` for an error.
#[test]
fn two_input_cases() {
    type Operation = fn(&mut Graph, Expr, Expr) -> Result<Expr>;
    type Case<'a> = (&'a str, Operation, (&'a str, &'a [f32]), (&'a str, &'a [f32]), Option<(&'a str, &'a [f64])>);
    let (cdiv, add): (Operation, Operation) = (|g, x, y| g.cdiv(x, y), |g, x, y| g.add(x, y));
    #[rustfmt::skip]
    let cases: [Case; 11] = [
        ("cdiv-equal-size", cdiv, ("2", &[2., 4.]), ("1,2", &[1., 2.]), Some(("2,2", &[2., 4., 1., 2.]))),
        ("cdiv-equal-size-batch", cdiv, ("1X2", &[2., 4.]), ("1,2", &[1., 2.]), Some(("1,2X2", &[2., 1., 4., 2.]))),
        ("cdiv-higher-rank-divisor", cdiv, ("2", &[2., 4.]), ("2,2", &[1., 4., 2., 8.]), Some(("2,2", &[2., 1., 1., 0.5]))),
        ("cdiv-left-broadcast", cdiv, ("1", &[6.]), ("3", &[1., 2., 3.]), Some(("3", &[6., 3., 2.]))),
        ("add-rank5", add, ("2,1,1,1,2", &[1., 2., 3., 4.]), ("1", &[10.]), Some(("2,1,1,1,2", &[11., 12., 13., 14.]))),
        ("pow-batched-exponent", |g, x, y| g.pow(x, y), ("1X2", &[2., 3.]), ("1X2", &[2., 3.]), Some(("1X2", &[4., 27.]))),
        ("concat-axis-beyond-rank", |g, x, y| g.concatenate(&[x, y], 2), ("2", &[1., 2.]), ("2", &[3., 4.]), Some(("2,1,2", &[1., 2., 3., 4.]))),
        ("concat-axis4", |g, x, y| g.concatenate(&[x, y], 4), ("2,1,1,1", &[1., 2.]), ("2,1,1,1", &[3., 4.]), Some(("2,1,1,1,2", &[1., 2., 3., 4.]))),
        ("concat-batch-mismatch", |g, x, y| g.concatenate(&[x, y], 0), ("1X2", &[1., 2.]), ("1X3", &[3., 4., 5.]), None),
        ("matmul-batch-mismatch", |g, x, y| g.matmul(x, y), ("1,1X2", &[1., 2.]), ("1X3", &[10., 20., 30.]), None),
        ("add-batch-mismatch", add, ("1X2", &[1., 2.]), ("1X3", &[10., 20., 30.]), None),
    ];
    for (id, operation, x, y, expected) in cases {
        let g = &mut graph();
        let (x, y) = (input(g, x.0, x.1), input(g, y.0, y.1));
        match (operation(g, x, y), expected) {
            (Ok(result), Some((dims, expected))) => {
                assert_eq!(g.shape(result).unwrap(), shape(dims), "{id}");
                assert_within(id, &values(g, result), expected, 1e-6, 0.0);
            }
            (Err(error), None) => assert_eq!(error.kind(), ErrorKind::InvalidArgument, "{id}"),
            (outcome, _) => panic!("{id}: {outcome:?}"),
        }
    }
}

#[test]
fn cdiv_grad_tiny_and_huge() -> Result<()> {
    for (x, y, expected) in [(1e-25, 1e-25, -1e25), (1e30, 1e20, -1e-10)] {
        let g = &mut graph();
        let (x, y) = (scalars(g, &[x]), variable(g, "1", &[y]));
        let quotient = g.cdiv(x, y)?;
        expect_gradient(g, quotient, y, &[expected]);
    }
    Ok(())
}

#[test]
fn add_and_cdiv_five_reductions() -> Result<()> {
    let g = &mut graph();
    let (scalar, ones) = (variable(g, "1", &[1.0]), g.constant(shape("2,2,2,2X2"), 1.0)?);
    let (sum, quotient) = (g.add(scalar, ones)?, g.cdiv(ones, scalar)?);
    expect_gradient(g, sum, scalar, &[32.0]);
    expect_gradient(g, quotient, scalar, &[-32.0]);
    Ok(())
}

#[test]
fn pow_zero_base_exponent_grad() -> Result<()> {
    let g = &mut graph();
    let (base, exponent) = (input(g, "2", &[0.0, 2.0]), variable(g, "1", &[2.0]));
    let power = g.pow(base, exponent)?;
    expect_gradient(g, power, exponent, &[2.772589]);
    Ok(())
}

#[test]
fn pow_zero_zero_grad() -> Result<()> {
    let g = &mut graph();
    let (base, exponent) = (variable(g, "1", &[0.0]), scalars(g, &[0.0]));
    let power = g.pow(base, exponent)?;
    expect_gradient(g, power, base, &[0.0]);
    Ok(())
}

/// Enough other nodes that the planner schedules the graph, rather than running it in order.
fn crowd(g: &mut Graph) {
    (0..100).for_each(|_| _ = scalars(g, &[0.0]));
}

#[test]
fn concat_and_pickrange_axis_signature() -> Result<()> {
    let g = &mut graph();
    let (x, y) = (input(g, "2,2", &X), input(g, "2,2", &Y));
    let (tall, wide) = (g.concatenate(&[x, y], 0)?, g.concatenate(&[x, y], 1)?);
    let (row, column) = (g.pick_range(x, 0, 1, 0)?, g.pick_range(x, 0, 1, 1)?);
    crowd(g);
    expect(g, &[(tall, &[1., 3., 5., 7., 2., 4., 6., 8.]), (wide, &[1., 3., 2., 4., 5., 7., 6., 8.])]);
    expect(g, &[(row, &[1., 2.]), (column, &[1., 3.])]);
    Ok(())
}

#[test]
fn concat_mixed_batch() -> Result<()> {
    let g = &mut graph();
    let parts = [&[1.0, 2.0][..], &[10.0], &[3.0, 4.0], &[20.0]].map(|values| scalars(g, values));
    let (first, second) = (g.concatenate(&parts[..2], 0)?, g.concatenate(&parts[2..], 0)?);
    crowd(g);
    expect(g, &[(first, &[1., 10., 2., 10.]), (second, &[3., 20., 4., 20.])]);
    Ok(())
}

#[test]
fn matmul_stale_nan_and_restricted() -> Result<()> {
    for stale in [f32::INFINITY, f32::NEG_INFINITY, f32::NAN] {
        let g = &mut graph();
        g.constant(shape("64"), stale).and_then(|constant| g.forward(constant))?;
        g.clear();
        let (x, ones) = (input(g, "2,2", &X), input(g, "2", &[1.0, 1.0]));
        let product = g.matmul(x, ones)?;
        expect(g, &[(product, &[3.0, 7.0])]);
    }
    Ok(())
}

#[test]
fn matmul_shared_left_grad() -> Result<()> {
    let (model, g) = (Model::new()?, &mut graph());
    let parameters = [1.0, 2.0].map(|value| parameter(&model, "1,1", &[value]));
    let [_, c] = [0, 1].map(|i| g.parameter(&parameters[i]).and_then(|p| g.scale(p, 2.0)).unwrap());
    let terms = [3.0, 4.0].map(|value| g.scalar_input(value).and_then(|x| g.matmul(c, x)).unwrap());
    g.sum(&terms).and_then(|loss| g.backward(loss))?;
    assert_eq!([parameters[0].gradient()?, parameters[1].gradient()?], [[0.0], [14.0]]);
    Ok(())
}

#[test]
fn matmul_shared_left_grad_2() -> Result<()> {
    let (model, g) = (Model::new()?, &mut graph());
    let parameters = [X, Y].map(|values| parameter(&model, "2,2", &values));
    let [a, c] =
        [0, 1].map(|i| g.parameter(&parameters[i]).and_then(|p| g.scale(p, 0.1)).and_then(|p| g.tanh(p)).unwrap());
    let (u, v) = (input(g, "2", &[1.0, 0.0]), input(g, "2", &[0.0, 2.0]));
    let terms = [(a, u), (a, v), (c, u), (c, v)].map(|(matrix, vector)| g.matmul(matrix, vector).unwrap());
    let sum = g.sum(&terms)?;
    backward_from_sum(g, sum);
    assert_close(&parameters[0].gradient()?, &[0.09900663, 0.0915137, 0.1922086, 0.1711278]);
    assert_close(&parameters[1].gradient()?, &[0.07864477, 0.06347396, 0.1423156, 0.111811]);
    Ok(())
}

#[test]
fn selectrows_rank5_and_pick_rank4() -> Result<()> {
    let g = &mut graph();
    let [five, four] = ["2,1,1,1,2", "2,1,1,2"].map(|dims| input(g, dims, &[1.0, 2.0, 3.0, 4.0]));
    let (rows, picked) = (g.select_rows(five, Fixed(&[1]))?, g.pick(four, Fixed(&[1]), 0)?);
    expect(g, &[(rows, &[2.0, 4.0]), (picked, &[2.0, 4.0])]);
    Ok(())
}

#[test]
fn strided_and_reshape_root_grad() -> Result<()> {
    for is_reshape in [false, true] {
        let (p, g) = (parameter(&Model::new()?, "1", &[3.0]), &mut graph());
        let square = g.parameter(&p).and_then(|p| g.square(p))?;
        let loss = if is_reshape { g.reshape(square, shape("1"))? } else { g.strided_select(square, &[1], &[], &[])? };
        g.backward(loss)?;
        assert_eq!(p.gradient()?, [6.0]);
    }
    Ok(())
}

#[test]
fn reshape_gradient_query() -> Result<()> {
    let g = &mut graph();
    let p = variable(g, "2", &[3.0, 4.0]);
    let row = g.reshape(p, shape("1,2"))?;
    let (squares, other_use) = (g.squared_norm(row)?, g.sum_elems(p)?);
    let loss = g.add(squares, other_use)?;
    expect_gradient(g, loss, row, &[6.0, 8.0]);
    assert_eq!(gradient(g, p), [7.0, 9.0]);
    Ok(())
}

#[test]
fn pnls_large_logits() -> Result<()> {
    let g = &mut graph();
    let scores = variable(g, "2", &[1e8, 1e8]);
    let loss = g.pickneglogsoftmax(scores, Fixed(&[0]))?;
    expect(g, &[(loss, &[std::f64::consts::LN_2])]);
    expect_gradient(g, loss, scores, &[-0.5, 0.5]);
    Ok(())
}

#[test]
fn bad_index_poisons_graph() -> Result<()> {
    let g = &mut graph();
    let x = input(g, "2", &[1.0, 2.0]);
    let picked = g.pick(x, Deferred(1), 0)?;
    let dependent = g.add_scalar(picked, 1.0)?;
    assert_eq!(g.scalar(picked).unwrap_err().to_string(), "pick({2}): the indices were never set");
    g.set_indices(picked, &[5])?;
    assert_eq!(g.scalar(dependent).unwrap_err().to_string(), "pick({2}): index 5 is out of range for size 2");
    let unrelated = g.scalar_input(5.0).and_then(|five| g.add_scalar(five, 1.0))?;
    assert_eq!(g.scalar(unrelated)?, 6.0);
    g.set_indices(picked, &[1])?;
    assert_eq!(g.scalar(dependent)?, 3.0);
    Ok(())
}
