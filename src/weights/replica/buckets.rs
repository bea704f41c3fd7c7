//! Carries scattered runs of a device's memory through a collective, in a few large pieces.
//!
//! A bucket is packed on the device and crosses to the host in one copy, however many rows it holds.

use crate::backend::{Addr, Block, Buffer, Command, Operands, Target};
use crate::error::Result;
use crate::fallible::{Span, TryGrow};
use crate::group::Session;
use crate::weights::Store;

/// The most floats in a bucket.
const BUCKET: usize = 1 << 22;

/// An address and a length.
type Run = (Addr, usize);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Transfer {
    Sum,
    /// From rank 0.
    Broadcast,
}

#[derive(Default)]
pub(super) struct Buckets {
    /// As long on every rank.
    host: Vec<f32>,
    staging: Option<(Buffer, usize)>,
    /// For each piece of the bucket, its place among the runs and in `staging`, and its length.
    pieces: Vec<(Addr, Addr, usize)>,
    tables: Vec<Addr>,
    commands: Vec<Command>,
}

impl Buckets {
    /// `runs` lie in memory of `store` that the caller has locked. Unless this rank has failed, they hold `total` floats.
    pub fn transfer(
        &mut self,
        session: &mut Session<'_>,
        store: &Store,
        transfer: Transfer,
        runs: &[Run],
        total: usize,
    ) -> Result<()> {
        let (mut runs, mut rest) = (runs.iter().copied(), None);
        let sends = transfer == Transfer::Sum || session.is_first();
        let receives = transfer == Transfer::Sum || !session.is_first();
        session.grow(&mut self.host, total.min(BUCKET).next_power_of_two())?;
        for len in (0..total).step_by(BUCKET).map(|start| BUCKET.min(total - start)) {
            let staging = session.try_to(|| self.lay_out(store, &mut runs, &mut rest, len)).unwrap_or_default();
            if sends {
                // SAFETY: both the staging buffer and the host's hold a bucket, and only this call uses them.
                session.try_to(|| unsafe {
                    self.copy(store, false)?;
                    store.device.0.download(staging, &mut self.host[..len])
                });
            }
            match transfer {
                Transfer::Sum => session.sum(&mut self.host[..len])?,
                Transfer::Broadcast => {
                    // Weights must not be replaced by a bucket that rank 0 failed to fill.
                    session.meet([0; 3])?;
                    session.broadcast(0, bytes_of(&mut self.host[..len]))?;
                }
            }
            if receives {
                // SAFETY: as above.
                session.try_to(|| unsafe {
                    store.device.0.upload(&self.host[..len], staging)?;
                    self.copy(store, true)
                });
            }
        }
        Ok(())
    }

    /// Takes the next `len` floats, first from the `rest` of a run that was cut. Returns where they are staged.
    fn lay_out(
        &mut self,
        store: &Store,
        runs: &mut impl Iterator<Item = Run>,
        rest: &mut Option<Run>,
        len: usize,
    ) -> Result<Addr> {
        let staging = match &self.staging {
            Some((buffer, room)) if *room >= len => buffer.addr(),
            _ => self.staging.insert((Buffer::new(store.device, self.host.len())?, self.host.len())).0.addr(),
        };
        let mut filled = 0;
        self.pieces.clear();
        while filled < len
            && let Some((at, whole)) = rest.take().or_else(|| runs.next())
        {
            let taken = whole.min(len - filled);
            self.pieces.try_push((at, staging.plus(filled), taken))?;
            *rest = (taken < whole).then(|| (at.plus(taken), whole - taken));
            filled += taken;
        }
        Ok(staging)
    }

    /// Copies the pieces to the staging buffer, or back. Neighbours of one length share a command.
    fn copy(&mut self, store: &Store, is_back: bool) -> Result<()> {
        let Self { pieces, tables, commands, .. } = self;
        tables.clear();
        commands.clear();
        for alike in pieces.chunk_by(|a, b| a.2 == b.2) {
            let mut table = |is_staged: bool| {
                let start = tables.len();
                tables.try_extend(alike.iter().map(|&(at, staged, _)| if is_staged { staged } else { at }))?;
                Span::tail_of(tables, start)
            };
            let (from, to) = (table(is_back)?, Target::replace(table(!is_back)?));
            commands.try_push(Command::Copy { from, to, block: Block::contiguous(alike[0].2) })?;
        }
        store.run(commands, Operands { tables, ..Operands::default() })
    }
}

pub(super) fn bytes_of(values: &mut [f32]) -> &mut [u8] {
    // SAFETY: the bytes are those of the floats, and any bytes make a float.
    unsafe { std::slice::from_raw_parts_mut(values.as_mut_ptr().cast(), size_of_val(values)) }
}
