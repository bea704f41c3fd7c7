//! Large inputs, which go to a GPU as they are added. The copy then overlaps the building of the rest of the graph.

use super::{Addr, Arena, ArenaMark, Device};
use crate::error::Result;
use crate::fallible::TryGrow;

/// Fewer values than this do not repay a transfer of their own.
const MIN_LEN: usize = 16 << 10;

#[derive(Default)]
pub(crate) struct SentInputs {
    memory: Option<(Device, Arena)>,
    inputs: Vec<Sent>,
}

struct Sent {
    node: usize,
    at: Addr,
    len: usize,
    before: ArenaMark,
}

impl SentInputs {
    /// Whether they are on this device, if there are any.
    pub fn are_on(&self, device: Device) -> bool {
        self.memory.as_ref().is_none_or(|(own, _)| own.position() == device.position())
    }

    pub fn takes(&self, device: Device, len: usize) -> bool {
        len >= MIN_LEN && device.is_gpu() && self.are_on(device)
    }

    /// Sends the values of the newest node, and returns their number in the list.
    pub fn add(&mut self, device: Device, node: usize, values: &[f32]) -> Result<usize> {
        let (_, arena) = self.memory.get_or_insert_with(|| (device, Arena::new(device)));
        let before = arena.mark();
        self.inputs.try_push(Sent { node, at: arena.allocate(values.len())?, len: values.len(), before })?;
        self.replace(self.inputs.len() - 1, values).map(|()| self.inputs.len() - 1)
    }

    pub fn replace(&mut self, number: usize, values: &[f32]) -> Result<()> {
        let (Sent { at, len, .. }, Some((device, _))) = (&self.inputs[number], &self.memory) else { return Ok(()) };
        // SAFETY: the arena holds that many values there, and the device keeps the order of its work.
        unsafe { device.0.upload(&values[..*len], *at) }
    }

    pub fn address(&self, number: usize) -> Addr {
        self.inputs[number].at
    }

    pub fn bytes(&self) -> usize {
        self.memory.as_ref().map_or(0, |(_, arena)| arena.used())
    }

    /// Forgets those of the nodes from `len` on.
    #[inline]
    pub fn truncate(&mut self, len: usize) {
        let Some((_, arena)) = &mut self.memory else { return };
        if len == 0 {
            self.inputs.clear();
            return arena.reset();
        }
        while let Some(sent) = self.inputs.pop_if(|sent| sent.node >= len) {
            arena.rewind(sent.before);
        }
    }
}
