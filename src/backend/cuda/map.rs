//! Element-wise programs, in the form that `kernels/map.cuh` interprets.

use super::encode::Encoder;
use super::phases::Access;
use super::script::{Argument, job};
use super::source::{RESERVED_BYTES, THREADS, WARP, opcode};
use crate::backend::program::Scalar;
use crate::backend::{Addr, CommandList, Operands, Port, Program, Recorder};
use crate::error::{Result, ensure};
use crate::fallible::TryGrow;

/// The values of a register that one thread holds.
const VALUES: usize = 4;
/// An instruction names a register in one byte.
const MAX_REGISTERS: usize = 1 << u8::BITS;
const MAX_PORTS: usize = u64::BITS as usize;
/// One team sums a column up to this many passes long. Longer ones are summed in parts, and then the parts are.
const MAX_PASSES_ALONE: usize = 4;

type Ports = smallvec::SmallVec<usize, 16>;

pub fn record(write: impl FnOnce(&Recorder)) -> Program {
    let recorder = Recorder::default();
    write(&recorder);
    recorder.finish()
}

impl Encoder<'_> {
    pub fn map(&mut self, program: &Program, ports: &[Port], columns: usize, len: usize) -> Result<()> {
        let (mut inputs, mut outputs) = (Ports::new(), Ports::new());
        for instruction in &program.code {
            match instruction.scalar {
                Scalar::Load(port) => inputs.push(port),
                Scalar::Store(port) => outputs.push(port),
                _ => {}
            }
        }
        if columns * len * outputs.len() == 0 {
            return Ok(());
        }
        let sums = outputs.iter().filter(|&&port| ports[port].single).count();
        let first_own = inputs.len() + outputs.len() + sums;
        let listing_bytes = (program.code.len() + outputs.len() + 1) * size_of::<u64>();
        let room = (self.driver.chip.shared_bytes - RESERVED_BYTES).saturating_sub(listing_bytes);
        let registers = first_own + program.registers;
        let active = (room / (registers * size_of::<[f32; VALUES]>()) / WARP * WARP).min(THREADS);
        ensure!(active > 0 && registers <= MAX_REGISTERS, "an element-wise function is too long for this GPU");

        let width = len.div_ceil(VALUES).next_power_of_two().min(WARP);
        let passes = len.div_ceil(width * VALUES);
        let together = match sums {
            0 => 1,
            _ => (passes * columns * width).div_ceil(active * self.driver.blocks).max(MAX_PASSES_ALONE),
        };
        let segments = passes.div_ceil(together);
        let (mut described, mut split_sums) = ([(0, 0); 2 * MAX_PORTS], Vec::new());
        for (position, mut port) in inputs.iter().chain(&outputs).map(|&port| ports[port]).enumerate() {
            let access = if position < inputs.len() { Access::Read } else { Access::to(port.accumulate) };
            let table = if port.single && access != Access::Read && segments > 1 {
                let parts = self.scratch.allocate(columns * segments)?;
                split_sums.try_push((parts, port))?;
                port.accumulate = false;
                let parts = (0..columns).map(|column| parts.plus(column * segments));
                self.with_table(parts, |this, parts| this.queue.script.add_table(parts, segments, Access::Write))?
            } else {
                self.queue.script.add_table(
                    self.operands.table(port.table),
                    if port.single { 1 } else { len },
                    access,
                )?
            };
            described[position] = (table, u64::from(port.single) << 32 | u64::from(port.accumulate) << 48);
        }
        let (words, count) = (&mut self.queue.script.words, inputs.len() + outputs.len());
        let listing = words.len();
        ensure!(listing - described[0].0 <= u32::MAX as usize, "an element-wise function has too many columns");
        words.try_extend(described[..count].iter().map(|&(table, flags)| (listing - table) as u64 | flags))?;
        words.try_reserve(program.code.len())?;
        translate(program, [0, inputs.len(), first_own], words);
        job!(
            self,
            Map,
            self.blocks_for(columns * segments * width),
            [
                Argument::Word(listing),
                inputs.len(),
                outputs.len(),
                program.code.len() - inputs.len(),
                columns,
                len,
                width,
                together * width * VALUES,
                active,
            ]
        )?;
        split_sums.into_iter().try_for_each(|(parts, port)| self.add_up(parts, segments, port))
    }

    /// Sums each column's run of `len` parts into a port.
    fn add_up(&mut self, parts: Addr, len: usize, port: Port) -> Result<()> {
        let (mut list, columns) = (CommandList::default(), self.operands.table(port.table));
        let (from, table) = (list.run_of(parts, columns.len(), len)?, list.table(columns.iter().copied())?);
        list.ports.try_extend([Port { table: from, ..Port::default() }, Port { table, ..port }].into_iter())?;
        self.map_over(&record(|recorder| recorder.store(1, recorder.load(0))), &list, columns.len(), len)
    }

    /// Runs a program whose tables are in `list`.
    pub fn map_over(&mut self, program: &Program, list: &CommandList, columns: usize, len: usize) -> Result<()> {
        let Self { driver, current, queue, scratch, .. } = self;
        let operands = Operands { tables: &list.tables, ..Operands::default() };
        Encoder { driver, current, queue, scratch, operands }.map(program, &list.ports, columns, len)
    }
}

/// Inputs are loaded before the code runs and outputs are stored after it, so each has a register of its own.
fn translate(program: &Program, [mut input, mut output, first_own]: [usize; 3], words: &mut Vec<u64>) {
    let mut homes = [0u8; MAX_REGISTERS];
    for instruction in &program.code {
        let from = instruction.from.map(|register| homes[register]);
        let (to, operands) = match instruction.scalar {
            Scalar::Load(_) => {
                (homes[instruction.to], input) = (input as u8, input + 1);
                continue;
            }
            Scalar::Store(_) => {
                output += 1;
                (output - 1, from[0].into())
            }
            Scalar::Constant(value) => (first_own + instruction.to, value.to_bits()),
            _ => (first_own + instruction.to, u32::from_le_bytes([from[0], from[1], from[2], 0])),
        };
        homes[instruction.to] = to as u8;
        words.push(opcode(instruction.scalar) | (to as u64) << 16 | u64::from(operands) << 32);
    }
}
