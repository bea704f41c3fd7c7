//! The LSTM nodes. Gates are stacked in the order input, forget, output, candidate.

use std::array;

use super::{Batch, Builder, Cover, Of, Operation};
use crate::backend::{Command, LSTM_SAVED, Port, Recorder, Term};
use crate::error::{Result, ensure};
use crate::graph::{Expr, Shape, common_batch};

const GATES: usize = 4;

/// The weights of one LSTM layer with `H` hidden units.
#[derive(Clone, Copy, Debug)]
pub struct LstmWeights {
    /// `{4H, inputs}`.
    pub input: Expr,
    /// `{4H, H}`.
    pub hidden: Expr,
    /// `{4H}`.
    pub bias: Expr,
    /// The deviation of normal noise that is added to all three, anew for each step. 0 adds none.
    pub noise: f32,
}

/// Applies the gates' activations. It holds the bits of the forget bias.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct LstmGates(u32);

/// From the gates before their activations, and the last cell if any, to the output stacked on the new cell.
/// It holds the bits of the forget bias.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct LstmCell(u32);

impl Builder {
    /// The four gates after their activations, as one vector. The inputs `xs` are joined, and `masks` multiply them and
    /// the last output `h`. `forget_bias` is added to the forget gate first; DyNet's is 1.
    pub fn lstm_gates(
        &mut self,
        xs: &[Expr],
        h: Expr,
        weights: LstmWeights,
        masks: Option<[Expr; 2]>,
        forget_bias: f32,
    ) -> Result<Expr> {
        let shown = [xs.first().copied().unwrap_or_default(), h, weights.input, weights.hidden, weights.bias];
        self.build("lstm_gates", &shown, |b| {
            let x = if let [x] = *xs { x } else { b.concatenate(xs, 0)? };
            let gates = b.raw_gates(x, Some(h), weights, masks)?;
            let (size, hidden) = (b.shape_ref(gates)?.element_size(), b.shape_ref(h)?.rows());
            ensure!(size == GATES * hidden, "{size} gates do not fit {hidden} hidden units");
            b.node(LstmGates(forget_bias.to_bits()), &[gates], 0, |_, gates| hidden_size(&gates[0]).map(|_| gates[0]))
        })
    }

    /// The new cell, `i * g + f * c`, from the last one and the gates.
    pub fn lstm_c(&mut self, c: Expr, gates: Expr) -> Result<Expr> {
        self.build("lstm_c", &[c, gates], |b| {
            let [i, f, g] = b.gates_for(c, gates, [0, 1, 3])?;
            b.map(&[i, g, f, c], |x| x[0] * x[1] + x[2] * x[3])
        })
    }

    /// The output, `o * tanh(c)`, from the new cell and the gates.
    pub fn lstm_h(&mut self, c: Expr, gates: Expr) -> Result<Expr> {
        self.build("lstm_h", &[c, gates], |b| {
            let [o] = b.gates_for(c, gates, [2])?;
            b.map(&[o, c], |x| x[0] * x[1].tanh())
        })
    }

    /// The gates before their activations. With no `h`, it counts as zero.
    pub(crate) fn raw_gates(
        &mut self,
        mut x: Expr,
        mut h: Option<Expr>,
        weights: LstmWeights,
        masks: Option<[Expr; 2]>,
    ) -> Result<Expr> {
        if let Some([x_mask, h_mask]) = masks {
            x = self.masked(x, x_mask)?;
            h = h.map(|h| self.masked(h, h_mask)).transpose()?;
        }
        let mut noisy = |weight| if weights.noise == 0.0 { Ok(weight) } else { self.noise(weight, weights.noise) };
        let (bias, input, hidden) = (noisy(weights.bias)?, noisy(weights.input)?, noisy(weights.hidden)?);
        let gates = self.add_product(bias, input, x)?;
        h.map_or(Ok(gates), |h| self.add_product(gates, hidden, h))
    }

    /// The new cell and output in one pass, from the gates before their activations. With no `c`, it counts as zero.
    pub(crate) fn lstm_cell(&mut self, raw_gates: Expr, c: Option<Expr>, forget_bias: f32) -> Result<[Expr; 2]> {
        let args = [raw_gates, c.unwrap_or_default()];
        let state =
            self.node(LstmCell(forget_bias.to_bits()), &args[..1 + usize::from(c.is_some())], 0, |_, args| {
                args.get(1).map_or(Ok(()), |c| check_cell(c, &args[0]))?;
                Shape::batched(&[2 * hidden_size(&args[0])?], common_batch(args)?)
            })?;
        let shape = self.shape_ref(state)?;
        let half = shape.with_dim(0, shape.rows() / 2)?;
        Ok([self.view_within_elements(state, &half, half.rows())?, self.view_within_elements(state, &half, 0)?])
    }

    /// `x` times a mask of its shape, or of one column's.
    pub(crate) fn masked(&mut self, x: Expr, mask: Expr) -> Result<Expr> {
        let (shape, mask_shape) = (self.shape_ref(x)?, self.shape_ref(mask)?);
        let fits = shape.same_element(mask_shape) || mask_shape.is_vector() && mask_shape.rows() == shape.rows();
        ensure!(fits, "a mask of shape {mask_shape} does not fit {shape}");
        self.cmult(x, mask)
    }

    /// Views of some of the gates that belong to cell `c`.
    fn gates_for<const N: usize>(&mut self, c: Expr, gates: Expr, wanted: [usize; N]) -> Result<[Expr; N]> {
        let shape = self.shape_ref(gates)?;
        check_cell(self.shape_ref(c)?, shape)?;
        let (gate, mut views) = (Shape::batched(&[shape.rows() / GATES], shape.batch())?, [gates; N]);
        for (view, position) in views.iter_mut().zip(wanted) {
            *view = self.view_within_elements(gates, &gate, position * gate.rows())?;
        }
        Ok(views)
    }
}

fn hidden_size(gates: &Shape) -> Result<usize> {
    ensure!(gates.is_vector() && gates.rows().is_multiple_of(GATES), "{gates} is not a vector of four gates");
    Ok(gates.rows() / GATES)
}

fn check_cell(c: &Shape, gates: &Shape) -> Result<()> {
    ensure!(
        c.is_vector() && c.rows() == hidden_size(gates)?,
        "a cell of shape {c} does not fit gates of shape {gates}"
    );
    Ok(())
}

impl LstmGates {
    /// The gates before and after their activations.
    fn record(self, recorder: &Recorder) -> [[Term<'_>; GATES]; 2] {
        let raw @ [i, f, o, g] = array::from_fn(|gate| recorder.load(gate));
        [raw, [i.logistic(), (f + f32::from_bits(self.0)).logistic(), o.logistic(), g.tanh()]]
    }

    /// Each tensor in `tensors` has a port for each gate.
    fn emit(batch: &mut Batch<'_>, tensors: &[Of], accumulate: bool, record: impl FnOnce(&Recorder)) -> Result<()> {
        let hidden = batch.shape().rows() / GATES;
        batch.emit_program(tensors.len() as u32, hidden, record, |batch, port| {
            Ok(Port {
                table: batch.table_from(tensors[port / GATES], port % GATES * hidden)?,
                single: false,
                accumulate,
            })
        })
    }
}

impl Operation for LstmGates {
    fn forward(&self, batch: &mut Batch<'_>) -> Result<()> {
        Self::emit(batch, &[Of::Arg(0), Of::Output], false, |recorder| {
            let [_, gates] = self.record(recorder);
            (0..GATES).for_each(|gate| recorder.store(GATES + gate, gates[gate]));
        })
    }

    fn backward(&self, batch: &mut Batch<'_>) -> Result<()> {
        let accumulate = batch.open_gradient(0, Cover::Whole)?;
        Self::emit(batch, &[Of::Arg(0), Of::Output, Of::Gradient, Of::ArgGradient(0)], accumulate, |recorder| {
            let [raw, gates] = self.record(recorder);
            let results: [_; GATES] = array::from_fn(|gate| (gates[gate], recorder.load(2 * GATES + gate)));
            for (gate, gradient) in recorder.gradients(&results, &raw).into_iter().enumerate() {
                recorder.store(3 * GATES + gate, gradient);
                recorder.load_instead(gates[gate], GATES + gate);
            }
        })
    }
}

impl Operation for LstmCell {
    fn saved(&self, result: &Shape) -> usize {
        result.rows() / 2 * LSTM_SAVED
    }

    fn forward(&self, batch: &mut Batch<'_>) -> Result<()> {
        let command = Command::LstmCell {
            gates: batch.table(Of::Arg(0))?,
            cells: (batch.arg_count() > 1).then(|| batch.table(Of::Arg(1))).transpose()?,
            states: batch.table(Of::Output)?,
            saved: batch.table(Of::Saved(self.saved(batch.shape())))?,
            hidden: batch.shape().rows() / 2,
            forget_bias: f32::from_bits(self.0),
        };
        batch.emit(command)
    }

    fn backward(&self, batch: &mut Batch<'_>) -> Result<()> {
        let command = Command::LstmCellBackward {
            saved: batch.table(Of::Saved(self.saved(batch.shape())))?,
            gradients: batch.table(Of::Gradient)?,
            to_gates: batch.target_or_sink(0, Cover::WholeAmongOthers)?,
            cells: match batch.arg_count() {
                1 => None,
                _ => Some([batch.table(Of::Arg(1))?, batch.target_or_sink(1, Cover::Part)?.table]),
            },
            hidden: batch.shape().rows() / 2,
        };
        batch.emit(command)
    }
}
