//! The arithmetic of recurrent cells. Each product with the input is a node of its own, which the planner takes out of
//! the recurrence. An absent state counts as zero, and its products are left out.

use smallvec::SmallVec;

use super::{Builder, LstmWeights};
use crate::error::Result;
use crate::graph::Expr;

/// What one layer takes for one step, after dropout.
#[derive(Clone, Copy)]
pub(crate) struct CellInputs {
    pub x: Expr,
    pub h: Option<Expr>,
    pub c: Option<Expr>,
}

/// The matrices by which a gate of a Tree-LSTM multiplies one child's output and, if it looks at that, its cell.
pub(crate) type ChildWeights = (Expr, Option<Expr>);

impl Builder {
    /// `bias + input * x + hidden * h`.
    #[inline]
    fn gate(&mut self, [input, hidden, bias]: [Expr; 3], x: Expr, h: Option<Expr>) -> Result<Expr> {
        self.raw_gates(x, h, LstmWeights { input, hidden, bias, noise: 0.0 }, None)
    }

    /// The output of a simple RNN. With `aux`, a fourth weight multiplies it.
    pub(crate) fn simple_cell(&mut self, w: &[Expr], from: CellInputs, aux: Option<Expr>) -> Result<Expr> {
        let bias = aux.map_or(Ok(w[2]), |aux| self.add_product(w[2], w[3], aux))?;
        let sum = self.gate([w[0], w[1], bias], from.x, from.h)?;
        self.tanh(sum)
    }

    /// The output of a GRU, from the weights of its update gate, reset gate and candidate.
    pub(crate) fn gru_cell(&mut self, w: &[Expr], CellInputs { x, h, .. }: CellInputs) -> Result<Expr> {
        let update = self.gate([w[0], w[1], w[2]], x, h)?;
        let reset_h = h.map(|h| {
            let reset = self.gate([w[3], w[4], w[5]], x, Some(h))?;
            self.map(&[reset, h], |x| x[0].logistic() * x[1])
        });
        let candidate = self.gate([w[6], w[7], w[8]], x, reset_h.transpose()?)?;
        self.blend(update, candidate, h)
    }

    /// The cell and output of an LSTM whose forget gate is 1 minus its input gate. With `peepholes`, two gates look
    /// at the cell, through its mask if that holds one.
    pub(crate) fn coupled_cell(
        &mut self,
        w: &[Expr],
        CellInputs { x, h, c }: CellInputs,
        peepholes: Option<Option<Expr>>,
    ) -> Result<[Expr; 2]> {
        let peep = |b: &mut Self, gate, weights, c| match peepholes.zip(c) {
            Some((mask, c)) => {
                let c = mask.map_or(Ok(c), |mask| b.masked(c, mask))?;
                b.add_product(gate, weights, c)
            }
            None => Ok(gate),
        };
        let input = self.gate([w[0], w[1], w[3]], x, h)?;
        let output = self.gate([w[4], w[5], w[7]], x, h)?;
        let candidate = self.gate([w[8], w[9], w[10]], x, h)?;
        let input = peep(self, input, w[2], c)?;
        let c = self.blend(input, candidate, c)?;
        let output = peep(self, output, w[6], Some(c))?;
        Ok([c, self.gated_tanh(output, c)?])
    }

    /// The cell and output of an LSTM with four gates.
    #[inline]
    pub(crate) fn vanilla_cell(&mut self, w: &[Expr], from: CellInputs, forget_bias: f32) -> Result<[Expr; 2]> {
        let gates = self.gate([w[0], w[1], w[2]], from.x, from.h)?;
        if self.shape_ref(gates)?.is_vector() {
            return self.lstm_cell(gates, from.c, forget_bias);
        }
        let [c, output] = self.cell_and_output_gate(gates, from.c, forget_bias)?;
        Ok([c, self.gated_tanh(output, c)?])
    }

    /// The same with layer norm. Its gains and biases follow the weights: for `h`'s product, `x`'s, and the cell.
    pub(crate) fn layer_norm_cell(&mut self, w: &[Expr], from: CellInputs, forget_bias: f32) -> Result<[Expr; 2]> {
        let mut add_term = |sum, weights, x, [gain, bias]: [Expr; 2]| {
            let product = self.matmul(weights, x)?;
            let term = self.layer_norm(product, gain, bias)?;
            self.add(sum, term)
        };
        let gates = add_term(w[2], w[0], from.x, [w[5], w[6]])?;
        let gates = from.h.map_or(Ok(gates), |h| add_term(gates, w[1], h, [w[3], w[4]]))?;
        let [c, output] = self.cell_and_output_gate(gates, from.c, forget_bias)?;
        let normal = self.layer_norm(c, w[7], w[8])?;
        Ok([c, self.gated_tanh(output, normal)?])
    }

    /// The cell and output of an N-ary Tree-LSTM. `w` holds the input weights and bias of its gates i, f, o and g.
    /// `children` are cells and outputs. `between(gate, j, k)` is for child `j`, in the forget gate of child `k`.
    pub(crate) fn tree_cell(
        &mut self,
        w: &[Expr],
        x: Expr,
        children: &[[Expr; 2]],
        between: impl Fn(usize, usize, usize) -> ChildWeights,
    ) -> Result<[Expr; 2]> {
        let from_input = |b: &mut Self, gate: usize| b.add_product(w[2 * gate + 1], w[2 * gate], x);
        // The products do not wait for each other, so a whole level of the trees runs as one batch.
        let with_children = |b: &mut Self, start: Expr, gate, k| {
            let mut terms = SmallVec::<Expr, 9>::from([start]);
            terms.try_reserve(2 * children.len())?;
            for (j, &[c, h]) in children.iter().enumerate() {
                let (for_h, for_c) = between(gate, j, k);
                terms.push(b.matmul(for_h, h)?);
                terms.extend(for_c.map(|for_c| b.matmul(for_c, c)).transpose()?);
            }
            if children.is_empty() { Ok(start) } else { b.sum(&terms) }
        };
        let mut whole = |gate| from_input(self, gate).and_then(|start| with_children(self, start, gate, 0));
        let (input, output, candidate) = (whole(0)?, whole(2)?, whole(3)?);
        let mut c = self.gated_tanh(input, candidate)?;
        if !children.is_empty() {
            let start = from_input(self, 1)?;
            for (k, &[child, _]) in children.iter().enumerate() {
                let forget = with_children(self, start, 1, k)?;
                c = self.map(&[c, forget, child], |x| x[0] + (x[1] + 1.0).logistic() * x[2])?;
            }
        }
        Ok([c, self.gated_tanh(output, c)?])
    }

    /// The new cell, and the output gate before its activation.
    fn cell_and_output_gate(&mut self, gates: Expr, c: Option<Expr>, forget_bias: f32) -> Result<[Expr; 2]> {
        let hidden = self.shape_ref(gates)?.rows() / 4;
        let mut part = |gate: usize| self.pick_range(gates, gate * hidden, (gate + 1) * hidden, 0);
        let (input, forget, output, candidate) = (part(0)?, part(1)?, part(2)?, part(3)?);
        let written = self.gated_tanh(input, candidate)?;
        let Some(c) = c else { return Ok([written, output]) };
        let bias = self.number(forget_bias)?;
        Ok([self.map(&[written, forget, bias, c], |x| x[0] + (x[1] + x[2]).logistic() * x[3])?, output])
    }

    fn gated_tanh(&mut self, gate: Expr, x: Expr) -> Result<Expr> {
        self.map(&[gate, x], |x| x[0].logistic() * x[1].tanh())
    }

    /// Moves `last` toward the candidate, as far as the gate is open.
    fn blend(&mut self, gate: Expr, candidate: Expr, last: Option<Expr>) -> Result<Expr> {
        let Some(last) = last else { return self.gated_tanh(gate, candidate) };
        self.map(&[gate, candidate, last], |x| x[0].logistic() * x[1].tanh() + (1.0 - x[0].logistic()) * x[2])
    }
}
