//! The CPU backend. Each kernel is written once over `Simd` and chosen at run time.
//!
//! Every unsafe function below this module has the contract of `Backend`: the addresses that it is given are valid
//! for the lengths that its command implies. Each is unsafe for that one reason, from its first line to its last.

#![allow(unsafe_op_in_unsafe_fn)]

mod activations;
mod copy;
mod elementary;
mod group;
mod intrinsics;
mod lstm;
mod map;
mod pages;
mod product;
mod random;
mod settings;
mod sharing;
mod simd;
mod softmax;
mod structured;
mod threads;
mod update;

use std::ptr;

use product::Products;
use settings::Cpu;
pub(super) use settings::{chosen, variants};
use simd::{Simd, with_simd};
use threads::{Part, Team};
pub use threads::{set_threads, share_processors, threads};

use super::{Addr, Arena, Backend, Command, Operands, Rule, Scaling, Table, Update, UpdateSpan};
use crate::error::Result;

impl Addr {
    #[inline(always)]
    fn ptr(self) -> *mut f32 {
        ptr::with_exposed_provenance_mut(self.0 as usize)
    }

    #[inline(always)]
    fn of(pointer: *mut f32) -> Self {
        Self(pointer.expose_provenance() as u64)
    }
}

impl Backend for Cpu {
    fn allocate(&self, len: usize) -> Result<Addr> {
        pages::allocate(len).map(Addr::of)
    }

    unsafe fn release(&self, at: Addr, len: usize) {
        pages::release(at.ptr(), len);
    }

    fn host_pointer(&self, at: Addr) -> Option<*mut f32> {
        Some(at.ptr())
    }

    unsafe fn upload(&self, from: &[f32], to: Addr) -> Result<()> {
        ptr::copy(from.as_ptr(), to.ptr(), from.len());
        Ok(())
    }

    unsafe fn download(&self, from: Addr, to: &mut [f32]) -> Result<()> {
        ptr::copy(from.ptr(), to.as_mut_ptr(), to.len());
        Ok(())
    }

    unsafe fn run(&self, commands: &[Command], operands: Operands<'_>, scratch: &mut Arena) -> Result<()> {
        const _: () = assert!(map::REGISTER_FILE <= threads::SCRATCH && product::WORKSPACE <= threads::SCRATCH);
        let is_plain =
            |command: &Command| matches!(command, Command::Fill { .. } | Command::Random { .. } | Command::Copy { .. });
        let team =
            Team::new(if commands.iter().all(is_plain) { Addr::NULL } else { scratch.allocate(threads::SCRATCH)? });
        let workspace = structured::workspace(commands, scratch)?;
        let mut products = Products::new(self.products, commands, scratch)?;
        with_simd!(self.isa, |simd| commands.iter().for_each(|command| share(
            simd,
            command,
            &operands,
            &team,
            workspace,
            &mut products
        )));
        Ok(())
    }

    unsafe fn squared_gradient_norm(&self, spans: &[UpdateSpan]) -> Result<f64> {
        Ok(with_simd!(self.isa, |simd| sharing::norm(&Team::new(Addr::NULL), spans, |spans| {
            update::squared_gradient_norm(simd, spans)
        })))
    }

    unsafe fn update(&self, update: &Update, spans: &[UpdateSpan]) -> Result<()> {
        let apply = |spans: &[UpdateSpan]| with_simd!(self.isa, |simd| update::apply(simd, update, spans));
        match update.rule {
            // It normalises each span, and sharing would cut them.
            Rule::Exponentiated { .. } => apply(spans),
            _ => sharing::update(&Team::new(Addr::NULL), spans, apply),
        }
        Ok(())
    }

    unsafe fn scale(&self, runs: &[Scaling]) -> Result<()> {
        with_simd!(self.isa, |simd| update::scale(simd, runs));
        Ok(())
    }
}

/// Runs a command on as many threads as it is worth.
#[inline(always)]
unsafe fn share<S: Simd>(
    simd: S,
    command: &Command,
    operands: &Operands<'_>,
    team: &Team,
    workspace: *mut f32,
    products: &mut Products,
) {
    match command {
        Command::Product(product) => products.multiply(simd, product, operands, team),
        Command::OuterSum(sum) => products.outer_sum(simd, sum, operands, team),
        Command::Structured(command) => structured::run(simd, command, operands, workspace),
        _ => {
            let shared = if team.is_alone() { None } else { sharing::independent_columns(command, operands, team) };
            let (columns, nanos) = shared.unwrap_or_default();
            team.split(nanos, columns, |part| run(simd, command, operands, part));
        }
    }
}

/// Runs one part's share of a command's columns.
unsafe fn run<S: Simd>(simd: S, command: &Command, operands: &Operands<'_>, part: Part) {
    let table = |table: Table| operands.table(table.part(part.of(table.len())));
    match *command {
        Command::Fill { at, len, value } => copy::fill(simd, at.plus(part.of(len).start), part.of(len).len(), value),
        Command::Clock { to } => to.ptr().cast::<u64>().write_unaligned(super::clock().to_le()),
        Command::Upload { offsets, to, len } => {
            for (offset, to) in table(offsets).iter().zip(table(to)) {
                ptr::copy_nonoverlapping(operands.host[offset.0 as usize..][..len].as_ptr(), to.ptr(), len);
            }
        }
        Command::Random { at, len, key, distribution } => random::fill(simd, at, len, key, distribution),
        Command::Copy { from, to, ref block } => copy::blocks(simd, table(from), table(to.table), to.accumulate, block),
        Command::Map { program, ports, columns, len } => {
            let (program, ports) = (&operands.programs[program as usize], &operands.ports[ports.range()]);
            map::run(simd, program, ports, operands.tables, part.of(columns), len, part.scratch.ptr());
        }
        Command::Product(_) | Command::OuterSum(_) | Command::Structured(_) => {
            unreachable!("it is not shared by columns")
        }
        Command::Softmax { log, scores, outputs, len } => {
            softmax::forward(simd, log, table(scores), table(outputs), len)
        }
        Command::SoftmaxBackward { log, outputs, gradients, to, len } => {
            softmax::backward(simd, log, [outputs, gradients, to.table].map(table), to.accumulate, len);
        }
        Command::SoftmaxLoss { scores, picked, losses, saved, len } => {
            softmax::loss(simd, [scores, picked, losses, saved].map(table), len);
        }
        Command::SoftmaxLossBackward { scores, saved, gradients, to, picked, len } => {
            softmax::loss_backward(simd, [scores, saved, gradients, to.table, picked].map(table), to.accumulate, len);
        }
        Command::LstmCell { gates, cells, states, saved, hidden, forget_bias } => {
            lstm::forward(simd, [gates, states, saved].map(table), cells.map(table), hidden, forget_bias);
        }
        Command::LstmCellBackward { saved, gradients, to_gates, cells, hidden } => {
            let tables = [saved, gradients, to_gates.table].map(table);
            lstm::backward(simd, tables, cells.map(|cells| cells.map(table)), to_gates.accumulate, hidden);
        }
    }
}
