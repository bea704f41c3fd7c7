//! The part of an update that the ranks of a group make together.

use super::Trainer;
use crate::error::{ErrorKind, Result};
use crate::fallible::TryGrow;
use crate::group::Call;
use crate::weights::{Replica, add_line};

impl Trainer {
    /// Like `measure`, for the sum of all the ranks' gradients. `readiness` is how this rank has fared so far.
    pub(super) fn measure_sum(&mut self, replica: &mut Replica, readiness: Result<()>) -> Result<f64> {
        let (group, model, mut parameters) = (replica.group.clone(), self.model.clone(), Vec::new());
        let mut session = group.begin(Call::Update)?;
        session.attempt(readiness);
        session.try_to(|| parameters.try_extend(self.trained.iter().map(|trained| trained.parameter.clone())));
        let describe = |text: &mut String| self.describe(text);
        let norm = match replica.agree(&mut session, model.store(), &parameters, self.progress.updates, describe) {
            Err(error) if error.kind() != ErrorKind::NotFinite => return Err(error),
            agreement => agreement.and_then(|agreement| {
                replica.sum_gradients(&mut session, model.store(), &parameters, agreement)?;
                let norm = session.try_to(|| self.measure()).unwrap_or_default();
                // Processors of different kinds round a norm differently, and all must clip alike.
                Ok(f64::from_bits(session.meet([norm.to_bits(), 0, 0])?[0].first))
            }),
        };
        // What was summed already would count again in the next update.
        norm.or_else(|error| self.discard_gradients().and(Err(error)))
    }

    /// A line for each thing that an update depends on, besides the tensors.
    fn describe(&self, text: &mut String) -> Result<()> {
        add_line(text, format_args!("the method {:?}", self.method))?;
        let progress = format!("{:?}", super::Progress { clips: 0, ..self.progress });
        for fields in [progress, format!("{:?}", self.options)] {
            let mut fields = fields.split([',', '{', '}']).filter(|field| field.contains(':'));
            fields.try_for_each(|field| add_line(text, field.trim()))?;
        }
        match self.averaging {
            None => add_line(text, "no moving average"),
            Some(super::Averaging { average, period, samples, .. }) => {
                add_line(text, format_args!("the average {average:?}, of {samples} samples with the period {period}"))
            }
        }
    }
}
