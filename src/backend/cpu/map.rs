//! Interprets element-wise programs a tile at a time, so that intermediate values stay in the first-level cache.

use std::mem::MaybeUninit;
use std::ops::Range;

use super::elementary;
use super::simd::{Run, Simd, for_chunks, vectorized};
use crate::backend::program::{Instruction, Scalar};
use crate::backend::rule::Real;
use crate::backend::{Addr, Port, Program};

/// Floats in a register.
const TILE: usize = 256;
/// Fusion stops long before a program needs this many.
const REGISTERS: usize = 256;
/// Floats in all registers.
pub const REGISTER_FILE: usize = REGISTERS * TILE;
/// Columns up to this long are packed into a tile value by value; longer ones are padded to whole vectors.
const SHORT: usize = 3;

/// The part of the work that the registers hold: the same values of several columns.
#[derive(Clone)]
struct Tile<S: Simd> {
    columns: Range<usize>,
    start: usize,
    len: usize,
    ends_columns: bool,
    run: Run<S>,
    /// The distance between columns in a register.
    pitch: usize,
    /// Whether it is whole vectors of one column, so that a port's memory can stand in for a register.
    is_direct: bool,
}

/// Where each register's values are: in its own memory, or in a port's. An entry is set when its register is written.
type Homes = [MaybeUninit<*mut f32>; REGISTERS];

pub unsafe fn run<S: Simd>(
    simd: S,
    program: &Program,
    ports: &[Port],
    tables: &[Addr],
    columns: Range<usize>,
    len: usize,
    registers: *mut f32,
) {
    assert!(program.registers <= REGISTERS);
    vectorized!(simd, {
        let pitch = if len <= SHORT { len } else { len.next_multiple_of(S::LANES).min(TILE) };
        let together = if columns.len() * pitch <= TILE { columns.len() } else { TILE / pitch };
        // By port, what earlier tiles of a column add up to. A float would stop growing in a long sum.
        let mut sums = [0f64; u64::BITS as usize];
        let mut homes: Homes = [MaybeUninit::uninit(); _];
        let (mut first, mut code) = (columns.start, &program.code[..]);
        while first < columns.end {
            let (columns, mut start) = (first..columns.end.min(first + together), 0);
            while start < len {
                let part = TILE.min(len - start);
                let (run, ends_columns) = (Run::new(simd, part), start + part == len);
                let is_direct = columns.len() == 1 && part.is_multiple_of(S::LANES) && len > SHORT;
                let tile = Tile { columns: columns.clone(), start, len: part, ends_columns, run, pitch, is_direct };
                for (position, instruction) in code.iter().enumerate() {
                    let in_port = home_in_port(instruction, code.get(position + 1), &tile, ports, tables);
                    let to = in_port.unwrap_or(registers.add(instruction.to * TILE));
                    step(simd, instruction, &tile, ports, tables, to, &homes, &mut sums);
                    homes[instruction.to].write(to);
                }
                // No later tile is larger than the first, so the constants that it wrote serve them all.
                code = &program.code[program.constants..];
                start += TILE;
            }
            first += together;
        }
    });
}

/// The memory of a port that an instruction's result can live in, which saves a copy: the one that it loads,
/// or the one that the next instruction overwrites with it.
#[inline(always)]
unsafe fn home_in_port<S: Simd>(
    instruction: &Instruction,
    next: Option<&Instruction>,
    tile: &Tile<S>,
    ports: &[Port],
    tables: &[Addr],
) -> Option<*mut f32> {
    let port = match (instruction.scalar, next) {
        _ if !tile.is_direct => return None,
        (Scalar::Load(port), _) => &ports[port],
        (Scalar::Constant(_) | Scalar::Store(_), _) => return None,
        (_, Some(&Instruction { scalar: Scalar::Store(port), from, .. }))
            if from[0] == instruction.to && !ports[port].accumulate =>
        {
            &ports[port]
        }
        _ => return None,
    };
    (!port.single).then(|| tables[port.table.range()][tile.columns.start].ptr().add(tile.start))
}

#[inline(always)]
#[expect(clippy::too_many_arguments, reason = "it is the body of the loop in `run`")]
unsafe fn step<S: Simd>(
    simd: S,
    instruction: &Instruction,
    tile: &Tile<S>,
    ports: &[Port],
    tables: &[Addr],
    to: *mut f32,
    homes: &Homes,
    sums: &mut [f64],
) {
    let [a, b, c] = instruction.from.map(|register| homes[register % REGISTERS]);
    let filled = (tile.columns.len() - 1) * tile.pitch + tile.len;
    let (zero, one) = (simd.splat(0.0), simd.splat(1.0));
    macro_rules! compute {
        ($($arg:ident),* => $value:expr) => {{
            let mut at = 0;
            while at < filled {
                $(let $arg = simd.load($arg.assume_init().add(at));)*
                $value.store(to.add(at));
                at += S::LANES;
            }
        }};
    }
    // A long function gets a body of its own, so that setting up its constants costs the other instructions nothing.
    macro_rules! compute_apart {
        ($($formula:tt)*) => { vectorized!(simd, { compute!($($formula)*) }) };
    }
    let columns = |port: usize| &tables[ports[port].table.range()][tile.columns.clone()];
    match instruction.scalar {
        Scalar::Load(port) if tile.is_direct && !ports[port].single => {}
        Scalar::Load(port) => load(simd, tile, &ports[port], columns(port), to),
        Scalar::Store(port) => store(simd, tile, &ports[port], columns(port), a.assume_init(), &mut sums[port]),
        Scalar::Constant(value) => compute!(=> simd.splat(value)),
        Scalar::Neg => compute!(a => -a),
        Scalar::Abs => compute!(a => a.abs()),
        Scalar::Sqrt => compute!(a => a.sqrt()),
        Scalar::Exp => compute!(a => a.exp()),
        Scalar::Ln => compute!(a => a.ln()),
        Scalar::Ln1p => compute_apart!(a => a.ln_1p()),
        Scalar::Tanh => compute!(a => a.tanh()),
        Scalar::Logistic => compute!(a => a.logistic()),
        Scalar::Sin => compute_apart!(a => elementary::sin(a)),
        Scalar::Cos => compute_apart!(a => elementary::cos(a)),
        Scalar::Atan => compute_apart!(a => elementary::atan(a)),
        Scalar::Erf => compute_apart!(a => elementary::erf(a)),
        Scalar::LnGamma => compute_apart!(a => elementary::ln_gamma(a)),
        Scalar::Floor => compute!(a => a.map_lanes(f32::floor)),
        Scalar::TanhSlope => compute!(a => elementary::tanh_slope(a)),
        Scalar::Digamma => compute_apart!(a => elementary::digamma(a)),
        Scalar::Add => compute!(a, b => a + b),
        Scalar::Sub => compute!(a, b => a - b),
        Scalar::Mul => compute!(a, b => a * b),
        Scalar::Div => compute!(a, b => a / b),
        Scalar::Pow => compute_apart!(a, b => elementary::pow(a, b)),
        Scalar::AtMost => compute!(a, b => one.or_else(a.at_most(b), zero)),
        Scalar::Equal => compute!(a, b => one.or_else(a.equals(b), zero)),
        Scalar::Select => compute!(a, b, c => c.or_else(a.equals(zero), b)),
    }
}

#[inline(always)]
unsafe fn load<S: Simd>(simd: S, tile: &Tile<S>, port: &Port, columns: &[Addr], register: *mut f32) {
    for (position, column) in columns.iter().enumerate() {
        let (from, to) = (column.ptr(), register.add(position * tile.pitch));
        if tile.pitch <= SHORT {
            for i in 0..SHORT.min(tile.len) {
                *to.add(i) = *from.add(if port.single { 0 } else { i });
            }
        } else if port.single {
            for_chunks!(chunk in tile.run => { simd.splat(*from).store(to.add(chunk.offset)) });
        } else {
            for_chunks!(chunk in tile.run => { chunk.load(from.add(tile.start)).store(to.add(chunk.offset)) });
        }
    }
}

#[inline(always)]
unsafe fn store<S: Simd>(
    simd: S,
    tile: &Tile<S>,
    port: &Port,
    columns: &[Addr],
    register: *const f32,
    earlier: &mut f64,
) {
    for (position, column) in columns.iter().enumerate() {
        let (from, to) = (register.add(position * tile.pitch), column.ptr());
        if port.single {
            let mut sum = simd.splat(0.0);
            for_chunks!(chunk in tile.run => { sum = sum + chunk.load(from) });
            *earlier = f64::from(sum.sum()) + if tile.start > 0 { *earlier } else { 0.0 };
            if tile.ends_columns {
                *to = if port.accumulate { *to + *earlier as f32 } else { *earlier as f32 };
            }
        } else if tile.pitch <= SHORT {
            for i in 0..SHORT.min(tile.len) {
                *to.add(i) = if port.accumulate { *to.add(i) + *from.add(i) } else { *from.add(i) };
            }
        } else if port.accumulate || from != to.add(tile.start) {
            for_chunks!(chunk in tile.run => {
                chunk.write(to.add(tile.start), port.accumulate, simd.load(from.add(chunk.offset)));
            });
        }
    }
}
