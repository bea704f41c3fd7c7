//! Graph handles. Their memory is pooled and never freed, so a call on a freed graph is an error and not a crash.

use std::cell::UnsafeCell;
use std::ptr;
use std::sync::Mutex;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicUsize};

use super::arguments::{dy_shape, put};
use super::error::{dy_error, status};
use super::{done, guard, or_default, silence_panics};
use crate::backend::Device;
use crate::error::{Error, Result, ensure};
use crate::exec::Graph;
use crate::fallible::{TryGrow, check_headroom};
use crate::graph::{Expr, REFUSED};
use crate::locks::lock;

/// The bit that is set in an expression whose call was refused. Test it to fail early without a call.
pub const DY_EXPR_REFUSED: u64 = 0x8000_0000;
const _: () = assert!(DY_EXPR_REFUSED == REFUSED as u64);

/// Freed graphs keep their buffers, ready for the next graph, up to this many.
const MAX_WARM: usize = 8;
/// After every so many frees, the one that has waited longest gives its buffers back, so that those of a burst
/// do not stay.
const FREES_PER_COOLING: usize = 1024;

const FREE: u8 = 0;
const IDLE: u8 = 1;
const BUSY: u8 = 2;

/// A computation graph. Any thread may use it, but one at a time: a second call at once is refused.
pub struct dy_graph {
    state: AtomicU8,
    /// Set by a free that came during another call, which then does the freeing.
    is_doomed: AtomicBool,
    graph: UnsafeCell<Option<Graph>>,
}

// SAFETY: `graph` is reached only by the thread that made `state` busy, or that took the handle from the pool.
unsafe impl Sync for dy_graph {}

/// The freed handles that have kept their graph, and those that have not.
static POOL: Mutex<[Vec<&dy_graph>; 2]> = Mutex::new([Vec::new(), Vec::new()]);

/// The sole right to use a graph.
struct Turn(&'static dy_graph);

impl Turn {
    /// Fails with the expression that stands for the reason.
    #[inline(always)]
    unsafe fn take(graph: *const dy_graph) -> Result<Self, Expr> {
        let graph = graph.as_ref().ok_or(Expr::NO_GRAPH)?;
        match graph.state.compare_exchange(IDLE, BUSY, Acquire, Relaxed) {
            Ok(_) => Ok(Self(graph)),
            Err(BUSY) => Err(Expr::GRAPH_BUSY),
            Err(_) => Err(Expr::NO_GRAPH),
        }
    }

    #[inline(always)]
    fn slot(&mut self) -> &mut Option<Graph> {
        // SAFETY: there is one turn at a time.
        unsafe { &mut *self.0.graph.get() }
    }

    #[inline(always)]
    fn graph(&mut self) -> Result<&mut Graph> {
        self.slot().as_mut().ok_or_else(|| Expr::NO_GRAPH.unknown())
    }

    #[cold]
    fn retire(&mut self) {
        self.slot().iter_mut().for_each(Graph::recycle);
        let mut pool = lock(&POOL);
        let is_cold = pool[0].len() >= MAX_WARM;
        let surplus = is_cold.then(|| self.slot().take());
        self.0.state.store(FREE, Release);
        // With no room in the pool, the handle is lost.
        _ = pool[usize::from(is_cold)].try_push(self.0);
        // Giving back its memory takes long, so that waits until the pool is free.
        drop(pool);
        drop(surplus);
        static FREES: AtomicUsize = AtomicUsize::new(1);
        if FREES.fetch_add(1, Relaxed).is_multiple_of(FREES_PER_COOLING) {
            cool_oldest(1);
        }
    }
}

/// Drops the buffers of a freed graph if more than `spared` have them, and returns whether it did.
fn cool_oldest(spared: usize) -> bool {
    let mut pool = lock(&POOL);
    let Some(handle) = (pool[0].len() > spared).then(|| pool[0].remove(0)) else { return false };
    // SAFETY: this thread has taken the handle from the pool.
    let graph = unsafe { (*handle.graph.get()).take() };
    _ = pool[1].try_push(handle);
    drop(pool);
    graph.is_some()
}

impl Drop for Turn {
    #[inline(always)]
    fn drop(&mut self) {
        if self.0.is_doomed.load(Relaxed) { self.retire() } else { self.0.state.store(IDLE, Release) }
    }
}

/// For an export that adds nodes.
#[inline(always)]
pub(super) unsafe fn add_node(graph: *mut dy_graph, body: impl FnOnce(&mut Graph) -> Result<Expr>) -> Expr {
    match Turn::take(graph) {
        Ok(mut turn) => guard(|| body(turn.graph()?)).unwrap_or_else(|error| refuse(&mut turn, error)),
        Err(reason) => reason,
    }
}

#[cold]
fn refuse(turn: &mut Turn, error: Error) -> Expr {
    turn.graph().map_or(Expr::NO_GRAPH, |graph| graph.refuse(error))
}

/// For any other export on a graph.
#[inline(always)]
pub(super) unsafe fn on_graph(graph: *mut dy_graph, body: impl FnOnce(&mut Graph) -> Result<()>) -> *mut dy_error {
    status(|| with_graph(graph, body))
}

#[inline(always)]
pub(super) unsafe fn with_graph<R>(graph: *mut dy_graph, body: impl FnOnce(&mut Graph) -> Result<R>) -> Result<R> {
    body(Turn::take(graph).map_err(Expr::unknown)?.graph()?)
}

pub(super) fn open(device: Device) -> Result<*mut dy_graph> {
    silence_panics();
    let pooled = lock(&POOL).iter_mut().find_map(Vec::pop);
    if pooled.is_none() {
        check_headroom()?;
    }
    let new = || &*Box::leak(Box::new(dy_graph { state: FREE.into(), is_doomed: false.into(), graph: None.into() }));
    let mut turn = Turn(pooled.unwrap_or_else(new));
    turn.0.is_doomed.store(false, Relaxed);
    // A pooled graph is empty, but its random numbers must follow the latest seed.
    match turn.slot() {
        Some(graph) if graph.device().position() == device.position() => graph.reseed(),
        other => *other = Some(Graph::on(device)),
    }
    Ok(ptr::from_ref(turn.0).cast_mut())
}

unsafe fn close(graph: *mut dy_graph) -> Result<()> {
    let _turn = Turn::take(graph);
    graph.as_ref().into_iter().for_each(|graph| graph.is_doomed.store(true, Relaxed));
    Ok(())
}

/// An empty graph on the default device. It is cheap: make one for each example.
/// Null means that `dy_build_info` has an error to report.
#[unsafe(no_mangle)]
pub extern "C" fn dy_graph_new() -> *mut dy_graph {
    or_default(|| open(Device::by_default()?))
}

/// Frees a graph. Its expressions become stale. Null is harmless.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_graph_free(graph: *mut dy_graph) {
    or_default(|| close(graph));
}

/// Gives the system back the memory that freed graphs keep for the next ones. Call it before a long pause.
#[unsafe(no_mangle)]
pub extern "C" fn dy_release_memory() {
    or_default(|| done(while cool_oldest(0) {}));
}

/// Drops every node and checkpoint. Expressions from before become stale.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_graph_clear(graph: *mut dy_graph) -> *mut dy_error {
    on_graph(graph, |g| done(g.clear()))
}

/// Remembers the graph as it is now, for `dy_graph_revert`. Checkpoints nest.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_graph_checkpoint(graph: *mut dy_graph) -> *mut dy_error {
    on_graph(graph, Graph::checkpoint)
}

/// Drops the last checkpoint and the nodes added since. Earlier nodes keep their values.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_graph_revert(graph: *mut dy_graph) -> *mut dy_error {
    on_graph(graph, Graph::revert)
}

/// With planning off, nodes run one at a time in order of creation. It is slow, and serves as a reference.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_graph_set_planning(graph: *mut dy_graph, is_planning: bool) -> *mut dy_error {
    on_graph(graph, |g| done(g.set_planning(is_planning)))
}

/// In an inference-only graph `dy_backward` is an error, and memory is reused as soon as a value's users have run.
/// Such a value is computed again if it is needed later: see `dy_keep`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_graph_set_inference_only(graph: *mut dy_graph, is_inference_only: bool) -> *mut dy_error {
    on_graph(graph, |g| done(g.set_inference_only(is_inference_only)))
}

/// Asks that a value be kept once it is computed, since it will be read or used after its present users have run.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_keep(graph: *mut dy_graph, expr: Expr) -> *mut dy_error {
    on_graph(graph, |g| g.keep(expr))
}

/// The number of nodes, or 0 if the graph cannot be used. An operation may take several.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_graph_node_count(graph: *mut dy_graph) -> usize {
    or_default(|| with_graph(graph, |g| Ok(g.node_count())))
}

/// The expression for the node at a position. An expression's own position is its low 31 bits.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_graph_expr_at(graph: *mut dy_graph, position: usize) -> Expr {
    add_node(graph, |g| expr_at(g, position))
}

fn expr_at(graph: &Graph, position: usize) -> Result<Expr> {
    ensure!(position < graph.node_count(), "there is no node {position} in a graph of {}", graph.node_count());
    Ok(graph.expr_at(position).unwrap_or_default())
}

/// Null if the expression can be used; otherwise why its call was refused, or that it is stale.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_expr_error(graph: *mut dy_graph, expr: Expr) -> *mut dy_error {
    on_graph(graph, |g| g.shape_ref(expr).map(drop))
}

/// Gives the shape of an expression.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_expr_shape(graph: *mut dy_graph, expr: Expr, shape: *mut dy_shape) -> *mut dy_error {
    on_graph(graph, |g| put(shape, || g.shape(expr).map(Into::into)))
}
