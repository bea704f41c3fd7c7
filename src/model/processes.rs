//! One model in several processes: the ranks of a group, or a process and those forked from it.

use super::Model;
use crate::error::Result;
use crate::group::Group;

impl Group {
    /// Checks that all the ranks have the same model, and gives them the weights of rank 0.
    ///
    /// From then on, an update by any trainer of the model sums the gradients of all the ranks, so all must call it.
    /// Join again after adding parameters, or after changing the weights on rank 0 alone.
    /// Ranks that run on the same processors divide them, as in `share_processors`.
    pub fn join(&self, model: &Model) -> Result<()> {
        self.share_processors()?;
        model.store().join(self, model.parameters()).map_err(|error| error.during("join"))
    }

    /// Makes the updates of the whole model local again, if it is in this group. It does not communicate.
    pub fn leave(&self, model: &Model) {
        model.store().leave(self);
    }
}

impl Model {
    /// Whether a forked process shares its weights and gradients: see `set_shared_parameters`.
    pub fn is_shared(&self) -> bool {
        self.store().is_shared
    }
}
