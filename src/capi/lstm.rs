//! The LSTM nodes.

use super::arguments::list;
use super::graph::{add_node, dy_graph};
use crate::graph::Expr;
use crate::ops::LstmWeights;

/// The gates i, f, o, g after their activations, as one vector: of `wx * x + wh * h + b`, with a forget bias of 1.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_lstm_gates(graph: *mut dy_graph, x: Expr, h: Expr, wx: Expr, wh: Expr, b: Expr) -> Expr {
    add_node(graph, |g| g.lstm_gates(&[x], h, LstmWeights { input: wx, hidden: wh, bias: b, noise: 0.0 }, None, 1.0))
}

/// The same for inputs `xs`, which are joined. The masks multiply them and `h`; pass 0 for both to have none.
/// `weight_noise` is the deviation of normal noise on `wx`, `wh` and `b`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_lstm_gates_general(
    graph: *mut dy_graph,
    xs: *const Expr,
    count: usize,
    h: Expr,
    wx: Expr,
    wh: Expr,
    b: Expr,
    x_mask: Expr,
    h_mask: Expr,
    weight_noise: f32,
    forget_bias: f32,
) -> Expr {
    add_node(graph, |g| {
        g.lstm_gates(
            list(xs, count)?,
            h,
            LstmWeights { input: wx, hidden: wh, bias: b, noise: weight_noise },
            Some([x_mask, h_mask]).filter(|masks| *masks != [Expr::default(); 2]),
            forget_bias,
        )
    })
}

/// The new cell, `i * g + f * c`, from the last one and the gates.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_lstm_c(graph: *mut dy_graph, c: Expr, gates: Expr) -> Expr {
    add_node(graph, |g| g.lstm_c(c, gates))
}

/// The output, `o * tanh(c)`, from the new cell and the gates.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_lstm_h(graph: *mut dy_graph, c: Expr, gates: Expr) -> Expr {
    add_node(graph, |g| g.lstm_h(c, gates))
}
