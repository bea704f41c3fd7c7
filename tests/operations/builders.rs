//! Recurrent cells, Tree-LSTMs and softmax layers.

use dynet_rs::{Cell, Clusters, Dropout, Expr, Factoring, Graph, Model, Result, Rnn, SoftmaxLayer, Tree, TreeLstm};

use crate::check::{Row, row};
use crate::common::{Random, shape};
use crate::reference::{Tensor, join, logistic, matmul, pick_each, select, slice, softmax, sum_elems, tensor};

/// A layer's cell and output.
type State = [Tensor; 2];

fn sigma(x: Tensor) -> Tensor {
    x.mapv(logistic)
}

fn tanh(x: &Tensor) -> Tensor {
    x.mapv(f64::tanh)
}

fn zeros(rows: usize) -> Tensor {
    tensor(shape(&rows.to_string()), vec![0.0; rows])
}

fn layer_norm(x: &Tensor, gain: &Tensor, bias: &Tensor) -> Tensor {
    let mean = |x: &Tensor| sum_elems(x) / x.shape()[0] as f64;
    let centred = x - mean(x);
    &centred / (mean(&centred.pow2()).sqrt() + 1e-8) * gain + bias
}

/// One layer's step. `extra` is the auxiliary input of a simple RNN, or the cell mask of a coupled LSTM.
fn step(cell: Cell, w: &[Tensor], x: &Tensor, last: Option<&State>, extra: Option<&Tensor>) -> State {
    let zero = zeros(w[1].shape()[1]);
    let [c, h] = last.map_or([&zero, &zero], |[c, h]| [c, h]);
    let gate = |[wx, wh, b]: [usize; 3], h: &Tensor| matmul(&w[wx], x) + matmul(&w[wh], h) + &w[b];
    match cell {
        Cell::Simple => [zero.clone(), tanh(&gate([0, 1, 2], h))],
        Cell::SimpleWithLags => [zero.clone(), tanh(&(gate([0, 1, 2], h) + matmul(&w[3], extra.unwrap_or(&zero))))],
        Cell::Gru => {
            let (z, r) = (sigma(gate([0, 1, 2], h)), sigma(gate([3, 4, 5], h)));
            [zero.clone(), &z * tanh(&gate([6, 7, 8], &(r * h))) + (1.0 - &z) * h]
        }
        Cell::CoupledLstm | Cell::FastLstm => {
            let peep = |at: usize, c: &Tensor| match cell {
                Cell::FastLstm => zero.clone(),
                _ => matmul(&w[at], &extra.map_or(c.clone(), |mask| c * mask)),
            };
            let i = sigma(gate([0, 1, 3], h) + peep(2, c));
            let c = &i * tanh(&gate([8, 9, 10], h)) + (1.0 - &i) * c;
            [c.clone(), sigma(gate([4, 5, 7], h) + peep(6, &c)) * tanh(&c)]
        }
        _ => {
            let is_normed = cell == Cell::LayerNormLstm;
            let raw = match (is_normed, last) {
                (false, _) => gate([0, 1, 2], h),
                (true, None) => layer_norm(&matmul(&w[0], x), &w[5], &w[6]) + &w[2],
                (true, _) => {
                    layer_norm(&matmul(&w[0], x), &w[5], &w[6]) + layer_norm(&matmul(&w[1], h), &w[3], &w[4]) + &w[2]
                }
            };
            let size = zero.len() as isize;
            let [i, f, o, g] = [0, 1, 2, 3].map(|gate| slice(&raw, 0, gate * size, (gate + 1) * size, 1));
            let c = sigma(i) * tanh(&g) + sigma(f + 1.0) * c;
            [c.clone(), sigma(o) * tanh(&if is_normed { layer_norm(&c, &w[7], &w[8]) } else { c })]
        }
    }
}

/// The shapes of a layer's weights, with 3 hidden units.
fn layer_shapes(cell: Cell, inputs: usize) -> String {
    let shapes = match cell {
        Cell::Simple => "3,I 3,3 3",
        Cell::SimpleWithLags => "3,I 3,3 3 3,3",
        Cell::Gru => "3,I 3,3 3 3,I 3,3 3 3,I 3,3 3",
        Cell::CoupledLstm => "3,I 3,3 3,3 3 3,I 3,3 3,3 3 3,I 3,3 3",
        Cell::FastLstm => "3,I 3,3 3,1 3 3,I 3,3 3,1 3 3,I 3,3 3",
        Cell::LayerNormLstm => "12,I 12,3 12 12 12 12 12 3 3",
        _ => "12,I 12,3 12",
    };
    shapes.replace('I', &inputs.to_string())
}

/// Two layers take the last argument twice, from the zero state. The result is their whole state.
fn stack_row(cell: Cell, input: &str, output: &str) -> Row {
    let rnn = Rnn::new(cell, 2, 2, 3);
    let (count, parts) = (rnn.weight_count(), rnn.state_count());
    row(
        "rnn_step",
        &format!("{} {} {input} -> {}{output}", layer_shapes(cell, 2), layer_shapes(cell, 3), 3 * parts),
        move |g, x| {
            let [mut middle, mut last] = [0; 2].map(|_| vec![Expr::default(); parts]);
            rnn.step(g, &x[..count], &[], &[], x[count], &mut middle)?;
            rnn.step(g, &x[..count], &[], &middle, x[count], &mut last)?;
            g.concatenate(&last, 0)
        },
        move |x| {
            let both = |last: [Option<&State>; 2]| {
                let low = step(cell, x, &x[count], last[0], None);
                [step(cell, &x[count / 2..], &low[1], last[1], None), low]
            };
            let [high, low] = both([None; 2]);
            let [[high_c, high_h], [low_c, low_h]] = both([Some(&low), Some(&high)]);
            join(&[low_c, high_c, low_h, high_h][4 - parts..], 0)
        },
    )
}

fn state_rows() -> Vec<Row> {
    let (lstm, lagged) = (Rnn::new(Cell::CoupledLstm, 1, 2, 3), Rnn::new(Cell::SimpleWithLags, 1, 2, 3));
    let joined = |g: &mut Graph, write: &dyn Fn(&mut Graph, &mut [Expr]) -> Result<Expr>| {
        let mut next = [Expr::default(); 2];
        write(g, &mut next)?;
        g.concatenate(&next, 0)
    };
    vec![
        row(
            "rnn_step_with_dropout",
            &format!("{} 3 3 2X2 2X2 3X2 3 -> 6X2", layer_shapes(lstm.cell, 2)),
            move |g, x| {
                joined(g, &|g, next| {
                    let mut dropout = Dropout { rates: [0.5; 3], masks: &mut x[14..].to_vec(), batch: None };
                    lstm.step_with_dropout(g, &x[..11], &mut dropout, &x[11..13], x[13], next)
                })
            },
            move |x| {
                let last = [x[11].clone(), &x[12] * &x[15]];
                join(&step(lstm.cell, x, &(&x[13] * &x[14]), Some(&last), Some(&x[16])), 0)
            },
        ),
        row(
            "rnn_step_with_auxiliary",
            &format!("{} 3 2 3X2 -> 3X2", layer_shapes(lagged.cell, 2)),
            move |g, x| lagged.step_with_auxiliary(g, &x[..4], &x[4..5], x[5], x[6], &mut [Expr::default()]),
            move |x| step(lagged.cell, x, &x[5], Some(&[zeros(3), x[4].clone()]), Some(&x[6]))[1].clone(),
        ),
        row(
            "rnn_set_outputs",
            "3 3 3X2 -> 6X2",
            move |g, x| joined(g, &|g, next| lstm.set_outputs(g, &x[..2], &x[2..], next)),
            |x| join(&[x[0].clone(), x[2].clone()], 0),
        ),
        row(
            "rnn_set_state",
            "3X2 -> 6X2",
            move |g, x| joined(g, &|g, next| lstm.set_state(g, &[], x, next)),
            |x| join(&[x[0].clone(), zeros(3)], 0),
        ),
    ]
}

/// An N-ary node of arity 2. The tables' rows start at these positions among the weights.
fn nary_node(w: &[Tensor], x: &Tensor, children: &[State]) -> State {
    const STARTS: [usize; 7] = [8, 10, 14, 16, 18, 20, 24];
    let gate = |gate: usize, row: &dyn Fn(usize) -> usize| {
        children.iter().enumerate().fold(matmul(&w[2 * gate], x) + &w[2 * gate + 1], |sum, (j, [c, h])| {
            let sum = sum + matmul(&w[STARTS[gate] + row(j.min(1))], h);
            if gate == 3 { sum } else { sum + matmul(&w[STARTS[4 + gate] + row(j.min(1))], c) }
        })
    };
    let kept = children.iter().enumerate().map(|(k, [c, _])| sigma(gate(1, &|j| 2 * j + k.min(1)) + 1.0) * c);
    let c = kept.fold(sigma(gate(0, &|j| j)) * tanh(&gate(3, &|j| j)), |sum, kept| sum + kept);
    [c.clone(), sigma(gate(2, &|j| j)) * tanh(&c)]
}

fn tree_rows() -> Vec<Row> {
    let lstm = |tree, hidden_size| TreeLstm { tree, layers: 1, input_size: hidden_size, hidden_size };
    let read = |w: &[Tensor], xs: [&Tensor; 3]| {
        let last = xs.iter().fold(None, |last, x| Some(step(Cell::VanillaLstm, w, x, last.as_ref(), None)));
        last.unwrap()[1].clone()
    };
    let nary = |children: &str, result: &str| {
        row(
            "tree_lstm_step",
            &format!("{} {} 2 {children} -> {result}", ["2,2 2"; 4].join(" "), ["2,2"; 18].join(" ")),
            move |g, x| {
                let mut next = [Expr::default(); 2];
                lstm(Tree::Nary(2), 2).step(g, &x[..26], &[], &x[27..], x[26], &mut next)?;
                g.concatenate(&next, 0)
            },
            |x| join(&nary_node(x, &x[26], x[27..].as_chunks().0), 0),
        )
    };
    vec![
        nary("", "4"),
        nary("2 2 2X2 2X2 2 2", "4X2"),
        row(
            "tree_lstm_step",
            "12,3 12,3 12 3 3X2 3 -> 3X2",
            move |g, x| lstm(Tree::Unidirectional, 3).step(g, &x[..3], &[], &x[4..], x[3], &mut [Expr::default()]),
            move |x| read(x, [&x[3], &x[4], &x[5]]),
        ),
        row(
            "tree_lstm_step",
            "8,4 8,2 8 8,4 8,2 8 4 4 4 -> 4",
            move |g, x| lstm(Tree::Bidirectional, 4).step(g, &x[..6], &[], &x[7..], x[6], &mut [Expr::default()]),
            move |x| join(&[read(x, [&x[6], &x[7], &x[8]]), read(&x[3..], [&x[6], &x[8], &x[7]])], 0),
        ),
    ]
}

/// The words a to f have ids 5, 0, 2, 1, 4 and 3. Classes pair a with d, leave b alone, and group c, e and f.
/// The hierarchy has those two last groups under one cluster.
fn softmax_layer(factoring: Option<Factoring>) -> (SoftmaxLayer, Vec<Tensor>) {
    let model = Model::new().unwrap();
    let made = factoring.map_or_else(
        || SoftmaxLayer::standard(&model, 2, 6, true),
        |factoring| {
            let text = match factoring {
                Factoring::Classes => "x a\ny b\nz c\nx d\nz e\nz f",
                Factoring::Hierarchy => "x\ta\nw y\tb\nw z\tc\nx\td\nw z\te\nw z\tf",
            };
            SoftmaxLayer::factored(&model, 2, &Clusters::parse(text.as_bytes(), factoring)?, &[5, 0, 2, 1, 4, 3], true)
        },
    );
    let mut random = Random(7);
    let fill = |parameter: &dynet_rs::Parameter| {
        let values = random.values(parameter.shape().size());
        parameter.write_values(0, &values).unwrap();
        tensor(parameter.shape(), values.into_iter().map(f64::from).collect())
    };
    (made.unwrap().1, model.parameters().unwrap().iter().map(fill).collect())
}

fn log_distribution(factoring: Option<Factoring>, x: &Tensor) -> Tensor {
    let w = softmax_layer(factoring).1;
    let chances = |at: usize| match matmul(&w[2 * at], x) + &w[2 * at + 1] {
        score if score.shape()[0] == 1 => join(&[sigma(score.clone()), sigma(-score)], 0),
        scores => softmax(&scores, 0),
    };
    let of = |at, member| select(&chances(at), 0, &[member]);
    let groups = match factoring {
        None => return chances(0).ln(),
        Some(Factoring::Classes) => [of(0, 0) * chances(1), of(0, 1), of(0, 2) * chances(2)],
        Some(Factoring::Hierarchy) => [of(0, 0) * chances(1), of(0, 1) * of(2, 0), of(0, 1) * of(2, 1) * chances(3)],
    };
    select(&join(&groups, 0), 0, &[2, 1, 3, 5, 4, 0]).ln()
}

fn softmax_rows(factoring: Option<Factoring>) -> [Row; 4] {
    let layer = move || softmax_layer(factoring).0;
    [
        row(
            "softmax_layer_loss",
            "2X6 -> 1X6",
            move |g, x| layer().loss(g, true, x[0], &[3, 1, 0, 2, 5, 4]),
            move |x| -pick_each(&log_distribution(factoring, &x[0]), 0, &[3, 1, 0, 2, 5, 4]),
        ),
        row(
            "softmax_layer_log_distribution",
            "2,3X2 -> 6,3X2",
            move |g, x| layer().log_distribution(g, true, x[0]),
            move |x| log_distribution(factoring, &x[0]),
        ),
        row(
            "softmax_layer_logits",
            "2 -> 6",
            move |g, x| layer().logits(g, false, x[0]).and_then(|logits| g.log_softmax(logits)),
            move |x| log_distribution(factoring, &x[0]),
        ),
        row(
            "softmax_layer_cluster_logits",
            "2X2 -> 1X2",
            move |g, x| layer().cluster_logits(g, true, x[0], 0).and_then(|logits| g.pick_range(logits, 0, 1, 0)),
            move |x| {
                let w = softmax_layer(factoring).1;
                select(&(matmul(&w[0], &x[0]) + &w[1]), 0, &[0])
            },
        ),
    ]
}

pub fn rows() -> Vec<Row> {
    use Cell::*;
    let cells = [Simple, SimpleWithLags, Gru, CoupledLstm, FastLstm, LayerNormLstm, SparseLstm, CompactLstm];
    let stacks = cells.map(|cell| stack_row(cell, "2X2", "X2")).into_iter();
    let on_columns = [Gru, VanillaLstm].map(|cell| stack_row(cell, "2,2", ",2"));
    let layers = [None, Some(Factoring::Classes), Some(Factoring::Hierarchy)].into_iter().flat_map(softmax_rows);
    stacks.chain(on_columns).chain(state_rows()).chain(tree_rows()).chain(layers).collect()
}
