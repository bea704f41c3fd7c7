//! Nodes whose passes are the caller's functions.

use std::ffi::{CStr, c_char, c_void};
use std::ptr;

use super::arguments::{dy_shape, list, required, text, to_shape};
use super::graph::{add_node, dy_graph};
use super::turns::call_back;
use crate::error::{Result, ensure};
use crate::exec::Graph;
use crate::fallible::TryGrow;
use crate::graph::{Expr, Shape};
use crate::ops::{CustomNode, CustomResult, Tensor};

/// A dense tensor that a custom node reads. It is valid until the callback returns.
#[repr(C)]
pub struct dy_tensor {
    pub shape: dy_shape,
    pub values: *const f32,
}

/// An operation written by the caller. `forward` and `backward` run on the thread that evaluates the graph. Each
/// returns null, or a message that is copied at once into a `DY_CALLBACK` error. No callback may throw or jump out.
/// They may read parameters and run other graphs. Calls on their own graph are refused, and so are calls that would
/// change the values of a model that it uses.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct dy_custom_node {
    /// What errors call the node. It is copied, and may be null.
    pub name: *const c_char,
    /// Passed to each callback.
    pub data: *mut c_void,
    /// The size in bytes of `aux`: memory for this node alone, aligned to 64 bytes, that holds zeros at first and
    /// keeps its address and contents between callbacks. With a size of 0, `aux` is null.
    pub aux_size: usize,
    /// Writes the result, which holds zeros at first.
    pub forward: Option<
        unsafe extern "C" fn(
            data: *mut c_void,
            aux: *mut c_void,
            args: *const dy_tensor,
            count: usize,
            result: *mut f32,
        ) -> *const c_char,
    >,
    /// Adds to `to` the gradient of `args[arg]`, given the result's `gradient`. It runs for each argument that needs
    /// a gradient, and may run again after the same `forward`. If it is null, a backward pass that needs it fails.
    pub backward: Option<
        unsafe extern "C" fn(
            data: *mut c_void,
            aux: *mut c_void,
            args: *const dy_tensor,
            count: usize,
            result: *const dy_tensor,
            gradient: *const f32,
            arg: usize,
            to: *mut f32,
        ) -> *const c_char,
    >,
    /// Called once, while `aux` still lives: when the node is reverted, cleared or freed, or at once if it is refused.
    /// It may be null.
    pub destroy: Option<unsafe extern "C" fn(data: *mut c_void)>,
}

#[derive(Clone, Copy)]
#[repr(C, align(64))]
struct CacheLine([u8; 64]);

/// Owns the caller's data.
struct Callbacks {
    node: dy_custom_node,
    name: String,
    aux: Vec<CacheLine>,
}

// SAFETY: the caller decides which threads use a graph, and the header says that callbacks run on those.
unsafe impl Send for Callbacks {}

impl Drop for Callbacks {
    fn drop(&mut self) {
        // SAFETY: the caller gave this function for this data.
        self.node.destroy.into_iter().for_each(|destroy| unsafe { destroy(self.node.data) });
    }
}

impl From<Tensor<'_>> for dy_tensor {
    fn from(tensor: Tensor<'_>) -> Self {
        Self { shape: tensor.shape.into(), values: tensor.values.as_ptr() }
    }
}

impl Callbacks {
    /// Makes a call with `data`, `aux` and the arguments, and turns its message into an error.
    fn call(
        &mut self,
        args: &[Tensor<'_>],
        callback: impl FnOnce(*mut c_void, *mut c_void, *const dy_tensor) -> *const c_char,
    ) -> CustomResult {
        let mut tensors = Vec::new();
        tensors.try_extend(args.iter().map(|&arg| dy_tensor::from(arg)))?;
        let aux = if self.aux.is_empty() { ptr::null_mut() } else { self.aux.as_mut_ptr().cast() };
        let message = call_back(|| callback(self.node.data, aux, tensors.as_ptr()));
        // SAFETY: a callback returns null or a C string.
        if message.is_null() { Ok(()) } else { Err(unsafe { CStr::from_ptr(message) }.to_string_lossy().into()) }
    }
}

impl CustomNode for Callbacks {
    fn name(&self) -> &str {
        if self.name.is_empty() { "custom" } else { &self.name }
    }

    fn forward(&mut self, args: &[Tensor<'_>], result: &mut [f32]) -> CustomResult {
        let forward = self.node.forward.ok_or("it has no forward function")?;
        // SAFETY: the pointers are what the header promises.
        self.call(args, |data, aux, tensors| unsafe { forward(data, aux, tensors, args.len(), result.as_mut_ptr()) })
    }

    fn backward(
        &mut self,
        args: &[Tensor<'_>],
        result: Tensor<'_>,
        gradient: &[f32],
        arg: usize,
        to: &mut [f32],
    ) -> CustomResult {
        let backward = self.node.backward.ok_or("it has no backward function")?;
        // SAFETY: the pointers are what the header promises.
        self.call(args, |data, aux, tensors| unsafe {
            backward(data, aux, tensors, args.len(), &result.into(), gradient.as_ptr(), arg, to.as_mut_ptr())
        })
    }
}

/// Takes the caller's data before anything can fail, so that every failure destroys it.
unsafe fn adopt(node: *const dy_custom_node) -> Result<Callbacks> {
    required(node).map(|&node| Callbacks { node, name: String::new(), aux: Vec::new() })
}

unsafe fn add(graph: &mut Graph, mut callbacks: Callbacks, args: &[Expr], shape: Shape) -> Result<Expr> {
    ensure!(callbacks.node.forward.is_some(), "a custom node needs a forward function");
    callbacks.name = text(callbacks.node.name)?.to_owned();
    graph.check_limit(callbacks.node.aux_size)?;
    callbacks.aux.try_resize(callbacks.node.aux_size.div_ceil(size_of::<CacheLine>()), CacheLine([0; _]))?;
    graph.custom(callbacks, args, shape)
}

/// A node of `shape` that the callbacks compute from `args`. `*node` is copied.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_custom(
    graph: *mut dy_graph,
    node: *const dy_custom_node,
    args: *const Expr,
    count: usize,
    shape: *const dy_shape,
) -> Expr {
    add_node(graph, {
        let callbacks = adopt(node);
        |g| add(g, callbacks?, list(args, count)?, to_shape(shape)?)
    })
}
