//! Interprets element-wise programs a tile at a time, so that intermediate values stay in the first-level cache.

use std::ops::Range;

use super::elementary;
use super::simd::{Run, Simd, for_chunks, vectorized};
use crate::backend::program::{Instruction, Scalar};
use crate::backend::rule::Real;
use crate::backend::{Addr, Port, Program};

/// Floats in a register.
const TILE: usize = 256;
/// Floats in all registers. Fusion stops long before a program needs this many.
pub const REGISTER_FILE: usize = 256 * TILE;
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
}

pub unsafe fn run<S: Simd>(
    simd: S,
    program: &Program,
    ports: &[Port],
    tables: &[Addr],
    columns: Range<usize>,
    len: usize,
    registers: *mut f32,
) {
    assert!(program.registers * TILE <= REGISTER_FILE);
    vectorized!(simd, {
        let pitch = if len <= SHORT { len } else { len.next_multiple_of(S::LANES).min(TILE) };
        let together = if columns.len() * pitch <= TILE { columns.len() } else { TILE / pitch };
        // By port, what earlier tiles of a column add up to. A float would stop growing in a long sum.
        let mut sums = [0f64; u64::BITS as usize];
        let mut first = columns.start;
        while first < columns.end {
            let (columns, mut start) = (first..columns.end.min(first + together), 0);
            while start < len {
                let part = TILE.min(len - start);
                let (run, ends_columns) = (Run::new(simd, part), start + part == len);
                let tile = Tile { columns: columns.clone(), start, len: part, ends_columns, run, pitch };
                for instruction in &program.code {
                    step(simd, instruction, &tile, ports, tables, registers, &mut sums);
                }
                start += TILE;
            }
            first += together;
        }
    });
}

#[inline(always)]
unsafe fn step<S: Simd>(
    simd: S,
    instruction: &Instruction,
    tile: &Tile<S>,
    ports: &[Port],
    tables: &[Addr],
    registers: *mut f32,
    sums: &mut [f64],
) {
    let to = registers.add(instruction.to * TILE);
    let [a, b, c] = instruction.from.map(|register| registers.wrapping_add(register * TILE));
    let filled = (tile.columns.len() - 1) * tile.pitch + tile.len;
    let (zero, one) = (simd.splat(0.0), simd.splat(1.0));
    macro_rules! compute {
        ($($arg:ident),* => $value:expr) => {{
            let mut at = 0;
            while at < filled {
                $(let $arg = simd.load($arg.add(at));)*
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
        Scalar::Load(port) => load(simd, tile, &ports[port], columns(port), to),
        Scalar::Store(port) => store(simd, tile, &ports[port], columns(port), a, &mut sums[port]),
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
        Scalar::LnGamma => compute_apart!(a => a.map_lanes(elementary::ln_gamma)),
        Scalar::Floor => compute!(a => a.map_lanes(f32::floor)),
        Scalar::TanhSlope => compute!(a => elementary::tanh_slope(a)),
        Scalar::Digamma => compute_apart!(a => a.map_lanes(elementary::digamma)),
        Scalar::Add => compute!(a, b => a + b),
        Scalar::Sub => compute!(a, b => a - b),
        Scalar::Mul => compute!(a, b => a * b),
        Scalar::Div => compute!(a, b => a / b),
        Scalar::Pow => compute_apart!(a, b => a.zip_lanes(b, elementary::pow)),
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
        } else {
            for_chunks!(chunk in tile.run => {
                chunk.write(to.add(tile.start), port.accumulate, simd.load(from.add(chunk.offset)));
            });
        }
    }
}
