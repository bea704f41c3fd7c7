//! Evaluates graphs: plans the pending nodes, gives them memory, and hands their commands to the device.

#![allow(unsafe_code)]

mod backward;
mod custom;
mod engine;
mod forward;
mod graphviz;
mod labels;
mod limit;
mod profile;
mod read;
mod reuse;
mod transfer;
mod validity;
mod watch;

use std::ops::{Deref, DerefMut};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use engine::{Engine, Settings};
pub use labels::MAX_LABEL;
pub use profile::{Activity, Direction, Profile, Total};
use smallvec::SmallVec;
pub use transfer::Transfer;

use crate::backend::Device;
use crate::error::{Error, ErrorKind, Result};
use crate::fallible::TryGrow;
use crate::graph::{Expr, NodeId};
use crate::ops::Builder;
use crate::weights::Store;

/// `clear` gives back the bookkeeping of a graph that had room for more nodes than this.
const MAX_KEPT_NODES: usize = 1 << 19;
/// The same for the values of inputs and the addresses in commands.
const MAX_KEPT_ENTRIES: usize = 1 << 24;

/// A computation graph. Add nodes with the methods of `Builder`, then ask for values and gradients.
///
/// Any number of graphs, on any threads, may share a model. `clear` keeps the memory, so it is faster than a new graph.
pub struct Graph {
    builder: Builder,
    engine: Engine,
    /// The stores of the builder's first `slots_seen` parameters, in the order in which they are locked.
    stores: Vec<Arc<Store>>,
    slots_seen: usize,
    /// What the builder's `owner` is unless the user has swapped builders.
    identity: u64,
    /// For the C API, which sends gradients back itself: each copy, with the address of the handle that it came from.
    pub(crate) transfers: Vec<(usize, Transfer)>,
    /// The copies share a store, since each store takes a huge page and a lock in every call.
    holders: Option<Arc<Store>>,
}

/// How much a graph has run since it was cleared, forward passes only.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Work {
    /// Nodes evaluated, with a fused chain counting as one.
    pub nodes: usize,
    /// The batches that they ran in.
    pub batches: usize,
}

impl Graph {
    /// An empty graph on the default device.
    pub fn new() -> Result<Self> {
        Device::by_default().map(Self::on)
    }

    /// An empty graph on a device.
    pub fn on(device: Device) -> Self {
        let mut graph = Self {
            builder: Builder::default(),
            engine: Engine::new(device),
            stores: Vec::new(),
            slots_seen: 0,
            identity: 0,
            transfers: Vec::new(),
            holders: None,
        };
        graph.clear();
        graph
    }

    /// Where its values live.
    pub fn device(&self) -> Device {
        self.engine.device
    }

    /// Drops every node and checkpoint. Expressions from before become stale.
    pub fn clear(&mut self) {
        let entries = self.builder.host.capacity() + self.engine.list.tables.capacity();
        if self.builder.nodes.capacity() > MAX_KEPT_NODES || entries > MAX_KEPT_ENTRIES {
            let settings = self.engine.settings.clone();
            (self.builder, self.engine) = (Builder::default(), Engine::new(self.engine.device));
            self.engine.settings = settings;
        }
        let has_new_keys = self.builder.reset();
        self.start_afresh(has_new_keys || self.builder.owner != self.identity);
    }

    fn start_afresh(&mut self, has_new_keys: bool) {
        static IDENTITIES: AtomicU64 = AtomicU64::new(1);
        self.engine.reset(has_new_keys);
        self.stores.clear();
        self.transfers.clear();
        self.holders = None;
        (self.slots_seen, self.identity) = (0, IDENTITIES.fetch_add(1, Relaxed));
        self.builder.device = Some(self.engine.device);
        (self.builder.owner, self.builder.memory_limit) = (self.identity, self.engine.settings.memory_limit);
    }

    /// Safe code can put another builder here through `DerefMut`. Its nodes must not meet the old one's addresses.
    #[inline]
    fn adopt_builder(&mut self) {
        if self.builder.owner != self.identity {
            self.start_afresh(true);
        }
    }

    /// Remembers the graph as it is now, for `revert`. Checkpoints nest.
    pub fn checkpoint(&mut self) -> Result<()> {
        self.adopt_builder();
        self.engine.checkpoints.try_push((self.builder.mark(), self.engine.arena.mark()))
    }

    /// Drops the last checkpoint and the nodes added since. Earlier nodes keep their values.
    pub fn revert(&mut self) -> Result<()> {
        self.adopt_builder();
        let no_checkpoint = || Error::new(ErrorKind::InvalidState, "there is no checkpoint").during("revert");
        let (mark, memory) = self.engine.checkpoints.pop().ok_or_else(no_checkpoint)?;
        self.builder.truncate(mark);
        self.engine.truncate(mark.nodes, memory);
        while self.transfers.pop_if(|(_, transfer)| transfer.expr.position() >= mark.nodes).is_some() {}
        Ok(())
    }

    /// With planning off, nodes run one at a time in order of creation. It is slow, and serves as a reference.
    pub fn set_planning(&mut self, is_planning: bool) {
        self.engine.settings.is_planning = is_planning;
    }

    /// In an inference-only graph `backward` is an error, and memory is reused as soon as a value's users have run.
    /// Such a value is computed again if it is needed later: see `keep`.
    pub fn set_inference_only(&mut self, is_inference_only: bool) {
        self.engine.settings.is_inference_only = is_inference_only;
    }

    /// Asks that a value be kept once it is computed, since it will be read or used after its present users have run.
    pub fn keep(&mut self, expr: Expr) -> Result<()> {
        let node = self.nodes.resolve(expr).map_err(|error| error.during("keep"))?;
        let base = self.nodes[node].base;
        self.nodes[base].uses = u8::MAX;
        Ok(())
    }

    /// Makes it what a new graph is, but for the memory that it holds.
    pub(crate) fn recycle(&mut self) {
        self.engine.settings = Settings::DEFAULT;
        self.clear();
    }

    /// How much has run, and in how many batches.
    pub fn work(&self) -> Work {
        self.engine.work
    }

    /// Runs the user's call `name` on a node, while no one can change the parameters in use.
    fn run<R>(
        &mut self,
        name: &str,
        expr: Expr,
        work: impl FnOnce(&mut Engine, &mut Builder, NodeId, &[Arc<Store>]) -> Result<R>,
    ) -> Result<R> {
        self.adopt_builder();
        let result = self.builder.nodes.resolve(expr).and_then(|node| {
            self.find_stores()?;
            let _guards: SmallVec<_, 2> = self.stores.iter().map(|store| store.read()).collect();
            self.engine.follow_leases(self.stores.iter().map(|store| store.version()).sum());
            self.engine.before_call();
            work(&mut self.engine, &mut self.builder, node, &self.stores)
        });
        result.map_err(|error| self.builder.blame(name, &[expr][..usize::from(self.shape_ref(expr).is_ok())], error))
    }

    fn find_stores(&mut self) -> Result<()> {
        for parameter in &self.builder.slots[self.slots_seen..] {
            // A builder that the user has swapped in may hold another device's parameters.
            self.builder.check_device(parameter)?;
            if let Err(position) = self.stores.binary_search_by_key(&Arc::as_ptr(&parameter.0.store), Arc::as_ptr) {
                self.stores.try_reserve(1)?;
                self.stores.insert(position, parameter.0.store.clone());
            }
        }
        self.slots_seen = self.builder.slots.len();
        Ok(())
    }
}

impl Deref for Graph {
    type Target = Builder;

    #[inline(always)]
    fn deref(&self) -> &Builder {
        &self.builder
    }
}

impl DerefMut for Graph {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut Builder {
        &mut self.builder
    }
}
