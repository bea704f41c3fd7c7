//! Matrix products: by our tiles where they are small or narrow, and by cuBLAS where they are large.

use std::ops::Range;

use smallvec::SmallVec;

use super::blas::{Blas, Gemm, Strided};
use super::encode::Encoder;
use super::phases::Access::{self, Read, Write};
use super::script::{hull, job};
use super::source::{CHUNK, TILE};
use crate::backend::{Addr, Block, Command, LSTM_SAVED, Matrix, OuterSum, Product};
use crate::error::Result;

/// The multiply-adds from which cuBLAS repays ending the kernel and gathering the columns. A step of a recurrence is
/// narrow, and gains from finding its weights in shared memory, so it must be larger.
const MIN_FOR_BLAS: usize = 1 << 27;
const MIN_NARROW_FOR_BLAS: usize = 1 << 30;
const NARROW: usize = 2 * TILE;
/// Results that lie in more runs than this are computed aside and then copied.
const MAX_RUNS: usize = 4;
/// A sum of more chunks than this is shared between blocks even if its result must be prepared first.
const MAX_CHUNKS_ALONE: usize = 8;

type Runs = SmallVec<(Range<usize>, Strided), MAX_RUNS>;

/// The size of a product.
#[derive(Clone, Copy)]
struct Size {
    rows: usize,
    columns: usize,
    depth: usize,
}

impl Size {
    fn of(product: &Product) -> Self {
        let Matrix { rows, cols, .. } = product.matrix;
        let (rows, depth) = if product.transposed { (cols, rows) } else { (rows, cols) };
        Self { rows, columns: product.inputs.len(), depth }
    }

    fn is_large(self) -> bool {
        let Self { rows, columns, depth } = self;
        let least = if columns <= NARROW { MIN_NARROW_FOR_BLAS } else { MIN_FOR_BLAS };
        (rows * depth).saturating_mul(columns) >= least && rows.max(columns).max(depth) <= i32::MAX as usize
    }

    fn tiles(self) -> usize {
        self.rows.div_ceil(TILE) * self.columns.div_ceil(TILE)
    }
}

/// cuBLAS is faster on columns that are aligned for wide loads.
fn padded(len: usize) -> usize {
    len.next_multiple_of(4).min(i32::MAX as usize)
}

/// Cuts columns of `len` values into runs that each lie evenly, unless there are more than `MAX_RUNS`.
fn even_runs(columns: &[Addr], len: usize) -> Option<Runs> {
    let (mut runs, mut start) = (SmallVec::new(), 0);
    while let Some(&at) = columns.get(start) {
        let gap = columns.get(start + 1).map_or(0, |next| next.0.wrapping_sub(at.0) as usize / size_of::<f32>());
        let step = if (len..=i32::MAX as usize).contains(&gap) { gap } else { len };
        let count = (0..).zip(&columns[start..]).take_while(|&(i, &column)| column == at.plus(i * step)).count();
        (runs.len() < MAX_RUNS).then(|| runs.push((start..start + count, Strided { at, step })))?;
        start += count;
    }
    Some(runs)
}

impl Encoder<'_> {
    fn goes_to_blas(&mut self, size: Size) -> Result<bool> {
        if size.is_large() && self.queue.blas.is_none() {
            self.queue.blas = Some(Blas::open(self.driver, self.current)?);
        }
        Ok(size.is_large() && matches!(self.queue.blas, Some(Some(_))))
    }

    /// How many terms of each sum a block takes, and how many blocks that keeps busy.
    fn parts(&self, size: Size, accumulate: bool) -> (usize, usize) {
        let (chunks, blocks) = (size.depth.div_ceil(CHUNK), self.driver.blocks);
        let parts = if accumulate || chunks > MAX_CHUNKS_ALONE { (blocks / size.tiles()).clamp(1, chunks) } else { 1 };
        let part = chunks.div_ceil(parts) * CHUNK;
        (part, blocks.min(size.tiles() * size.depth.div_ceil(part)))
    }

    pub fn product(&mut self, product: &Product) -> Result<()> {
        let (size @ Size { rows, columns, depth }, &Product { matrix, transposed, inputs, addends, outputs }) =
            (Size::of(product), product);
        if self.goes_to_blas(size)? {
            return self.large_product(product);
        }
        let (part, blocks) = self.parts(size, addends == Some(outputs));
        let accumulate = part < depth || addends == Some(outputs);
        if accumulate {
            self.start_from_addends(product)?;
        }
        job!(
            self,
            Product,
            blocks,
            [
                rows,
                columns,
                depth,
                part,
                self.queue.script.span(matrix.at, rows * depth, Read)?,
                transposed,
                self.table(inputs, depth, Read)?,
                self.optional(addends.filter(|_| !accumulate), rows, Read)?,
                self.table(outputs, rows, Access::to(accumulate))?,
                accumulate,
            ]
        )
    }

    /// Makes the outputs ready to be added to.
    fn start_from_addends(&mut self, product: &Product) -> Result<()> {
        let (outputs, rows) = (self.operands.table(product.outputs), Size::of(product).rows);
        match product.addends.map(|addends| self.operands.table(addends)) {
            None => self.fill(outputs, rows, 0.0),
            Some(addends) if addends == outputs => Ok(()),
            Some(addends) => self.copy(addends, outputs, false, Block::contiguous(rows)),
        }
    }

    /// Adds one job for a product and the LSTM cells that follow it, if it can. Returns whether it did.
    pub fn lstm_step(&mut self, product: &Product, next: Option<&Command>) -> Result<bool> {
        let Some(&Command::LstmCell { gates, cells, states, saved, hidden, forget_bias }) = next else {
            return Ok(false);
        };
        let (size @ Size { rows, columns, depth }, operands) = (Size::of(product), self.operands);
        let is_step = !product.transposed
            && rows == 4 * hidden
            && product.addends != Some(product.outputs)
            && operands.table(gates) == operands.table(product.outputs);
        if !is_step || size.is_large() {
            return Ok(false);
        }
        // Where memory is reused, or the cell comes from the same product, one block would spoil another's operands.
        let touch = |table, len, access| hull(operands.table(table), len, access);
        let [new_states, new_saved] = [touch(states, 2 * hidden, Write), touch(saved, LSTM_SAVED * hidden, Write)];
        let mut read = [(product.inputs, depth)].into_iter().chain(product.addends.map(|addends| (addends, rows)));
        let is_spoilt = read
            .any(|(table, len)| [new_states, new_saved].iter().any(|new| new.clashes(&touch(table, len, Read))))
            || cells.is_some_and(|cells| touch(cells, hidden, Read).clashes(&touch(gates, rows, Write)));
        if is_spoilt {
            return Ok(false);
        }
        let [last, states, saved] = self.cells(cells, states, saved, hidden)?;
        job!(
            self,
            LstmStep,
            size.tiles().min(self.driver.blocks),
            [
                last,
                states,
                saved,
                hidden,
                forget_bias,
                columns,
                depth,
                self.queue.script.span(product.matrix.at, rows * depth, Read)?,
                self.table(product.inputs, depth, Read)?,
                self.optional(product.addends, rows, Read)?,
                self.table(gates, rows, Write)?,
            ]
        )?;
        Ok(true)
    }

    pub fn outer_sum(&mut self, &OuterSum { target, accumulate, left, right }: &OuterSum) -> Result<()> {
        let size @ Size { rows, columns, depth } = Size { rows: target.rows, columns: target.cols, depth: left.len() };
        if self.goes_to_blas(size)? {
            let mut room = self.passing(depth * (padded(rows) + padded(columns)))?;
            let factors = [
                self.evenly(self.operands.table(left), rows, &mut room)?,
                self.evenly(self.operands.table(right), columns, &mut room)?,
            ];
            let result = Strided { at: target.at, step: rows };
            self.gemm(Gemm { rows, columns, depth, factors, transposed: [false, true], result, accumulate })?;
            return Ok(());
        }
        let (part, blocks) = self.parts(size, accumulate);
        if part < depth && !accumulate {
            self.fill(&[target.at], rows * columns, 0.0)?;
        }
        let accumulate = accumulate || part < depth;
        job!(
            self,
            OuterSum,
            blocks,
            [
                rows,
                columns,
                depth,
                part,
                self.queue.script.span(target.at, rows * columns, Access::to(accumulate))?,
                self.table(left, rows, Read)?,
                self.table(right, columns, Read)?,
                accumulate,
            ]
        )
    }

    fn large_product(&mut self, product: &Product) -> Result<()> {
        let Size { rows, columns, depth } = Size::of(product);
        let (weights, outputs) =
            (Strided { at: product.matrix.at, step: product.matrix.rows }, self.operands.table(product.outputs));
        let runs = even_runs(outputs, rows);
        let mut room = self.passing(columns * (padded(depth) + if runs.is_some() { 0 } else { rows }))?;
        let inputs = self.evenly(self.operands.table(product.inputs), depth, &mut room)?;
        let part = |run: Range<usize>, result, accumulate| {
            let factors = [weights, Strided { at: inputs.at.plus(run.start * inputs.step), ..inputs }];
            Gemm {
                rows,
                columns: run.len(),
                depth,
                factors,
                transposed: [product.transposed, false],
                result,
                accumulate,
            }
        };
        let has_addends = product.addends.is_some();
        if has_addends {
            self.start_from_addends(product)?;
        }
        if let Some(runs) = runs {
            return runs.into_iter().try_for_each(|(run, result)| self.gemm(part(run, result, has_addends)));
        }
        self.gemm(part(0..columns, Strided { at: room, step: rows }, false))?;
        let results = (0..columns).map(|column| room.plus(column * rows));
        self.with_table(results, |this, results| this.copy(results, outputs, has_addends, Block::contiguous(rows)))
    }

    /// The columns where they lie if that is evenly, and otherwise a copy that is taken from `room`.
    fn evenly(&mut self, columns: &[Addr], len: usize, room: &mut Addr) -> Result<Strided> {
        if let Some([(_, whole)]) = even_runs(columns, len).as_deref() {
            return Ok(*whole);
        }
        let (at, step) = (*room, padded(len));
        *room = at.plus(step * columns.len());
        let copies = (0..columns.len()).map(|column| at.plus(column * step));
        self.with_table(copies, |this, copies| this.copy(columns, copies, false, Block::contiguous(len)))?;
        Ok(Strided { at, step })
    }

    fn gemm(&mut self, gemm: Gemm) -> Result<()> {
        let Gemm { rows, columns, depth, factors: [left, right], transposed, result, .. } = gemm;
        let stored = |is_transposed, rows, columns| if is_transposed { (columns, rows) } else { (rows, columns) };
        let sides = [
            (left, stored(transposed[0], rows, depth), Read),
            (right, stored(transposed[1], depth, columns), Read),
            (result, (rows, columns), Write),
        ];
        for (Strided { at, step }, (rows, columns), access) in sides {
            self.queue.script.span(at, (columns - 1) * step + rows, access)?;
        }
        self.queue.script.push_gemm(gemm)
    }
}
