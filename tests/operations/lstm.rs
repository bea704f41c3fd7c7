//! The LSTM nodes and layers.

use dynet_rs::{Cell, Expr, Graph, LstmWeights, Result, Rnn};

use crate::check::{Row, row};
use crate::reference::{Tensor, join, logistic, matmul, slice};

fn gate(gates: &Tensor, position: isize) -> Tensor {
    let hidden = gates.shape()[0] as isize / 4;
    slice(gates, 0, position * hidden, (position + 1) * hidden, 1)
}

/// `weights` are those of the input and of the last output, and the bias.
fn gates(x: &Tensor, h: &Tensor, weights: &[Tensor], forget_bias: f64) -> Tensor {
    let raw = matmul(&weights[0], x) + matmul(&weights[1], h) + &weights[2];
    let [i, f, o, g] = [0, 1, 2, 3].map(|position| gate(&raw, position));
    join(&[i.mapv(logistic), (f + forget_bias).mapv(logistic), o.mapv(logistic), g.mapv(f64::tanh)], 0)
}

fn cell(c: &Tensor, gates: &Tensor) -> Tensor {
    gate(gates, 0) * gate(gates, 3) + gate(gates, 1) * c
}

fn output(c: &Tensor, gates: &Tensor) -> Tensor {
    gate(gates, 2) * c.mapv(f64::tanh)
}

fn weights(x: &[Expr]) -> LstmWeights {
    LstmWeights { input: x[0], hidden: x[1], bias: x[2], noise: 0.0 }
}

/// Two steps on one input. The arguments are the weights, the input, and perhaps a first state and two masks.
fn two_steps(g: &mut Graph, x: &[Expr]) -> Result<Expr> {
    let rnn = Rnn { forget_bias: 0.5, ..Rnn::new(Cell::VanillaLstm, 1, g.shape(x[0])?.cols(), g.shape(x[1])?.cols()) };
    let (first, masks) = x[4..].split_at(2.min(x.len() - 4));
    let (mut middle, mut last) = ([Expr::default(); 2], [Expr::default(); 2]);
    rnn.step(g, &x[..3], masks, first, x[3], &mut middle)?;
    rnn.step(g, &x[..3], masks, &middle, x[3], &mut last)?;
    g.concatenate(&last, 0)
}

fn two_steps_reference(x: &[Tensor]) -> Tensor {
    let zero = gate(&x[2], 0) * 0.0;
    let masked = |value: &Tensor, mask: usize| x.get(mask).map_or(value.clone(), |mask| value * mask);
    let first = [4, 5].map(|part| x.get(part).unwrap_or(&zero).clone());
    let last = (0..2).fold(first, |[c, h], _| {
        let gates = gates(&masked(&x[3], 6), &masked(&h, 7), x, 0.5);
        let c = cell(&c, &gates);
        let h = output(&c, &gates);
        [c, h]
    });
    join(&last, 0)
}

pub fn rows() -> Vec<Row> {
    let mut rows = vec![row(
        "lstm_gates_general",
        "8,5 8,2 8 2X2 3 2 5 2X2 -> 8X2",
        |g, x| g.lstm_gates(&x[3..5], x[5], weights(x), Some([x[6], x[7]]), 2.0),
        |x| gates(&(join(&x[3..5], 0) * &x[6]), &(&x[5] * &x[7]), x, 2.0),
    )];
    for shapes in
        ["4,1 4,1 4 1 1 -> 4", "20,3 20,5 20 3X2 5X2 -> 20X2", "8,3 8,2 8 3 2X3 -> 8X3", "8,3 8,2 8X2 3 2 -> 8X2"]
    {
        rows.push(row(
            "lstm_gates",
            shapes,
            |g, x| g.lstm_gates(&[x[3]], x[4], weights(x), None, 1.0),
            |x| gates(&x[3], &x[4], x, 1.0),
        ));
    }
    for shapes in ["19X2 76X2 -> 19X2", "3 12X2 -> 3X2", "3X2 12 -> 3X2"] {
        rows.push(row("lstm_c", shapes, |g, x| g.lstm_c(x[0], x[1]), |x| cell(&x[0], &x[1])));
        rows.push(row("lstm_h", shapes, |g, x| g.lstm_h(x[0], x[1]), |x| output(&x[0], &x[1])));
    }
    let layers = [
        "72,3 72,18 72 3X2 -> 36X2",
        "8,3 8,2 8 3X2 2 2 -> 4X2",
        "8,3 8,2 8 3 2X3 2 -> 4X3",
        "8,3 8,2 8 3X2 2X2 2X2 3X2 2 -> 4X2",
    ];
    rows.extend(layers.map(|shapes| row("rnn_step", shapes, two_steps, two_steps_reference)));
    rows
}
