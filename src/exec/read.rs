//! Reading values and gradients.

use ndarray::{ArrayD, IxDyn, ShapeBuilder};

use super::Graph;
use super::engine::Engine;
use crate::backend::{Addr, Block};
use crate::error::{Error, ErrorKind, Result, ensure};
use crate::fallible::TryGrow;
use crate::graph::{Expr, NodeId, Role};
use crate::ops::{Builder, Place};

impl Graph {
    /// The value of an expression, evaluated if need be. The array's last axis is the batch.
    pub fn value(&mut self, expr: Expr) -> Result<ArrayD<f32>> {
        self.array(expr, Self::read_value)
    }

    /// The gradient, with respect to an expression, of the last backward pass's loss. The last axis is the batch.
    pub fn gradient(&mut self, expr: Expr) -> Result<ArrayD<f32>> {
        self.array(expr, Self::read_gradient)
    }

    /// The value of an expression that holds just one.
    pub fn scalar(&mut self, expr: Expr) -> Result<f32> {
        let mut value = [0.0];
        self.read_value(expr, &mut value).map(|()| value[0])
    }

    /// Copies the value of an expression, evaluated if need be: column-major, the batch last.
    pub fn read_value(&mut self, expr: Expr, to: &mut [f32]) -> Result<()> {
        self.run("value", expr, |engine, graph, node, _| {
            check_room(graph, node, to)?;
            engine.evaluate(graph, node)?;
            engine.download(graph, node, engine.value_place(graph, node), to)
        })
    }

    /// Copies the gradient of any expression. The first call after a backward pass repeats it node by node.
    pub fn read_gradient(&mut self, expr: Expr, to: &mut [f32]) -> Result<()> {
        self.run("gradient", expr, |engine, graph, node, _| {
            check_room(graph, node, to)?;
            engine.keep_gradient(graph, node)?;
            if engine.has_gradient(node) {
                return engine.download(graph, node, engine.gradients.place(graph, node), to);
            }
            to.fill(0.0);
            Ok(())
        })
    }

    /// A host pointer to the dense value of an expression, evaluated if need be. It stays until the node is dropped.
    pub(crate) fn value_pointer(&mut self, expr: Expr) -> Result<*mut f32> {
        self.run("value", expr, |engine, graph, node, _| {
            engine.evaluate(graph, node)?;
            if engine.device.is_gpu() {
                return engine.mirror(graph, node);
            }
            engine.dense_value(graph, node).map(|at| engine.device.0.host_pointer(at).unwrap_or_default())
        })
    }

    fn array(&mut self, expr: Expr, read: fn(&mut Self, Expr, &mut [f32]) -> Result<()>) -> Result<ArrayD<f32>> {
        let (shape, mut values) = (self.shape(expr)?, Vec::new());
        values.try_resize(shape.size(), 0.0)?;
        read(self, expr, &mut values)?;
        let dims: Vec<_> = shape.dims().chain([shape.batch()]).collect();
        ArrayD::from_shape_vec(IxDyn(&dims).f(), values).map_err(|cause| Error::new(ErrorKind::Internal, cause))
    }
}

fn check_room(graph: &Builder, node: NodeId, to: &[f32]) -> Result<()> {
    let size = graph.shape_of(node).size();
    ensure!(to.len() == size, "it holds {size} values, not {}", to.len());
    Ok(())
}

impl Engine {
    pub(super) fn value_place(&self, graph: &Builder, node: NodeId) -> Place {
        Place::of_value(&graph.nodes[node], &self.values)
    }

    pub(super) fn download(&self, graph: &Builder, node: NodeId, from: Place, to: &mut [f32]) -> Result<()> {
        let len = graph.shape_of(node).element_size();
        for (element, to) in to.chunks_mut(if from.stride == len { to.len() } else { len }).enumerate() {
            // SAFETY: `to` has the node's size, and `from` is where the node's value or gradient lies.
            unsafe { self.device.0.download(from.element(element), to)? };
        }
        Ok(())
    }

    /// A copy of the value on the host, made once in each pass.
    fn mirror(&mut self, graph: &Builder, node: NodeId) -> Result<*mut f32> {
        self.mirrors.try_reserve(1).map_err(|_| Error::OUT_OF_MEMORY)?;
        let (mut values, mut pass) = self.mirrors.remove(&node).unwrap_or_default();
        let mut outcome = Ok(());
        if pass != Some(graph.stream) {
            values.try_resize(graph.shape_of(node).size(), 0.0)?;
            outcome = self.download(graph, node, self.value_place(graph, node), &mut values);
            pass = outcome.is_ok().then_some(graph.stream);
        }
        let pointer = values.as_mut_ptr();
        self.mirrors.insert(node, (values, pass));
        outcome.map(|()| pointer)
    }

    /// The value where it lies, unless it has gaps or is a parameter's memory, which an update would change.
    fn dense_value(&mut self, graph: &Builder, node: NodeId) -> Result<Addr> {
        let (place, shape) = (self.value_place(graph, node), graph.shape_of(node));
        let (len, is_parameter) = (shape.element_size(), graph.nodes[graph.nodes[node].base].role == Role::Alias);
        if !is_parameter && (shape.batch() == 1 || place.stride == len) {
            return Ok(place.at);
        }
        if !self.copies.contains_key(&node) {
            self.copies.try_reserve(1).map_err(|_| Error::OUT_OF_MEMORY)?;
            self.copies.insert(node, (self.arena.allocate(shape.size())?, None));
            self.protect_memory_of(node);
        }
        let (copy, pass) = self.copies[&node];
        if pass != Some(graph.stream) {
            self.list.clear();
            let command =
                self.list.copy_one(place.at, copy, false, Block::runs(len, shape.batch(), place.stride, len))?;
            self.list.push(command)?;
            self.execute(|list| &list.commands, &[])?;
            self.copies.insert(node, (copy, Some(graph.stream)));
        }
        Ok(copy)
    }
}
