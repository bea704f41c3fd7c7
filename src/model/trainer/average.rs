//! Moving averages of the weights, which can take the weights' place for a while.

use std::num::NonZeroU32;

use super::Trainer;
use super::trained::room;
use crate::error::{Error, ErrorKind, Result, ensure};

/// How a trainer averages the weights.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Average {
    /// The mean of all the samples.
    Cumulative,
    /// It starts at 0 and keeps this share of itself at each sample.
    Exponential(f32),
}

/// Where a trainer's moving average stands.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Averaging {
    /// The kind of average.
    pub average: Average,
    /// The weights are sampled after the first update, and then after every so many.
    pub period: NonZeroU32,
    /// The samples taken.
    pub samples: u64,
    /// Whether the parameters hold the averages now.
    pub is_swapped: bool,
    /// Whether the last swap kept the weights.
    pub has_weights: bool,
}

impl Averaging {
    pub(super) fn new(average: Average, period: u32) -> Result<Self> {
        if let Average::Exponential(beta) = average {
            ensure!((0.0..1.0).contains(&beta), "an average's decay must be at least 0 and below 1, not {beta}");
        }
        let period = NonZeroU32::new(period).ok_or_else(|| Error::invalid("an average's period must be at least 1"))?;
        Ok(Self { average, period, samples: 0, is_swapped: false, has_weights: false })
    }

    /// What the average of a weight that was always 1 would be.
    fn total_share(&self) -> f64 {
        match self.average {
            Average::Cumulative => 1.0,
            Average::Exponential(beta) => 1.0 - f64::from(beta).powf(self.samples as f64),
        }
    }
}

fn not_now(cause: &str) -> Error {
    Error::new(ErrorKind::InvalidState, cause)
}

impl Trainer {
    /// Keeps a moving average of the weights, sampled every `period` updates. It must come before the first update.
    pub fn start_average(&mut self, average: Average, period: u32) -> Result<()> {
        let is_late = self.progress.updates > 0;
        let averaging = if is_late {
            Err(not_now("it must come before the first update"))
        } else {
            Averaging::new(average, period)
        };
        self.averaging = Some(averaging.map_err(|error| error.during("start_average"))?);
        self.trained.iter_mut().for_each(|trained| (trained.has_average, trained.has_spare) = (false, false));
        Ok(())
    }

    /// The moving average, if one is kept.
    pub fn averaging(&self) -> Option<Averaging> {
        self.averaging
    }

    /// Puts the averages in the parameters, unless they are there already.
    ///
    /// Without `keep_weights`, there is no way back and no more training. `correct_bias` undoes an exponential
    /// average's start at 0. A parameter added since the last sample keeps its values.
    pub fn swap_to_average(&mut self, keep_weights: bool, correct_bias: bool) -> Result<()> {
        self.try_swap_to_average(keep_weights, correct_bias).map_err(|error| error.during("swap_to_average"))
    }

    /// Puts the weights back, if the averages are in their place. An update does this first.
    pub fn swap_to_weights(&mut self) -> Result<()> {
        let model = self.model.clone();
        let _values = model.store().write()?;
        self.restore_weights().map_err(|error| error.during("swap_to_weights"))
    }

    fn try_swap_to_average(&mut self, keep_weights: bool, correct_bias: bool) -> Result<()> {
        let averaging = match &mut self.averaging {
            None => return Err(not_now("the trainer keeps no moving average")),
            Some(Averaging { samples: 0, .. }) => return Err(not_now("there is no average before the first update")),
            Some(Averaging { is_swapped: true, .. }) => return Ok(()),
            Some(averaging) => averaging,
        };
        let _values = self.model.store().write()?;
        for trained in self.trained.iter_mut().filter(|trained| trained.has_average) {
            trained.parameter.begin_change()?;
            if keep_weights {
                let spare = room(&mut trained.spare, &trained.parameter)?;
                trained.copy(trained.parameter.0.values(), spare)?;
            }
        }
        let factor = if correct_bias { averaging.total_share().recip() as f32 } else { 1.0 };
        for trained in self.trained.iter_mut().filter(|trained| trained.has_average) {
            let (values, average) = (trained.parameter.0.values(), room(&mut trained.average, &trained.parameter)?);
            trained.parameter.map(values, [average], trained.len(), |[average]| average * factor)?;
            trained.has_spare = keep_weights;
        }
        (averaging.is_swapped, averaging.has_weights) = (true, keep_weights);
        Ok(())
    }

    /// Needs the write lock.
    pub(super) fn restore_weights(&mut self) -> Result<()> {
        let Some(averaging) = self.averaging.as_mut().filter(|averaging| averaging.is_swapped) else { return Ok(()) };
        if !averaging.has_weights {
            return Err(not_now("the averages replaced the weights, which were not kept"));
        }
        self.trained
            .iter()
            .filter(|trained| trained.has_spare)
            .try_for_each(|trained| trained.parameter.begin_change())?;
        for trained in self.trained.iter_mut().filter(|trained| trained.has_spare) {
            let spare = room(&mut trained.spare, &trained.parameter)?;
            trained.copy(spare, trained.parameter.0.values())?;
            trained.has_spare = false;
        }
        averaging.is_swapped = false;
        Ok(())
    }

    /// Whether the next update ends with a sample. If so, this makes room for it.
    pub(super) fn prepare_sample(&mut self) -> Result<bool> {
        let is_due = self.averaging.is_some_and(|kept| self.progress.updates.is_multiple_of(kept.period.get().into()));
        if is_due {
            self.trained.iter_mut().try_for_each(|trained| room(&mut trained.average, &trained.parameter).map(drop))?;
        }
        Ok(is_due)
    }

    /// Needs the write lock.
    pub(super) fn take_sample(&mut self) -> Result<()> {
        let Some(averaging) = &mut self.averaging else { return Ok(()) };
        averaging.samples = averaging.samples.saturating_add(1);
        let (total, share) = match averaging.average {
            Average::Cumulative => (1.0, (averaging.samples as f32).recip()),
            Average::Exponential(beta) => (averaging.total_share() as f32, 1.0 - beta),
        };
        for trained in &mut self.trained {
            let (len, parameter) = (trained.len(), &trained.parameter);
            let (values, average) = (parameter.0.values(), room(&mut trained.average, parameter)?);
            parameter.settle()?;
            if std::mem::replace(&mut trained.has_average, true) {
                parameter
                    .map(average, [average, values], len, |[average, value]| average + (value - average) * share)?;
            } else {
                // A parameter that joins late counts as having had these values all along, not zeros.
                parameter.map(average, [values], len, |[value]| value * total)?;
            }
        }
        Ok(())
    }
}
