//! Compares a backward pass with finite differences.

use std::ops::Range;

use super::Model;
use crate::error::Result;
use crate::exec::Graph;
use crate::fallible::TryGrow;
use crate::graph::Expr;
use crate::locks::lock;
use crate::weights::Parameter;

/// How far each weight moves to either side. Smaller steps drown in the rounding of 32-bit floats.
const STEP: f32 = 5e-3;
/// The step of a second try. Where the loss curves sharply, the first misses a gradient that is right.
const FINE_STEP: f32 = 1e-3;
/// The largest error that passes, whether absolute or relative.
const TOLERANCE: f32 = 0.01;

/// The outcome of `Model::check_gradient`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct GradientReport {
    /// The number of weights compared.
    pub checked: usize,
    /// The number that differ by more than 0.01 and by more than 1%.
    pub wrong: usize,
    /// The position in the model of the parameter with the largest error.
    pub worst_parameter: usize,
    /// The position in that parameter of the weight with the largest error.
    pub worst_index: usize,
    /// That weight's gradient from the backward pass.
    pub computed: f32,
    /// Its gradient from finite differences.
    pub estimated: f32,
}

fn error_between(computed: f32, estimated: f32) -> f32 {
    let error = (computed - estimated).abs() / computed.abs().max(estimated.abs()).max(1.0);
    if error.is_nan() { f32::INFINITY } else { error }
}

impl GradientReport {
    fn error(&self) -> f32 {
        error_between(self.computed, self.estimated)
    }

    fn record(&mut self, worst_parameter: usize, worst_index: usize, computed: f32, estimated: f32) {
        let latest = Self { worst_parameter, worst_index, computed, estimated, ..*self };
        if latest.error() > self.error() {
            *self = latest;
        }
        self.checked += 1;
        self.wrong += usize::from(latest.error() > TOLERANCE);
    }
}

impl Model {
    /// Compares the gradient of `loss` with central differences, for every parameter and each table row in use.
    /// Random nodes keep one draw throughout. The weights end as they were, and the gradients hold that of `loss`.
    pub fn check_gradient(&self, graph: &mut Graph, loss: Expr) -> Result<GradientReport> {
        let parameters = self.parameters()?;
        let mut probe = Probe { stream: graph.stream, graph, loss };
        probe.graph.forward(loss)?;
        parameters.iter().try_for_each(Parameter::clear_gradient)?;
        probe.graph.backward(loss)?;

        let mut report = GradientReport::default();
        for (position, parameter) in parameters.iter().enumerate() {
            let gradient = parameter.gradient()?;
            for index in parts_in_use(parameter)?.into_iter().flatten() {
                let mut estimated = probe.slope(parameter, index, STEP)?;
                if error_between(gradient[index], estimated) > TOLERANCE {
                    estimated = probe.slope(parameter, index, FINE_STEP)?;
                }
                report.record(position, index, gradient[index], estimated);
            }
        }
        // The graph's values must be those of the true weights again.
        probe.total_loss().map(|_| report)
    }
}

fn parts_in_use(parameter: &Parameter) -> Result<Vec<Range<usize>>> {
    let (touched, mut parts) = (lock(&parameter.0.touched), Vec::new());
    match parameter.row_shape().map(|row| row.size()) {
        Some(len) if !touched.is_whole => parts.try_extend(touched.rows().map(|row| row * len..(row + 1) * len))?,
        _ => parts.try_push(0..parameter.shape().size())?,
    }
    Ok(parts)
}

/// Evaluates a loss again and again with the same random numbers.
struct Probe<'a> {
    graph: &'a mut Graph,
    loss: Expr,
    stream: u64,
}

impl Probe<'_> {
    fn total_loss(&mut self) -> Result<f64> {
        self.graph.stream = self.stream;
        self.graph.invalidate();
        Ok(self.graph.value(self.loss)?.iter().copied().map(f64::from).sum())
    }

    fn slope(&mut self, parameter: &Parameter, index: usize, step: f32) -> Result<f32> {
        let mut weight = [0.0];
        parameter.read_values(index, &mut weight)?;
        // A large weight needs a step that it can feel.
        let step = step.max(weight[0].abs() * 1e-4);
        let [low, high] = [weight[0] - step, weight[0] + step];
        let rise = self.loss_at(parameter, index, high).and_then(|top| Ok(top - self.loss_at(parameter, index, low)?));
        self.write(parameter, index, weight[0])?;
        Ok((rise? / f64::from(high - low)) as f32)
    }

    fn loss_at(&mut self, parameter: &Parameter, index: usize, weight: f32) -> Result<f64> {
        self.write(parameter, index, weight)?;
        self.total_loss()
    }

    fn write(&mut self, parameter: &Parameter, index: usize, weight: f32) -> Result<()> {
        // Otherwise the whole parameter would be copied for the graph to keep.
        self.graph.invalidate();
        parameter.write_values(index, &[weight])
    }
}
