//! Collections of parameters, named as DyNet names them.

use std::collections::HashMap;
use std::iter;
use std::sync::{Arc, Mutex};

use super::Init;
use crate::backend::Device;
use crate::error::{Error, ErrorKind, Result, ensure};
use crate::fallible::TryGrow;
use crate::graph::{Expr, Shape};
use crate::locks::lock;
use crate::ops::Builder;
use crate::weights::{DecayRate, Parameter, Store};

/// A collection of parameters, or a sub-collection of one. Clones share it.
#[derive(Clone)]
pub struct Model(Arc<Collection>);

struct Collection {
    store: Arc<Store>,
    name: String,
    parent: Option<Model>,
    decay_rate: Arc<DecayRate>,
    contents: Mutex<Contents>,
}

#[derive(Default)]
struct Contents {
    /// Its own and those of its sub-collections, in order of creation.
    parameters: Vec<Parameter>,
    parameter_names: Names,
    collection_names: Names,
}

/// How often each name has been used.
#[derive(Default)]
struct Names(HashMap<String, usize>);

impl Names {
    /// What the next use of `name` is called.
    fn next(&self, name: &str) -> Result<String> {
        ensure!(!name.contains(['/', '_', '\0']), "the name {name:?} holds a '/', a '_' or a NUL");
        Ok(match self.0.get(name).copied().unwrap_or(0) {
            0 if !name.is_empty() => name.to_owned(),
            uses => format!("{name}_{uses}"),
        })
    }

    fn count(&mut self, name: &str) {
        *self.0.entry(name.to_owned()).or_default() += 1;
    }
}

impl Model {
    /// An empty model on the default device.
    pub fn new() -> Result<Self> {
        Device::by_default().map(Self::on)
    }

    /// An empty model on a device.
    pub fn on(device: Device) -> Self {
        Self::collection(Arc::new(Store::new(device)), "/".to_owned(), None)
    }

    fn collection(store: Arc<Store>, name: String, parent: Option<Self>) -> Self {
        let decay_rate = DecayRate::new(parent.as_ref().map(|parent| parent.0.decay_rate.clone()));
        Self(Arc::new(Collection { store, name, parent, decay_rate, contents: Mutex::default() }))
    }

    /// Where its parameters live.
    pub fn device(&self) -> Device {
        self.0.store.device
    }

    /// The full name: `/` for a whole model, and such as `/encoder/` for a sub-collection.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// Adds a sub-collection. Its parameters belong to this collection too. A repeated or empty name gets a number.
    pub fn add_subcollection(&self, name: &str) -> Result<Self> {
        let names = &mut lock(&self.0.contents).collection_names;
        let full_name =
            format!("{}{}/", self.0.name, names.next(name).map_err(|error| error.during("add_subcollection"))?);
        names.count(name);
        Ok(Self::collection(self.0.store.clone(), full_name, Some(self.clone())))
    }

    /// Adds a parameter. A repeated or empty name gets a number.
    pub fn add_parameter(&self, name: &str, shape: Shape, init: Init<'_>) -> Result<Parameter> {
        self.add(name, shape, None, init).map_err(|error| error.during(format_args!("add_parameter({shape})")))
    }

    /// Adds a lookup table of `rows` tensors of `shape`.
    pub fn add_lookup_table(&self, name: &str, rows: usize, shape: Shape, init: Init<'_>) -> Result<Parameter> {
        self.add(name, shape, Some(rows), init)
            .map_err(|error| error.during(format_args!("add_lookup_table({rows}, {shape})")))
    }

    /// Its parameters and tables and those of its sub-collections, in order of creation.
    pub fn parameters(&self) -> Result<Vec<Parameter>> {
        self.parameters_from(0)
    }

    pub(crate) fn parameters_from(&self, start: usize) -> Result<Vec<Parameter>> {
        let mut parameters = Vec::new();
        parameters.try_extend(lock(&self.0.contents).parameters.iter().skip(start).cloned())?;
        Ok(parameters)
    }

    /// How many `parameters` there are.
    pub fn parameter_count(&self) -> usize {
        lock(&self.0.contents).parameters.len()
    }

    /// One of `parameters`, by position.
    pub fn parameter_at(&self, position: usize) -> Option<Parameter> {
        lock(&self.0.contents).parameters.get(position).cloned()
    }

    /// Adds each of `parameters` to a graph. Without `learns`, they get no gradient.
    pub fn load(&self, graph: &mut Builder, learns: bool, weights: &mut [Expr]) -> Result<()> {
        let parameters = &lock(&self.0.contents).parameters;
        ensure!(
            weights.len() == parameters.len(),
            "{} has {} parameters, not {}",
            self.0.name,
            parameters.len(),
            weights.len()
        );
        for (weight, parameter) in iter::zip(weights, parameters) {
            *weight = if learns { graph.parameter(parameter)? } else { graph.const_parameter(parameter)? };
        }
        Ok(())
    }

    /// The share of each trainable value that an update takes away.
    pub fn weight_decay(&self) -> f32 {
        self.0.decay_rate.get()
    }

    /// Sets the weight decay, at least 0 and below 1, here and in the sub-collections that have none of their own.
    /// With `None`, as at first, a sub-collection follows its parent and a whole model has no decay.
    pub fn set_weight_decay(&self, rate: Option<f32>) -> Result<()> {
        self.0.decay_rate.set(rate).map_err(|error| error.during("set_weight_decay"))
    }

    /// The norm of all the gradients together, those of frozen parameters included.
    pub fn gradient_norm(&self) -> Result<f64> {
        let (parameters, _locks) = (self.parameters()?, (self.store().read(), self.store().lock_gradients()));
        parameters.iter().try_fold(0.0, |sum, next| Ok(sum + next.locked_squared_gradient_norm()?)).map(f64::sqrt)
    }

    /// Sets all the gradients to zero. Of a table, only the rows that were looked up are visited.
    pub fn clear_gradients(&self) -> Result<()> {
        let (parameters, _locks) = (self.parameters()?, (self.store().read(), self.store().lock_gradients()));
        parameters.iter().try_for_each(Parameter::clear_touched_gradient)
    }

    /// Scales the trainable values so that their norm, all together, is `radius`. If all are 0 they stay so.
    pub fn project_weights(&self, radius: f32) -> Result<()> {
        self.project(radius).map_err(|error| error.during("project_weights"))
    }

    fn project(&self, radius: f32) -> Result<()> {
        ensure!(radius.is_finite() && radius >= 0.0, "the radius must be finite and at least 0, not {radius}");
        let (mut parameters, _values) = (self.parameters()?, self.store().write()?);
        parameters.retain(Parameter::is_trainable);
        let norm = parameters.iter().map(Parameter::locked_squared_norm).sum::<Result<f64>>()?.sqrt();
        if !norm.is_finite() {
            return Err(Error::new(ErrorKind::NotFinite, format_args!("the norm of the weights is {norm}")));
        }
        let factor = if norm > 0.0 { (f64::from(radius) / norm) as f32 } else { 1.0 };
        parameters.iter().try_for_each(Parameter::begin_change)?;
        parameters.iter().try_for_each(|parameter| parameter.scale_locked(factor))
    }

    pub(crate) fn store(&self) -> &Store {
        &self.0.store
    }

    fn add(&self, name: &str, shape: Shape, rows: Option<usize>, init: Init<'_>) -> Result<Parameter> {
        self.add_filled(name, None, shape, rows, |parameter| init.prepare_for(parameter)?.write(parameter))
    }

    /// `full_name` takes the place of the one that `name` leads to, which counts as used all the same.
    pub(super) fn add_filled(
        &self,
        name: &str,
        full_name: Option<&str>,
        shape: Shape,
        rows: Option<usize>,
        fill: impl FnOnce(&Parameter) -> Result<()>,
    ) -> Result<Parameter> {
        // Every caller locks from the leaf toward the root.
        let lineage = iter::successors(Some(self), |model| model.0.parent.as_ref());
        let mut owners: Vec<_> = lineage.map(|model| lock(&model.0.contents)).collect();
        owners.iter_mut().try_for_each(|contents| contents.parameters.try_reserve(1))?;
        let own_name = owners[0].parameter_names.next(name)?;
        let full_name = full_name.map_or_else(|| format!("{}{own_name}", self.0.name), str::to_owned);
        let parameter = Parameter::new(&self.0.store, &self.0.decay_rate, full_name, shape, rows)?;
        fill(&parameter)?;
        owners[0].parameter_names.count(name);
        owners.iter_mut().for_each(|contents| contents.parameters.push(parameter.clone()));
        Ok(parameter)
    }
}
