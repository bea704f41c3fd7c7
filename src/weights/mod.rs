//! The memory of parameters, and the locks that let graphs on many threads share it.
//!
//! Values are read under their store's read lock and changed under its write lock. Gradients are touched under the
//! write lock, or under the read lock together with the gradient lock.
//! With shared parameters, the write lock and the gradient lock also keep forked processes out of the gradients.
//!
//! Under those locks, read values with `download`, and change them with `begin_change` and then `upload`. These settle
//! the weight decay that a table's rows owe, and save the old values for the graphs that still read them.

#![allow(unsafe_code)]

mod access;
mod arithmetic;
mod decay;
mod held;
mod lease;
mod replica;
mod snapshot;
mod touched;

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

use decay::Arrears;
pub(crate) use decay::DecayRate;
pub(crate) use held::HeldStores;
pub(crate) use lease::Lease;
use lease::Leases;
use once_cell::sync::OnceCell;
pub(crate) use replica::{Replica, add_line};
pub(crate) use snapshot::Snapshot;
pub(crate) use touched::Touched;

use crate::backend::{Addr, Arena, ArenaMark, Buffer, Command, Device, Operands, ProcessGuard, ProcessLock, Slab};
use crate::error::{Error, ErrorKind, Result, ensure};
use crate::fallible::check_headroom;
use crate::graph::Shape;
use crate::locks::lock;

static ARE_SHARED: AtomicBool = AtomicBool::new(false);

/// Sets whether the models made from now on keep their weights and gradients in memory that a forked process shares.
///
/// Backward passes in all the processes then add up, and an update in one shows in the others at once, even in the
/// middle of a graph. Such a model must be on the CPU: elsewhere, adding a parameter is an error.
pub fn set_shared_parameters(are_shared: bool) {
    ARE_SHARED.store(are_shared, Relaxed);
}

/// What the parameters of one model and its sub-collections share.
pub(crate) struct Store {
    pub device: Device,
    values: RwLock<()>,
    gradients: Mutex<()>,
    /// Rises whenever values may have changed.
    version: AtomicU64,
    slab: Mutex<Slab>,
    scratch: Mutex<Arena>,
    pub is_shared: bool,
    /// Made with the first shared parameter.
    processes: OnceCell<ProcessLock>,
    /// Take the write lock first, except to drop it.
    pub replica: Mutex<Option<Replica>>,
}

impl Store {
    pub fn new(device: Device) -> Self {
        Self {
            device,
            values: RwLock::new(()),
            gradients: Mutex::new(()),
            version: AtomicU64::new(0),
            slab: Mutex::default(),
            scratch: Mutex::new(Arena::new(device)),
            is_shared: ARE_SHARED.load(Relaxed),
            processes: OnceCell::new(),
            replica: Mutex::new(None),
        }
    }

    /// Gives no guard inside a custom node whose graph has the lock already.
    pub fn read(&self) -> Option<RwLockReadGuard<'_, ()>> {
        (!HeldStores::include(self)).then(|| self.values.read().unwrap_or_else(PoisonError::into_inner))
    }

    pub fn write(&self) -> Result<(RwLockWriteGuard<'_, ()>, Option<ProcessGuard<'_>>)> {
        if HeldStores::include(self) {
            return Err(Error::new(ErrorKind::InvalidState, "a custom node cannot change a model that its graph uses"));
        }
        let guard = self.values.write().unwrap_or_else(PoisonError::into_inner);
        self.version.fetch_add(1, Relaxed);
        Ok((guard, self.processes.get().map(ProcessLock::lock)))
    }

    /// Take the read lock first.
    pub fn lock_gradients(&self) -> (MutexGuard<'_, ()>, Option<ProcessGuard<'_>>) {
        (lock(&self.gradients), self.processes.get().map(ProcessLock::lock))
    }

    /// Meaningful under either lock.
    pub fn version(&self) -> u64 {
        self.version.load(Relaxed)
    }

    /// Runs commands on memory that the caller has locked or not yet shared.
    fn run(&self, commands: &[Command], operands: Operands<'_>) -> Result<()> {
        let scratch = &mut *lock(&self.scratch);
        scratch.rewind(ArenaMark::default());
        // SAFETY: as the caller ensures.
        unsafe { self.device.0.run(commands, operands, scratch) }
    }
}

/// A trainable tensor or lookup table. Clones share it, and it outlives its model if they do.
#[derive(Clone)]
pub struct Parameter(pub(crate) Arc<Weights>);

impl PartialEq for Parameter {
    /// Whether they are the same parameter, whatever its values.
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

pub(crate) struct Weights {
    pub store: Arc<Store>,
    name: String,
    shape: Shape,
    /// The shape of one row, for a lookup table.
    row: Option<Shape>,
    values: Buffer,
    gradients: Buffer,
    is_trainable: AtomicBool,
    /// Which gradients may be non-zero.
    pub touched: Mutex<Touched>,
    pub leases: Leases,
    decay_rate: Arc<DecayRate>,
    arrears: Arrears,
}

impl Weights {
    /// Settle the values before using them.
    pub fn values(&self) -> Addr {
        self.values.addr()
    }

    pub fn gradients(&self) -> Addr {
        self.gradients.addr()
    }
}

impl Parameter {
    /// Holds zeros. With `rows`, it is a table of that many tensors of `shape`.
    pub(crate) fn new(
        store: &Arc<Store>,
        decay_rate: &Arc<DecayRate>,
        name: String,
        shape: Shape,
        rows: Option<usize>,
    ) -> Result<Self> {
        ensure!(shape.batch() == 1, "a parameter cannot have a batch, as {shape} does");
        let whole = rows.map_or(Ok(shape), |rows| shape.with_dim(shape.rank(), rows))?;
        check_headroom()?;
        let [values, gradients] = if store.is_shared {
            store.processes.get_or_try_init(ProcessLock::new)?;
            Buffer::shared_pair(store.device, whole.size())?
        } else {
            [lock(&store.slab).allocate(store.device, whole.size())?, Buffer::new(store.device, whole.size())?]
        };
        Ok(Self(Arc::new(Weights {
            store: store.clone(),
            name,
            shape: whole,
            row: rows.map(|_| shape),
            values,
            gradients,
            is_trainable: AtomicBool::new(true),
            touched: Mutex::new(Touched::new(rows.unwrap_or(0), store.is_shared)?),
            leases: Leases::default(),
            decay_rate: decay_rate.clone(),
            arrears: Arrears::default(),
        })))
    }

    /// The full name, such as `/vanilla-lstm-builder/_0`.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// The shape of all the values. A table's last axis counts its rows.
    pub fn shape(&self) -> Shape {
        self.0.shape
    }

    /// The shape of one row, if this is a lookup table.
    pub fn row_shape(&self) -> Option<Shape> {
        self.0.row
    }

    /// The number of rows, if this is a lookup table.
    pub fn rows(&self) -> Option<usize> {
        self.0.row.as_ref().map(|row| self.0.shape.dim(row.rank()))
    }

    /// Whether trainers change it.
    pub fn is_trainable(&self) -> bool {
        self.0.is_trainable.load(Relaxed)
    }

    /// Freezes or thaws it. A frozen parameter still gets a gradient, which trainers discard.
    pub fn set_trainable(&self, is_trainable: bool) {
        self.0.is_trainable.store(is_trainable, Relaxed);
    }
}
