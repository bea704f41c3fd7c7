//! Keeps a store's parameters identical to those of the other ranks of a group. Everything here needs the write lock.

mod buckets;
mod rows;

use std::fmt::{self, Write};
use std::hash::Hasher;

use buckets::{Buckets, Transfer};
use hashbrown::HashMap;
use rustc_hash::{FxBuildHasher, FxHasher};

use super::{Parameter, Store};
use crate::backend::{Addr, UpdateSpan};
use crate::error::{Error, ErrorKind, Result};
use crate::fallible::TryGrow;
use crate::group::{Call, Group, Session, digest};
use crate::locks::lock;

pub(crate) struct Replica {
    pub group: Group,
    /// Tells apart the models of one group.
    number: u64,
    /// By the address of its values, whether each parameter that has joined is known to equal the other ranks'.
    is_equal: HashMap<Addr, bool, FxBuildHasher>,
    /// The store's version at the last join or update. If more than the next update raises it, someone else wrote.
    version: u64,
    buckets: Buckets,
    description: String,
    rows: Vec<u8>,
}

/// The weights are compared after 1, 2, 4 and so on updates, and then after every so many.
const AUDIT_PERIOD: u64 = 1024;

/// Shows that the ranks are ready to sum their gradients.
pub(crate) struct Agreement {
    longest_rows: usize,
}

impl Store {
    /// Gives `parameters` the values of rank 0, and has every update from now on sum the gradients of all the ranks.
    pub fn join(&self, group: &Group, parameters: Result<Vec<Parameter>>) -> Result<()> {
        let (_values, mut place, mut session) = (self.write()?, lock(&self.replica), group.begin(Call::Join)?);
        let parameters = session.attempt(parameters).unwrap_or_default();
        let (mut is_equal, mut description, mut runs) = (HashMap::default(), String::new(), Vec::new());
        session.try_to(|| {
            let earlier = place.iter().filter(|old| old.group == *group).flat_map(|old| old.is_equal.keys());
            is_equal.try_reserve(earlier.clone().count() + parameters.len()).map_err(|_| Error::OUT_OF_MEMORY)?;
            is_equal.extend(earlier.map(|&at| (at, false)));
            is_equal.extend(parameters.iter().map(|parameter| (parameter.0.values(), true)));
            runs.try_extend(parameters.iter().map(|parameter| (parameter.0.values(), parameter.shape().size())))?;
            parameters.iter().try_for_each(|parameter| describe(parameter, &mut description))?;
            parameters.iter().try_for_each(Parameter::begin_change)
        });
        if !session.meet([digest(&description), 0, 0])?[0].is_same() {
            session.compare(&description)?;
        }
        let (mut buckets, total) = (Buckets::default(), runs.iter().map(|&(_, len)| len).sum());
        buckets.transfer(&mut session, self, Transfer::Broadcast, &runs, total)?;
        session.meet([0; 3])?;
        let (group, number, version) = (group.clone(), session.count_join(), self.version());
        *place = Some(Replica { group, number, is_equal, version, buckets, description, rows: Vec::new() });
        Ok(())
    }

    /// Makes updates local again, if the store is in `group`.
    pub fn leave(&self, group: &Group) {
        lock(&self.replica).take_if(|replica| replica.group == *group);
    }
}

impl Replica {
    /// Checks that every rank would make the same update, and has a finite gradient for it. The gradients stay.
    /// `describe_trainer` adds lines to the text that is compared, and `updates` is how many that trainer has made.
    pub fn agree(
        &mut self,
        session: &mut Session<'_>,
        store: &Store,
        parameters: &[Parameter],
        updates: u64,
        describe_trainer: impl FnOnce(&mut String) -> Result<()>,
    ) -> Result<Agreement> {
        let was_written = std::mem::replace(&mut self.version, store.version()) + 1 != store.version();
        // Nothing announces a write through a raw pointer, or a device that rounds an update otherwise.
        let is_audit_due = updates.is_power_of_two() || (updates > 0 && updates.is_multiple_of(AUDIT_PERIOD));
        if was_written || is_audit_due {
            self.is_equal.values_mut().for_each(|is_equal| *is_equal = false);
        }
        self.description.clear();
        self.rows.clear();
        let may_differ = session.try_to(|| {
            add_line(&mut self.description, format_args!("the model of join {}", self.number))?;
            describe_trainer(&mut self.description)?;
            parameters.iter().try_for_each(|parameter| describe(parameter, &mut self.description))?;
            rows::list(parameters, &mut self.rows)?;
            let may_differ =
                parameters.iter().try_fold(false, |any, next| self.may_differ(next).map(|may| any | may))?;
            check_finite(store, parameters).map(|()| may_differ)
        });
        let note = [digest(&self.description), self.rows.len() as u64, may_differ.unwrap_or(false).into()];
        let [digests, rows, may_differ] = session.meet(note)?;
        if !digests.is_same() {
            session.compare(&self.description)?;
        }
        if may_differ.most != 0 {
            self.compare_values(session, parameters)?;
        }
        Ok(Agreement { longest_rows: rows.most as usize })
    }

    /// Replaces the trainable gradients by their sums over the ranks. A failure may wait for the next meeting.
    pub fn sum_gradients(
        &mut self,
        session: &mut Session<'_>,
        store: &Store,
        parameters: &[Parameter],
        agreement: Agreement,
    ) -> Result<()> {
        let settled = rows::merge(parameters, session.gather(&self.rows, agreement.longest_rows)?)?;
        session.attempt(settled);
        let (mut runs, mut total) = (Vec::new(), 0);
        for parameter in trainable(parameters) {
            total += parameter.touched_len();
            session.try_to(|| runs.try_extend(parameter.gradient_runs(|at, len| (at, len))?.into_iter()));
        }
        self.buckets.transfer(session, store, Transfer::Sum, &runs, total)
    }

    fn may_differ(&self, parameter: &Parameter) -> Result<bool> {
        self.is_equal.get(&parameter.0.values()).map(|is_equal| !is_equal).ok_or_else(|| {
            Error::new(
                ErrorKind::InvalidState,
                format_args!("{} has not joined the group: join again", parameter.name()),
            )
        })
    }

    fn compare_values(&mut self, session: &mut Session<'_>, parameters: &[Parameter]) -> Result<()> {
        self.description.clear();
        for parameter in parameters {
            session.try_to(|| {
                let (name, checksum) = (parameter.name(), checksum(parameter)?);
                add_line(&mut self.description, format_args!("values of {name} with the checksum {checksum:016x}"))
            });
        }
        if !session.meet([digest(&self.description), 0, 0])?[0].is_same() {
            session.compare(&self.description).map_err(|error| {
                let advice = "ranks must change their weights alike, and run on one kind of device";
                Error::new(error.kind(), format_args!("{error}: {advice}"))
            })?;
        }
        self.is_equal.extend(parameters.iter().map(|parameter| (parameter.0.values(), true)));
        Ok(())
    }
}

impl Parameter {
    /// The length of all its `gradient_runs`.
    fn touched_len(&self) -> usize {
        let touched = lock(&self.0.touched);
        let row = self.row_shape().filter(|_| !touched.is_whole);
        row.map_or(self.shape().size(), |row| row.size() * touched.rows().len())
    }
}

fn trainable(parameters: &[Parameter]) -> impl Iterator<Item = &Parameter> + Clone {
    parameters.iter().filter(|parameter| parameter.is_trainable())
}

/// Adds a line to a description, without aborting when memory runs out.
pub(crate) fn add_line(text: &mut String, line: impl fmt::Display) -> Result<()> {
    struct Growing<'a>(&'a mut String);

    impl Write for Growing<'_> {
        fn write_str(&mut self, piece: &str) -> fmt::Result {
            self.0.try_reserve(piece.len()).map(|()| self.0.push_str(piece)).map_err(|_| fmt::Error)
        }
    }

    writeln!(Growing(text), "{line}").map_err(|_| Error::OUT_OF_MEMORY)
}

fn describe(parameter: &Parameter, text: &mut String) -> Result<()> {
    let frozen = if parameter.is_trainable() { "" } else { "frozen " };
    let kind = if parameter.rows().is_some() { "table" } else { "parameter" };
    let (name, shape, decay) = (parameter.name(), parameter.shape(), parameter.weight_decay());
    add_line(text, format_args!("{frozen}{kind} {name} of shape {shape} with weight decay {decay}"))
}

fn checksum(parameter: &Parameter) -> Result<u64> {
    const PIECE: usize = 1 << 20;
    let (mut hasher, mut values, len) = (FxHasher::default(), Vec::new(), parameter.shape().size());
    parameter.settle()?;
    for start in (0..len).step_by(PIECE) {
        values.try_resize(PIECE.min(len - start), 0.0)?;
        parameter.download(start, &mut values)?;
        hasher.write(buckets::bytes_of(&mut values));
    }
    Ok(hasher.finish())
}

/// The sum would show it too, but not whose it is.
fn check_finite(store: &Store, parameters: &[Parameter]) -> Result<()> {
    let mut spans = Vec::new();
    trainable(parameters)
        .try_for_each(|next| spans.try_extend(next.gradient_runs(UpdateSpan::for_norm)?.into_iter()))?;
    // SAFETY: the spans lie in the gradients, and the write lock keeps everyone else out.
    match unsafe { store.device.0.squared_gradient_norm(&spans)? } {
        norm if norm.is_finite() => Ok(()),
        norm => Err(Error::new(
            ErrorKind::NotFinite,
            format_args!(
                "the gradient's norm is {norm}, so every rank discarded its gradient and left the weights alone"
            ),
        )),
    }
}
