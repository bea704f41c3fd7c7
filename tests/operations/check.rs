//! Checks a row of the table: its values against float64, and its gradients against finite differences.

use dynet_rs::{Device, Expr, Graph, Init, Model, Parameter, Result, Shape};

use crate::common::{Random, assert_within, gradient, shape, values};
use crate::reference::{Tensor, flat, tensor};

/// The most values of an input whose derivatives are checked.
const MAX_PROBES: usize = 12;

type Build = Box<dyn Fn(&mut Graph, &[Expr]) -> Result<Expr>>;
type Reference = Box<dyn Fn(&[Tensor]) -> Tensor>;

pub struct Row {
    /// The export, without its `dy_`. Several are separated by spaces.
    pub name: &'static str,
    inputs: Vec<Shape>,
    result: Shape,
    build: Build,
    reference: Reference,
    /// The function whose derivatives are the gradients, where that is not `reference`.
    surrogate: Option<Reference>,
    range: Option<(f32, f32)>,
}

/// `shapes` is such as `3,4X2 3 -> 3,4X2`.
pub fn row(
    name: &'static str,
    shapes: &str,
    build: impl Fn(&mut Graph, &[Expr]) -> Result<Expr> + 'static,
    reference: impl Fn(&[Tensor]) -> Tensor + 'static,
) -> Row {
    let (inputs, result) = shapes.split_once("->").unwrap();
    let (inputs, result) = (inputs.split_whitespace().map(shape).collect(), shape(result.trim()));
    Row { name, inputs, result, build: Box::new(build), reference: Box::new(reference), surrogate: None, range: None }
}

/// How an input reaches the operation. Each form takes other paths through the planner and the backward pass.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Form {
    Parameter,
    Computed,
    /// A view with gaps between its batch elements.
    Gapped,
    /// Computed, with the operation applied to it twice.
    Shared,
    /// Only the last input needs a gradient.
    Constant,
}

const FORMS: [Form; 6] = [Form::Parameter, Form::Computed, Form::Computed, Form::Gapped, Form::Shared, Form::Constant];

/// One use of the operation, with what float64 says of it.
struct Sample {
    form: Form,
    inputs: Vec<Vec<f32>>,
    weights: Vec<f32>,
    expected: Vec<f64>,
    /// For each input, some positions and the weighted result's derivatives there.
    derivatives: Vec<Vec<(usize, f64)>>,
}

impl Row {
    /// Draws inputs from this range. By default they are 0.1 to 1.5 away from zero, on either side.
    pub fn within(self, low: f32, high: f32) -> Self {
        Self { range: Some((low, high)), ..self }
    }

    /// For an operation whose gradient is by design that of another function.
    pub fn with_gradient_of(self, surrogate: impl Fn(&[Tensor]) -> Tensor + 'static) -> Self {
        Self { surrogate: Some(Box::new(surrogate)), ..self }
    }

    pub fn check(&self) {
        let mut random = Random(self.result.size() as u64);
        let samples = FORMS.map(|form| self.sample(form, &mut random));
        for device in crate::common::devices() {
            for is_planning in [true, false] {
                self.check_on(device, is_planning, &samples);
            }
        }
    }

    fn sample(&self, form: Form, random: &mut Random) -> Sample {
        let mut draw = || match self.range {
            Some((low, high)) => random.between(low, high),
            None => random.between(0.1, 1.5) * random.pick(&[-1.0, 1.0]),
        };
        let inputs: Vec<Vec<f32>> =
            self.inputs.iter().map(|shape| (0..shape.size()).map(|_| draw()).collect()).collect();
        let weights = random.values(self.result.size());
        let evaluate = |function: &Reference, nudged: (usize, usize), by: f64| {
            let value = |input: usize, position: usize| {
                f64::from(inputs[input][position]) + if (input, position) == nudged { by } else { 0.0 }
            };
            let tensors: Vec<_> = (0..inputs.len())
                .map(|i| tensor(self.inputs[i], (0..inputs[i].len()).map(|p| value(i, p)).collect()))
                .collect();
            flat(&function(&tensors))
        };
        let derivative = |at| {
            let [up, down] =
                [1e-6, -1e-6].map(|by| evaluate(self.surrogate.as_ref().unwrap_or(&self.reference), at, by));
            (0..weights.len()).map(|i| f64::from(weights[i]) * (up[i] - down[i]) / 2e-6).sum()
        };
        let mut probes = |input: usize| -> Vec<_> {
            let size = inputs[input].len();
            let position = |probe| {
                if size <= MAX_PROBES {
                    probe
                } else if probe == 0 {
                    size - 1
                } else {
                    random.below(size)
                }
            };
            (0..size.min(MAX_PROBES)).map(position).map(|position| (position, derivative((input, position)))).collect()
        };
        let derivatives = (0..inputs.len()).map(&mut probes).collect();
        Sample { form, expected: evaluate(&self.reference, (0, 0), 0.0), derivatives, inputs, weights }
    }

    fn check_on(&self, device: Device, is_planning: bool, samples: &[Sample]) {
        let (model, graph) = (Model::on(device), &mut soiled_graph(device));
        graph.set_planning(is_planning);
        let what = |sample: &Sample| {
            format!("{}{:?} as {:?} on {device}, planning {is_planning}", self.name, self.inputs, sample.form)
        };
        let (mut terms, mut uses) = (Vec::new(), Vec::new());
        for sample in samples {
            let last = self.inputs.len().saturating_sub(1);
            let feed =
                |i: usize| feed(graph, &model, self.inputs[i], &sample.inputs[i], sample.form, i == last).unwrap();
            let (parameters, args): (Vec<_>, Vec<_>) = (0..self.inputs.len()).map(feed).unzip();
            let repeats = if sample.form == Form::Shared { 2 } else { 1 };
            let mut result = Expr::default();
            for _ in 0..repeats {
                result = (self.build)(graph, &args).unwrap_or_else(|error| panic!("{}: {error}", what(sample)));
                assert_eq!(graph.shape(result).unwrap(), self.result, "{}", what(sample));
                let weights: Vec<_> = sample.weights.iter().map(|weight| weight / repeats as f32).collect();
                let weights = graph.input(self.result, &weights).unwrap();
                terms.push(graph.dot_product(result, weights).unwrap());
            }
            uses.push((result, parameters, args));
        }
        let loss = graph.sum(&terms).unwrap();
        graph.backward(loss).unwrap();

        for (sample, (result, parameters, args)) in samples.iter().zip(uses) {
            assert_within(&what(sample), &values(graph, result), &sample.expected, 2e-5, 1.0);
            for ((parameter, arg), derivatives) in parameters.iter().zip(args).zip(&sample.derivatives) {
                let expected: Vec<_> = derivatives.iter().map(|probe| probe.1).collect();
                for found in
                    parameter.iter().map(|parameter| parameter.gradient().unwrap()).chain([gradient(graph, arg)])
                {
                    let found: Vec<_> = derivatives.iter().map(|probe| found[probe.0]).collect();
                    assert_within(&format!("gradient of {}", what(sample)), &found, &expected, 1e-4, 1.0);
                }
            }
        }
    }
}

/// A graph whose memory for values and gradients is full of NaNs, so that reading what was never written shows.
fn soiled_graph(device: Device) -> Graph {
    let (mut graph, model) = (Graph::on(device), Model::on(device));
    let nans = graph.parameter(&model.add_parameter("", shape("65536"), Init::Constant(f32::NAN)).unwrap()).unwrap();
    let squares = graph.square(nans).unwrap();
    graph.backward_from(squares, &vec![f32::NAN; 65536]).unwrap();
    graph.clear();
    graph
}

fn feed(
    graph: &mut Graph,
    model: &Model,
    shape: Shape,
    values: &[f32],
    form: Form,
    is_last: bool,
) -> Result<(Option<Parameter>, Expr)> {
    if form == Form::Constant && !is_last {
        return Ok((None, graph.input(shape, values)?));
    }
    let parameter = model.add_parameter("", Shape::new(&[shape.size()])?, Init::Values(values))?;
    let mut x = graph.parameter(&parameter)?;
    if form == Form::Gapped {
        x = graph.reshape(x, Shape::batched(&[shape.element_size()], shape.batch())?)?;
        let gap = graph.constant(Shape::new(&[3])?, f32::NAN)?;
        x = graph.concatenate(&[gap, x, gap], 0)?;
        x = graph.pick_range(x, 3, 3 + shape.element_size(), 0)?;
    }
    x = graph.reshape(x, shape)?;
    Ok((Some(parameter), if matches!(form, Form::Computed | Form::Shared) { graph.scale(x, 1.0)? } else { x }))
}
