//! Runs a list of commands with the user's nodes in between.

use std::borrow::Cow;
use std::panic::{self, AssertUnwindSafe};
use std::slice;

use super::engine::Engine;
use crate::backend::Pause;
use crate::error::{Error, ErrorKind, Result, panic_message};
use crate::fallible::TryGrow;
use crate::graph::NodeId;
use crate::locks::lock;
use crate::ops::{Builder, Place, Tensor};
use crate::weights::HeldStores;

impl Engine {
    /// Runs `list.commands`. The caller holds the read lock of every parameter in the graph.
    #[inline]
    pub(super) fn execute_pass(&mut self, graph: &Builder, host: &[f32]) -> Result<()> {
        let mut done = 0;
        if !self.list.pauses.is_empty() {
            let _held = HeldStores::declare(graph.slots.iter().map(|parameter| &*parameter.0.store))?;
            for index in 0..self.list.pauses.len() {
                let pause = self.list.pauses[index];
                self.execute(|list| &list.commands[done..pause.position], host)?;
                self.call(graph, pause)?;
                done = pause.position;
            }
        }
        self.execute(|list| &list.commands[done..], host)
    }

    fn call(&self, graph: &Builder, Pause { node, arg, .. }: Pause) -> Result<()> {
        let (ids, mut values, mut args) = (graph.nodes.args_of(node), Vec::new(), Vec::new());
        let value = |id| self.on_host(graph, id, self.value_place(graph, id));
        ids.iter().try_for_each(|&id| values.try_push(value(id)?))?;
        args.try_extend(ids.iter().zip(&values).map(|(&id, values)| Tensor { shape: *graph.shape_of(id), values }))?;
        let mut user = lock(&graph.customs[graph.nodes[node].data].1);
        let outcome = match arg {
            None => self.change_on_host(graph, node, self.value_place(graph, node), |result| {
                result.fill(0.0);
                panic::catch_unwind(AssertUnwindSafe(|| user.forward(&args, result)))
            }),
            Some(arg) => {
                let (values, gradient) = (value(node)?, self.on_host(graph, node, self.gradients.place(graph, node))?);
                let result = Tensor { shape: *graph.shape_of(node), values: &values };
                self.change_on_host(graph, ids[arg], self.gradients.place(graph, ids[arg]), |to| {
                    panic::catch_unwind(AssertUnwindSafe(|| user.backward(&args, result, &gradient, arg, to)))
                })
            }
        };
        let error = match outcome? {
            Ok(Ok(())) => return Ok(()),
            Ok(Err(cause)) => Error::new(ErrorKind::Callback, cause),
            Err(payload) => Error::new(ErrorKind::Callback, format_args!("it panicked: {}", panic_message(&*payload))),
        };
        let name = format!("{} of {}", if arg.is_some() { "backward" } else { "forward" }, user.name());
        let args: Vec<_> = ids.iter().filter_map(|&id| graph.expr_at(id as usize)).collect();
        Err(graph.blame(&name, &args, error).settle())
    }

    /// The host's pointer to a tensor of `node`'s shape, unless it has gaps or lies on another device.
    fn dense_pointer(&self, graph: &Builder, node: NodeId, place: Place) -> Option<*mut f32> {
        let shape = graph.shape_of(node);
        self.device.0.host_pointer(place.at).filter(|_| shape.batch() == 1 || place.stride == shape.element_size())
    }

    pub(super) fn on_host(&self, graph: &Builder, node: NodeId, place: Place) -> Result<Cow<'_, [f32]>> {
        let (size, mut copy) = (graph.shape_of(node).size(), Vec::new());
        if let Some(pointer) = self.dense_pointer(graph, node, place) {
            // SAFETY: the tensor lies there, no command runs while the engine is borrowed, and parameters are locked.
            return Ok(Cow::Borrowed(unsafe { slice::from_raw_parts(pointer, size) }));
        }
        copy.try_resize(size, 0.0)?;
        self.download(graph, node, place, &mut copy).map(|()| Cow::Owned(copy))
    }

    /// Lets `change` write a custom node's value, or the gradient of one of its arguments.
    fn change_on_host<R>(
        &self,
        graph: &Builder,
        node: NodeId,
        place: Place,
        change: impl FnOnce(&mut [f32]) -> R,
    ) -> Result<R> {
        let shape = graph.shape_of(node);
        if let Some(pointer) = self.dense_pointer(graph, node, place) {
            // SAFETY: the tensor lies there, and overlaps nothing that the node reads: its value has memory of its
            // own, and a gradient is shared only with that of a sum which is its node's one user.
            return Ok(change(unsafe { slice::from_raw_parts_mut(pointer, shape.size()) }));
        }
        let mut copy = self.on_host(graph, node, place)?.into_owned();
        let outcome = change(&mut copy);
        for (element, values) in copy.chunks(shape.element_size()).enumerate() {
            // SAFETY: each batch element goes back to where it came from.
            unsafe { self.device.0.upload(values, place.element(element))? };
        }
        Ok(outcome)
    }
}
