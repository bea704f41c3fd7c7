//! What a server and a person with a NaN depend on: checks, pictures, profiles, limits and the use of memory.

#[path = "../common/mod.rs"]
mod common;

mod allocations;
mod checking;
mod limit;
mod pictures;
mod profile;

use common::shape;
use dynet_rs::{Expr, Graph, Parameter, Result};

/// Text that would break out of a careless quotation in Graphviz's language or in JSON.
const AWKWARD: &str = "\"]; N0 -> N0; \\N &lt;<b>\n\u{1}é\\";

/// The sum of `tanh(exp(w * x))` over `count` inputs. Each product is labelled.
fn layers(g: &mut Graph, w: &Parameter, count: usize, label: &str) -> Result<Expr> {
    let (w, mut outputs) = (g.parameter(w)?, Vec::new());
    for position in 0..count {
        let product = g.input(shape("2"), &[position as f32 / 64.0, 0.5]).and_then(|x| g.matmul(w, x))?;
        g.set_label(product, label)?;
        outputs.push(g.exp(product).and_then(|x| g.tanh(x))?);
    }
    g.concatenate(&outputs, 0).and_then(|all| g.sum_elems(all))
}
