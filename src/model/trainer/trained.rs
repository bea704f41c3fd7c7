//! A parameter with the state that a trainer keeps for it.

use super::{Method, TrainerOptions, TrainerState};
use crate::backend::{Addr, Block, Buffer, Command, Decay, MAX_MOMENTS, Target, UpdateSpan};
use crate::error::Result;
use crate::fallible::{Span, TryGrow};
use crate::locks::lock;
use crate::weights::Parameter;

/// Its buffers have the parameter's size, and never move once they are made.
pub(super) struct Trained {
    pub parameter: Parameter,
    pub moments: Vec<Buffer>,
    pub average: Option<Buffer>,
    /// Whether `average` holds one. It does not until the first sample after the parameter was added.
    pub has_average: bool,
    pub spare: Option<Buffer>,
    /// Whether `spare` holds the weights, because the average has taken their place.
    pub has_spare: bool,
    /// Room for the old values during an update, while a graph still reads them.
    pub leased: Option<Buffer>,
    /// During an update, the logarithm of the decay for the rows that it skips.
    skipped_decay: f64,
}

impl Trained {
    pub fn new(parameter: Parameter, method: Method) -> Result<Self> {
        let moments = (0..method.moments()).map(|_| buffer_for(&parameter)).collect::<Result<_>>()?;
        let (average, spare, leased) = (None, None, None);
        Ok(Self {
            parameter,
            moments,
            average,
            has_average: false,
            spare,
            has_spare: false,
            leased,
            skipped_decay: 0.0,
        })
    }

    pub fn try_clone(&self, method: Method) -> Result<Self> {
        let mut twin = Self {
            has_average: self.has_average,
            has_spare: self.has_spare,
            ..Self::new(self.parameter.clone(), method)?
        };
        for (from, to) in self.moments.iter().zip(&twin.moments) {
            self.copy(from.addr(), to.addr())?;
        }
        for (from, to) in [(&self.average, &mut twin.average), (&self.spare, &mut twin.spare)] {
            if let Some(from) = from {
                self.copy(from.addr(), room(to, &self.parameter)?)?;
            }
        }
        Ok(twin)
    }

    pub fn buffer(&self, state: TrainerState) -> Option<&Buffer> {
        match state {
            TrainerState::Moment(moment) => self.moments.get(moment),
            TrainerState::Average => self.average.as_ref().filter(|_| self.has_average),
            TrainerState::KeptWeights => self.spare.as_ref().filter(|_| self.has_spare),
        }
    }

    pub fn len(&self) -> usize {
        self.parameter.shape().size()
    }

    /// Each address is one of its buffers, or the parameter's values under the lock that they need.
    pub fn copy(&self, from: Addr, to: Addr) -> Result<()> {
        let [source, target] = [0, 1].map(|start| Span { start, len: 1 });
        let copy = Command::Copy { from: source, to: Target::replace(target), block: Block::contiguous(self.len()) };
        self.parameter.run(&[copy], &[from, to])
    }

    pub fn zero(&self, buffer: &Buffer) -> Result<()> {
        self.parameter.run(&[Command::Fill { at: buffer.addr(), len: self.len(), value: 0.0 }], &[])
    }

    /// Lists the weights to update. Needs the write lock.
    pub fn prepare(&mut self, method: Method, options: &TrainerOptions, spans: &mut Vec<UpdateSpan>) -> Result<()> {
        let (parameter, weights) = (&self.parameter, &self.parameter.0);
        self.skipped_decay = 0.0;
        if !parameter.is_trainable() {
            return if parameter.has_gradient() { parameter.clear_touched_gradient() } else { Ok(()) };
        }
        // The method's own decay comes before the step, and the collection's after it.
        let (before, after) = (method.decay(options, options.learning_rate), f64::from(parameter.weight_decay()));
        let lost = before + after - before * after;
        let span = |start: usize, len, previous: Addr| UpdateSpan {
            weights: weights.values().plus(start),
            gradients: weights.gradients().plus(start),
            moments: std::array::from_fn::<_, MAX_MOMENTS, _>(|i| {
                self.moments.get(i).map_or(Addr::NULL, |moment| moment.addr().plus(start))
            }),
            previous,
            len,
            decay: Decay { of_weight: lost as f32, of_step: after as f32 },
        };
        let touched = lock(&weights.touched);
        match parameter.row_shape().map(|row| row.size()) {
            Some(len) if options.sparse_updates && !touched.is_whole => {
                parameter.save_for_lease()?;
                parameter.settle_rows(touched.rows())?;
                if lost != 0.0 {
                    parameter.open_ledger()?;
                    self.skipped_decay = (-lost).ln_1p();
                }
                spans.try_extend(touched.rows().map(|row| span(row * len, len, Addr::NULL)))
            }
            // This method normalises each span.
            Some(len) if method == Method::ExponentiatedGradient => {
                parameter.begin_change()?;
                spans.try_extend((0..self.len()).step_by(len).map(|start| span(start, len, Addr::NULL)))
            }
            _ => {
                parameter.settle()?;
                self.leased = parameter.room_for_lease()?;
                spans.try_push(span(0, self.len(), self.leased.as_ref().map_or(Addr::NULL, Buffer::addr)))
            }
        }
    }

    /// Ends an update whose spans have been applied. Needs the write lock.
    pub fn finish(&mut self) -> Result<()> {
        self.leased.take().into_iter().for_each(|saved| self.parameter.end_lease(saved));
        let mut touched = lock(&self.parameter.0.touched);
        if self.skipped_decay != 0.0 {
            self.parameter.owe_decay(self.skipped_decay, touched.rows())?;
        }
        touched.clear();
        Ok(())
    }
}

fn buffer_for(parameter: &Parameter) -> Result<Buffer> {
    Buffer::new(parameter.0.store.device, parameter.shape().size())
}

/// The address of a buffer for a parameter, which is made if need be.
pub(super) fn room(buffer: &mut Option<Buffer>, parameter: &Parameter) -> Result<Addr> {
    match buffer {
        Some(buffer) => Ok(buffer.addr()),
        None => Ok(buffer.insert(buffer_for(parameter)?).addr()),
    }
}
