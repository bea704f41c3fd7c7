//! Joins graphs on different devices.

use std::sync::Arc;

use super::Graph;
use crate::error::Result;
use crate::fallible::TryGrow;
use crate::graph::{Expr, Shape};
use crate::weights::{DecayRate, Parameter, Store};

/// A value that one graph has copied from another, and the way back for its gradient.
#[derive(Clone)]
pub struct Transfer {
    /// The copy.
    pub expr: Expr,
    source: Expr,
    /// Holds the copy, and collects its gradient.
    holder: Parameter,
}

impl Graph {
    /// Copies the value of `x`, evaluated if need be, from a graph on any device. Like an input, the copy does not
    /// follow later changes.
    pub fn to_device(&mut self, from: &mut Self, x: Expr) -> Result<Transfer> {
        let mut copy = || {
            let (shape, mut values) = (from.shape(x)?, Vec::new());
            // The holder has a value and a gradient.
            let floats = 2 * shape.size();
            self.engine.check_limit(&self.builder, floats)?;
            values.try_resize(shape.size(), 0.0)?;
            from.read_value(x, &mut values)?;
            let store = self.holders.get_or_insert_with(|| Arc::new(Store::new(self.engine.device))).clone();
            let flat = Shape::new(&[shape.size()])?;
            let holder = Parameter::new(&store, &DecayRate::new(None), "to_device".to_owned(), flat, None)?;
            holder.write_values(0, &values)?;
            let expr = self.parameter(&holder).and_then(|flat| self.reshape(flat, shape))?;
            self.builder.copied_bytes += floats * size_of::<f32>();
            Ok(Transfer { expr, source: x, holder })
        };
        copy().map_err(|error: crate::Error| error.during("to_device"))
    }
}

impl Transfer {
    /// Whether a backward pass has reached the copy since the last call of `backward`.
    pub fn has_gradient(&self) -> bool {
        self.holder.has_gradient()
    }

    /// Runs backward through the graph that the value came from, with the gradient that the copy has collected.
    pub fn backward(&self, from: &mut Graph) -> Result<()> {
        if !self.has_gradient() {
            return Ok(());
        }
        let gradient = self.holder.gradient()?;
        self.holder.clear_gradient()?;
        from.backward_from(self.source, &gradient)
    }
}
