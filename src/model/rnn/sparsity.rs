//! Pruning a sparse LSTM.

use std::borrow::Borrow;
use std::iter;

use super::{Rnn, check_count};
use crate::error::{Result, ensure};
use crate::fallible::TryGrow;
use crate::weights::Parameter;

impl Rnn {
    /// Masks this fraction of a sparse LSTM's matrix entries: the smallest in magnitude over all layers, with those
    /// already masked counting as 0. `parameters` are as `add_parameter_list` gives them.
    pub fn set_sparsity(&self, parameters: &[impl Borrow<Parameter>], fraction: f32) -> Result<()> {
        self.prune(parameters, fraction).map_err(|error| error.during("rnn_set_sparsity"))
    }

    fn prune(&self, parameters: &[impl Borrow<Parameter>], fraction: f32) -> Result<()> {
        self.check()?;
        ensure!(self.cell.is_sparse(), "only a sparse LSTM can be pruned");
        ensure!((0.0..=1.0).contains(&fraction), "the fraction must be from 0 to 1, not {fraction}");
        check_count("parameters", parameters.len(), self.parameter_count(), false)?;
        let layers = parameters.chunks_exact(self.cell.parameters_per_layer());
        let pairs = layers.flat_map(|layer| [0, 1].map(|matrix| (layer[matrix].borrow(), layer[3 + matrix].borrow())));

        let mut magnitudes = Vec::new();
        for (matrix, mask) in pairs.clone() {
            let (shape, mask_shape) = (matrix.shape(), mask.shape());
            ensure!(shape == mask_shape, "a mask of shape {mask_shape} does not fit {shape}");
            magnitudes.try_extend(iter::zip(matrix.values()?, mask.values()?).map(|(w, mask)| (w * mask).abs()))?;
        }
        let mut order = Vec::new();
        order.try_extend(0..magnitudes.len())?;
        // In single precision, as in DyNet, so that a fraction such as 0.7 gives a round count.
        let count = ((fraction * order.len() as f32) as usize).min(order.len());
        if count < order.len() {
            order.select_nth_unstable_by(count, |&a, &b| magnitudes[a].total_cmp(&magnitudes[b]).then(a.cmp(&b)));
        }

        let mut masks = magnitudes;
        masks.fill(1.0);
        order[..if fraction == 1.0 { masks.len() } else { count }].iter().for_each(|&position| masks[position] = 0.0);
        let mut rest = &masks[..];
        for (_, mask) in pairs {
            let values;
            (values, rest) = rest.split_at(mask.shape().size());
            mask.write_values(0, values)?;
        }
        Ok(())
    }
}
