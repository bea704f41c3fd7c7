//! Interprets element-wise programs a tile at a time, so that intermediate values stay in the first-level cache.
//!
//! Instructions read and write the ports' own memory where they can, so most loads and stores copy nothing.

use std::mem::MaybeUninit;
use std::ops::Range;

use super::elementary;
use super::group::{Chunks, Group, for_groups};
use super::simd::{Chunk, MAX_LANES, Run, Simd, Vector, for_chunks, vectorized};
use crate::backend::program::{Instruction, Scalar};
use crate::backend::rule::Real;
use crate::backend::{Addr, Port, Program};

/// Floats in a register.
const TILE: usize = 512;
/// The distance between registers. The gap spreads them over the cache's sets.
const REGISTER_PITCH: usize = TILE + MAX_LANES;
/// Fusion stops long before a program needs this many.
const REGISTERS: usize = 256;
/// Floats in all registers. Single values have a second bank, since a result may take the register that it reads.
pub const REGISTER_FILE: usize = 2 * REGISTERS * REGISTER_PITCH;
/// Columns up to this long are packed into one run, value by value.
const SHORT: usize = 3;
/// The most longer columns in a tile.
const MAX_RUNS: usize = 32;
/// Work of this many values is unlikely to be in the nearer caches, so each tile fetches the next.
const MIN_TO_PREFETCH: usize = 16 << 10;

/// The part of the work that the registers hold: the same values of several columns.
struct Tile<S: Simd> {
    columns: Range<usize>,
    start: usize,
    len: usize,
    ends_columns: bool,
    /// Whether the columns are `SHORT`.
    is_packed: bool,
    /// Instructions work on this many runs: one for each column, or one for all if they are packed.
    runs: usize,
    run: Run<S>,
}

/// Where a value lies: its runs start at a table's entries, plus an offset in bytes.
#[derive(Clone, Copy)]
struct Home {
    table: *const Addr,
    offset: u64,
    /// The distance between the vectors of a run: 0 where one stands for all.
    step: usize,
    /// A register has room for whole vectors.
    is_register: bool,
}

impl Home {
    #[inline(always)]
    unsafe fn run(self, run: usize) -> *mut f32 {
        Addr((*self.table.add(run)).0 + self.offset).ptr()
    }

    #[inline(always)]
    unsafe fn put<S: Simd, const N: usize>(self, chunks: Chunks<S, N>, run: *mut f32, values: Group<S, N>) {
        if N == 1 && self.is_register { values.0[0].store(run.add(chunks.0.offset)) } else { chunks.store(run, values) }
    }

    #[inline(always)]
    unsafe fn reader(self, run: usize) -> Reader {
        Reader { at: self.run(run), step: self.step }
    }
}

/// Reads the vectors of a run in turn.
struct Reader {
    at: *const f32,
    step: usize,
}

impl Reader {
    #[inline(always)]
    unsafe fn next<S: Simd>(&mut self, chunk: Chunk<S>) -> Vector<S> {
        let vector = chunk.load_at(self.at);
        self.at = self.at.wrapping_add(self.step);
        vector
    }

    #[inline(always)]
    unsafe fn next_group<S: Simd, const N: usize>(&mut self, chunks: Chunks<S, N>) -> Group<S, N> {
        let group = chunks.load_every(self.at, self.step);
        self.at = self.at.wrapping_add(N * self.step);
        group
    }
}

struct Machine<'a> {
    ports: &'a [Port],
    tables: &'a [Addr],
    /// By register. An entry is set when its register is written.
    homes: [MaybeUninit<Home>; REGISTERS],
    /// By port, what earlier tiles of a column add up to. A float would stop growing in a long sum.
    sums: [MaybeUninit<f64>; u64::BITS as usize],
}

pub unsafe fn run<S: Simd>(
    simd: S,
    program: &Program,
    ports: &[Port],
    tables: &[Addr],
    all: Range<usize>,
    len: usize,
    registers: *mut f32,
) {
    static SAME_RUN: [Addr; MAX_RUNS] = [Addr::NULL; _];
    assert!(program.registers <= REGISTERS);
    vectorized!(simd, {
        let (is_packed, pitch) = (len <= SHORT, len.next_multiple_of(S::LANES).min(TILE));
        let together = match all.len() {
            _ if is_packed => TILE / (SHORT + 1),
            1 => 1,
            count => count.min(TILE / pitch).min(MAX_RUNS),
        };
        let mut run_starts = [MaybeUninit::uninit(); MAX_RUNS];
        for (run, start) in run_starts.iter_mut().enumerate().take(if is_packed { 1 } else { together }) {
            start.write(Addr::NULL.plus(run * pitch));
        }
        let prefetches = all.len() * len >= MIN_TO_PREFETCH && len <= TILE && !is_packed;
        let mut machine =
            Machine { ports, tables, homes: [MaybeUninit::uninit(); _], sums: [MaybeUninit::uninit(); _] };
        let (mut first, mut code) = (all.start, &program.code[..]);
        while first < all.end {
            let (columns, mut start) = (first..all.end.min(first + together), 0);
            while start < len {
                let part = TILE.min(len - start);
                let (runs, run_len) = if is_packed { (1, columns.len() * len) } else { (columns.len(), part) };
                let (run, ends_columns) = (Run::new(simd, run_len), start + part == len);
                let tile = Tile { columns: columns.clone(), start, len: part, ends_columns, is_packed, runs, run };
                for (position, instruction) in code.iter().enumerate() {
                    let to = machine.home_in_port(instruction, code.get(position + 1), &tile).unwrap_or_else(|| {
                        let (table, step, bank) = match instruction.scalar {
                            Scalar::Constant(_) => (SAME_RUN.as_ptr(), 0, 0),
                            Scalar::Load(_) if !is_packed => (run_starts.as_ptr().cast(), 0, 1),
                            _ => (run_starts.as_ptr().cast(), S::LANES, 0),
                        };
                        let offset = Addr::of(registers.add((bank * REGISTERS + instruction.to) * REGISTER_PITCH)).0;
                        Home { table, offset, step, is_register: true }
                    });
                    if prefetches && let Scalar::Load(port) | Scalar::Store(port) = instruction.scalar {
                        machine.prefetch(simd, port, columns.end..all.end.min(columns.end + together), len);
                    }
                    machine.step(simd, instruction, &tile, to);
                    machine.homes[instruction.to % REGISTERS].write(to);
                }
                code = &program.code[program.constants..];
                start += TILE;
            }
            first += together;
        }
    });
}

impl Machine<'_> {
    #[inline(always)]
    fn columns(&self, port: &Port, columns: &Range<usize>) -> &[Addr] {
        &self.tables[port.table.start as usize + columns.start..][..columns.len()]
    }

    #[inline(always)]
    fn prefetch<S: Simd>(&self, simd: S, port: usize, columns: Range<usize>, len: usize) {
        let port = &self.ports[port];
        for column in self.columns(port, &columns) {
            simd.prefetch_run(column.ptr(), if port.single { 1 } else { len });
        }
    }

    /// The memory of a port that an instruction's result can live in: the one that it loads, or the one that the next
    /// instruction overwrites with it.
    #[inline(always)]
    fn home_in_port<S: Simd>(
        &self,
        instruction: &Instruction,
        next: Option<&Instruction>,
        tile: &Tile<S>,
    ) -> Option<Home> {
        let port = match (instruction.scalar, next) {
            _ if tile.is_packed => return None,
            (Scalar::Load(port), _) => &self.ports[port],
            (Scalar::Constant(_) | Scalar::Store(_), _) => return None,
            (_, Some(&Instruction { scalar: Scalar::Store(port), from, .. }))
                if from[0] == instruction.to && !self.ports[port].accumulate =>
            {
                &self.ports[port]
            }
            _ => return None,
        };
        let (table, offset) = (self.columns(port, &tile.columns).as_ptr(), Addr::NULL.plus(tile.start).0);
        (!port.single).then_some(Home { table, offset, step: S::LANES, is_register: false })
    }

    #[inline(always)]
    unsafe fn step<S: Simd>(&mut self, simd: S, instruction: &Instruction, tile: &Tile<S>, to: Home) {
        let [a, b, c] = instruction.from.map(|register| &self.homes[register % REGISTERS]);
        let (zero, one) = (simd.splat(0.0), simd.splat(1.0));
        macro_rules! for_runs {
            ($($arg:ident),*; $each:ident!($chunk:ident), $result:ident => $body:block) => {{
                $(let $arg = $arg.assume_init();)*
                let (runs, span) = (tile.runs, tile.run);
                for run in 0..runs {
                    $(let mut $arg = $arg.reader(run);)*
                    let $result = to.run(run);
                    $each!($chunk in span => $body);
                }
            }};
        }
        macro_rules! compute {
            ($($arg:ident),* => $value:expr) => {
                for_runs!($($arg),*; for_chunks!(chunk), result => {
                    $(let $arg = $arg.next(chunk);)*
                    to.put(Chunks(chunk), result, Group([$value]));
                })
            };
        }
        // A long function gets a body of its own, so that setting up its constants costs the other instructions nothing.
        macro_rules! compute_apart {
            ($($formula:tt)*) => { vectorized!(simd, { compute!($($formula)*) }) };
        }
        macro_rules! in_groups {
            ($arg:ident => $values:expr) => {
                vectorized!(simd, {
                    for_runs!($arg; for_groups!(chunks), result => {
                        let $arg = $arg.next_group(chunks);
                        to.put(chunks, result, $values);
                    })
                })
            };
        }
        match instruction.scalar {
            Scalar::Load(_) if !to.is_register => {}
            Scalar::Load(port) => self.load(simd, tile, port, to),
            Scalar::Store(port) => self.store(simd, tile, port, a.assume_init()),
            Scalar::Constant(value) => simd.splat(value).store(to.run(0)),
            Scalar::Neg => compute!(a => -a),
            Scalar::Abs => compute!(a => a.abs()),
            Scalar::Rectify => compute!(a => zero.or_else(a.at_most(zero), a)),
            Scalar::Sqrt => compute!(a => a.sqrt()),
            Scalar::Exp => in_groups!(a => a.exp()),
            Scalar::Ln => compute_apart!(a => a.ln()),
            Scalar::Ln1p => compute_apart!(a => a.ln_1p()),
            Scalar::Tanh => in_groups!(a => a.tanh()),
            Scalar::Logistic => in_groups!(a => a.logistic()),
            Scalar::Sin => compute_apart!(a => elementary::sin(a)),
            Scalar::Cos => compute_apart!(a => elementary::cos(a)),
            Scalar::Atan => compute_apart!(a => elementary::atan(a)),
            Scalar::Erf => compute_apart!(a => elementary::erf(a)),
            Scalar::LnGamma => compute_apart!(a => elementary::ln_gamma(a)),
            Scalar::Floor => compute!(a => a.map_lanes(f32::floor)),
            Scalar::TanhSlope => in_groups!(a => a.tanh_slope()),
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

    /// Packs short columns into a register, or spreads each single value over a vector.
    #[inline(always)]
    unsafe fn load<S: Simd>(&self, simd: S, tile: &Tile<S>, port: usize, to: Home) {
        let port = &self.ports[port];
        for (position, column) in self.columns(port, &tile.columns).iter().enumerate() {
            if tile.is_packed {
                for i in 0..SHORT.min(tile.len) {
                    *to.run(0).add(position * tile.len + i) = *column.ptr().add(if port.single { 0 } else { i });
                }
            } else {
                simd.splat(*column.ptr()).store(to.run(position));
            }
        }
    }

    #[inline(always)]
    unsafe fn store<S: Simd>(&mut self, simd: S, tile: &Tile<S>, number: usize, from: Home) {
        let (port, mut sum) = (self.ports[number], self.sums[number]);
        let write = |to: *mut f32, value: f32| *to = if port.accumulate { *to + value } else { value };
        for (position, column) in self.columns(&port, &tile.columns).iter().enumerate() {
            if tile.is_packed {
                let values =
                    (0..SHORT.min(tile.len)).map(|i| *from.run(0).add(from.step.min(1) * (position * tile.len + i)));
                match port.single {
                    true => write(column.ptr(), values.sum()),
                    false => values.enumerate().for_each(|(i, value)| write(column.plus(i).ptr(), value)),
                }
                continue;
            }
            let (mut from, to) = (from.reader(position), column.plus(tile.start).ptr());
            if port.single {
                let mut lanes = simd.splat(0.0);
                for_chunks!(chunk in tile.run => { lanes = lanes + from.next(chunk) });
                let total = f64::from(lanes.sum()) + if tile.start > 0 { sum.assume_init() } else { 0.0 };
                sum.write(total);
                if tile.ends_columns {
                    write(column.ptr(), total as f32);
                }
            } else if port.accumulate || from.at != to {
                for_chunks!(chunk in tile.run => { chunk.write(to, port.accumulate, from.next(chunk)) });
            }
        }
        self.sums[number] = sum;
    }
}
