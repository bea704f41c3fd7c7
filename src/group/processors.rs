//! Finds the ranks that run on the same processors, whose threads would otherwise crowd each other out.

use std::fs;

use super::{Call, Group, digest};
use crate::backend::share_processors;
use crate::error::Result;

impl Group {
    /// Lowers the default number of threads to this rank's share.
    pub(crate) fn share_processors(&self) -> Result<()> {
        self.during(Call::Join, |session| {
            // A rank that cannot tell where it runs counts as being alone.
            let mine = place().map_or(self.rank as u64, |place| digest(&place)).to_le_bytes();
            session.meet([0; 3])?;
            let sharers = session.gather(&mine, mine.len())?.filter(|&other| other == mine).count();
            session.attempt(share_processors(sharers));
            session.meet([0; 3]).map(drop)
        })
    }
}

/// The machine, and the processors that this process may use there.
fn place() -> Option<String> {
    let status = fs::read_to_string("/proc/self/status").ok()?;
    let processors = status.lines().find(|line| line.starts_with("Cpus_allowed:"))?;
    Some(fs::read_to_string("/proc/sys/kernel/hostname").ok()? + processors)
}
