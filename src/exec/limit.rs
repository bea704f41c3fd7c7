//! The limit on a graph's memory.

use super::Graph;
use super::engine::Engine;
use crate::backend::ArenaMark;
use crate::error::Result;
use crate::ops::Builder;

impl Graph {
    /// Refuses a node or a pass that would take `memory_used` past this many bytes, before the memory is touched.
    /// With 0 there is no limit.
    pub fn set_memory_limit(&mut self, bytes: usize) {
        (self.engine.settings.memory_limit, self.builder.memory_limit) = (bytes, bytes);
    }

    /// The bytes that the nodes, inputs, values, gradients and plans take now. Parameters are the model's.
    pub fn memory_used(&self) -> usize {
        self.builder.bytes() + self.engine.bytes()
    }
}

impl Engine {
    fn bytes(&self) -> usize {
        let commands = size_of_val(&*self.list.commands) + size_of_val(&*self.list.tables);
        self.arena.used() + self.gradients.arena.used() + self.temporaries.used() + commands
    }

    /// Fails unless there is room for this many more floats. What the pass has written so far then stops counting.
    pub(super) fn check_limit(&mut self, graph: &Builder, floats: usize) -> Result<()> {
        graph.check_limit(floats.saturating_mul(size_of::<f32>()).saturating_add(self.bytes())).inspect_err(|_| {
            self.list.clear();
            self.temporaries.rewind(ArenaMark::default());
            if self.last_backward.is_none() {
                self.gradients.arena.rewind(ArenaMark::default());
            }
        })
    }
}
