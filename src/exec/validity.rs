//! Finds where infinities and NaNs arise.

use super::Graph;
use crate::error::{Error, ErrorKind, Result};
use crate::fallible::TryGrow;
use crate::graph::Expr;
use crate::host;

/// The operations that give minus infinity by design.
const MASKING: [&str; 1] = ["restricted_log_softmax"];

impl Graph {
    /// Fails if a value, evaluated if need be, holds a NaN or an infinity. Minus infinity passes where it stands for
    /// the logarithm of an impossible event: it comes from an input, a parameter or a restricted log-softmax.
    pub fn check_value(&mut self, expr: Expr) -> Result<()> {
        let values = self.copy_of(expr, Self::read_value)?;
        let is_valid = host::are_finite(&values)
            || values.iter().all(|&value| value < f32::INFINITY) && self.is_masked_by_design(expr)?;
        if is_valid { Ok(()) } else { Err(self.not_finite(expr, "value")?) }
    }

    /// Fails if the last backward pass gave a parameter a NaN or an infinity. The error names the last node that has
    /// one in its gradient.
    pub fn check_gradients(&mut self) -> Result<()> {
        let mut first_seen = None;
        for position in (0..self.node_count()).rev() {
            let expr = self.expr_at(position).unwrap_or_default();
            let needs_gradient = self.nodes[self.nodes.resolve(expr)?].needs_gradient;
            if needs_gradient && !host::are_finite(&self.copy_of(expr, Self::read_gradient)?) {
                let origin = *first_seen.get_or_insert(expr);
                if self.describe(expr)?.feeds_model {
                    return Err(self.not_finite(origin, "gradient")?);
                }
            }
        }
        Ok(())
    }

    /// Follows a minus infinity back to the node that it starts at.
    fn is_masked_by_design(&mut self, mut expr: Expr) -> Result<bool> {
        'upstream: while !MASKING.contains(&self.describe(expr)?.operation) {
            let mut args = Vec::new();
            self.arguments(expr)?.try_for_each(|arg| args.try_push(arg))?;
            for &arg in &args {
                if self.copy_of(arg, Self::read_value)?.contains(&f32::NEG_INFINITY) {
                    expr = arg;
                    continue 'upstream;
                }
            }
            return Ok(args.is_empty());
        }
        Ok(true)
    }

    fn copy_of(&mut self, expr: Expr, read: fn(&mut Self, Expr, &mut [f32]) -> Result<()>) -> Result<Vec<f32>> {
        let mut values = Vec::new();
        values.try_resize(self.shape(expr)?.size(), 0.0)?;
        read(self, expr, &mut values).map(|()| values)
    }

    fn not_finite(&self, expr: Expr, what: &str) -> Result<Error> {
        let cause = format!("NaN or Inf detected in the {what} of node {}, {}", expr.position(), self.shape(expr)?);
        Ok(Error::new(ErrorKind::NotFinite, cause).during(self.describe(expr)?.operation))
    }
}
