//! Copying several parameters of one model out and in, each time under one lock.

use super::Parameter;
use crate::error::Result;
use crate::fallible::TryGrow;
use crate::locks::lock;

/// A parameter's values on the host, and its gradient unless it has none.
pub(crate) struct Snapshot {
    pub values: Vec<f32>,
    pub gradient: Option<Vec<f32>>,
}

impl Snapshot {
    /// No update or backward pass falls between two of the copies.
    pub fn take(parameters: &[Parameter]) -> Result<Vec<Self>> {
        let mut snapshots = Vec::new();
        let Some(store) = parameters.first().map(|first| &first.0.store) else { return Ok(snapshots) };
        let _locks = (store.read(), store.lock_gradients());
        for parameter in parameters {
            let zeros = || {
                let mut zeros = Vec::new();
                zeros.try_resize(parameter.shape().size(), 0.0).map(|()| zeros)
            };
            let (mut values, mut gradient) = (zeros()?, lock(&parameter.0.touched).any().then(zeros).transpose()?);
            parameter.download(0, &mut values)?;
            if let Some(gradient) = &mut gradient {
                // SAFETY: the lengths are equal, and the locks keep writers out.
                unsafe { store.device.0.download(parameter.0.gradients(), gradient)? };
            }
            snapshots.try_push(Self { values, gradient })?;
        }
        Ok(snapshots)
    }

    /// Changes all the parameters or none, and no graph sees only some of them changed.
    pub fn restore(changes: &[(&Parameter, Self)]) -> Result<()> {
        let Some((first, _)) = changes.first() else { return Ok(()) };
        let _values = first.0.store.write()?;
        // Whatever needs memory comes before the first change.
        changes.iter().try_for_each(|(parameter, _)| parameter.begin_change())?;
        changes.iter().try_for_each(|(parameter, snapshot)| {
            parameter.clear_locked_gradient()?;
            snapshot.fill(parameter)
        })
    }

    /// Fills a parameter that has no gradient, and that the caller has readied for a change or not yet shared.
    pub fn fill(&self, parameter: &Parameter) -> Result<()> {
        parameter.upload(0, &self.values)?;
        let Some(gradient) = &self.gradient else { return Ok(()) };
        let all = parameter.check_range(0, gradient.len())?;
        // Only the rows with a gradient count as looked up, so that the next update stays sparse.
        let len = parameter.row_shape().unwrap_or(parameter.shape()).size();
        let rows = gradient.chunks(len).enumerate().filter(|(_, row)| row.iter().any(|&value| value != 0.0));
        rows.for_each(|(row, _)| parameter.touch(row * len..(row + 1) * len));
        if !lock(&parameter.0.touched).any() {
            parameter.touch(all);
        }
        // SAFETY: the range was checked, and the caller keeps everyone else out.
        unsafe { parameter.0.store.device.0.upload(gradient, parameter.0.gradients()) }
    }
}
