//! Matrix products: the choice between our kernels and MKL, and which matrices are worth packing once.

mod blocked;
mod dots;
#[cfg(feature = "mkl")]
mod mkl;
mod narrow;
mod pack;
mod tile;

use std::hash::BuildHasher;

pub use blocked::WORKSPACE;
use blocked::{Job, Left, Right};
use rustc_hash::FxBuildHasher;
use tile::Outputs;

use super::sharing::are_apart;
use super::simd::{MAX_LANES, Simd};
use super::threads::{Part, Team, net_of_moving};
use crate::backend::{Addr, Arena, Command, Matrix, Operands, OuterSum, Product};
use crate::error::Result;
use crate::fallible::TryGrow;

/// Who computes products.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Library {
    Builtin,
    /// MKL for large products, and our kernels for the rest.
    #[cfg(feature = "mkl")]
    Mixed,
    #[cfg(feature = "mkl")]
    Mkl,
}

impl Library {
    /// What this build offers, the default first.
    pub fn available() -> Vec<Self> {
        #[cfg(feature = "mkl")]
        if mkl::is_intel() {
            return vec![Self::Mixed, Self::Builtin, Self::Mkl];
        }
        vec![
            Self::Builtin,
            #[cfg(feature = "mkl")]
            Self::Mixed,
            #[cfg(feature = "mkl")]
            Self::Mkl,
        ]
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Builtin => "builtin",
            #[cfg(feature = "mkl")]
            Self::Mixed => "mixed",
            #[cfg(feature = "mkl")]
            Self::Mkl => "mkl",
        }
    }
}

/// Lists shorter than this are not searched for matrices that repeat.
const MIN_COMMANDS_TO_SHARE: usize = 16;
const SHARED_SLOTS: usize = 64;
/// A matrix is packed once when the `benefit_of_packing` of its uses adds up to this.
const WORTH_PACKING: usize = 16;
/// Threads share a product by columns if each can keep the matrix in its cache, and otherwise by rows.
const MAX_COPIED_MATRIX: usize = 160 << 10;
/// The least that a thread is given.
const MIN_COLUMNS_TO_SHARE: usize = 8;
const MIN_ROWS_TO_SHARE: usize = 4 * MAX_LANES;

/// A matrix that several products of a list multiply by.
#[derive(Clone, Copy)]
struct Shared {
    matrix: (Matrix, bool),
    benefit: usize,
    packed: Addr,
    is_filled: bool,
}

/// The state of the products in one list of commands. It takes all its memory at the start.
pub struct Products {
    #[cfg(feature = "mkl")]
    mkl: mkl::Mkl,
    /// An open-addressed table.
    shared: Vec<Option<Shared>>,
}

impl Products {
    #[cfg_attr(not(feature = "mkl"), expect(unused_variables))]
    pub fn new(library: Library, commands: &[Command], scratch: &mut Arena) -> Result<Self> {
        let mut products = Self {
            #[cfg(feature = "mkl")]
            mkl: mkl::Mkl::new(library, commands, scratch)?,
            shared: Vec::new(),
        };
        if commands.len() >= MIN_COMMANDS_TO_SHARE {
            products.find_shared(commands, scratch)?;
        }
        Ok(products)
    }

    fn find_shared(&mut self, commands: &[Command], scratch: &mut Arena) -> Result<()> {
        for command in commands {
            let Command::Product(product) = command else { continue };
            let benefit = benefit_of_packing(product);
            if benefit == 0 {
                continue;
            }
            if self.shared.is_empty() {
                self.shared.try_resize(SHARED_SLOTS, None)?;
            }
            match self.slot(product) {
                Some(Some(shared)) => shared.benefit += benefit,
                Some(empty) => {
                    let matrix = (product.matrix, product.transposed);
                    *empty = Some(Shared { matrix, benefit, packed: Addr::NULL, is_filled: false });
                }
                None => {}
            }
        }
        for shared in self.shared.iter_mut().flatten().filter(|shared| shared.benefit >= WORTH_PACKING) {
            let (rows, depth) = oriented(shared.matrix.0, shared.matrix.1);
            shared.packed = scratch.allocate(rows.next_multiple_of(MAX_LANES) * depth)?;
        }
        Ok(())
    }

    /// The matrix's entry, or a free place for it. A crowded table loses only speed.
    fn slot(&mut self, product: &Product) -> Option<&mut Option<Shared>> {
        const PROBES: usize = 4;
        let (matrix, start) = ((product.matrix, product.transposed), FxBuildHasher.hash_one(product.matrix.at));
        let position = (0..PROBES.min(self.shared.len()))
            .map(|probe| (start as usize).wrapping_add(probe) % SHARED_SLOTS)
            .find(|&position| self.shared[position].is_none_or(|shared| shared.matrix == matrix))?;
        Some(&mut self.shared[position])
    }

    pub unsafe fn multiply<S: Simd>(&mut self, simd: S, product: &Product, operands: &Operands<'_>, team: &Team) {
        #[cfg(feature = "mkl")]
        if self.mkl.multiply(simd, product, operands) {
            return;
        }
        let (rows, depth) = oriented(product.matrix, product.transposed);
        let (inputs, outputs) = (operands.table(product.inputs), operands.table(product.outputs));
        let addends = product.addends.map(|addends| operands.table(addends));
        let at = product.matrix.at;
        let mut left = if product.transposed { Left::Transposed(at) } else { Left::Dense(at) };
        if !self.shared.is_empty()
            && let Some(Some(shared)) = self.slot(product)
            && !shared.packed.is_null()
        {
            if !std::mem::replace(&mut shared.is_filled, true) {
                blocked::pack_whole(simd, left, [rows, depth], shared.packed, team);
            }
            left = Left::Packed(shared.packed);
        }
        let (cols, columns) = (inputs.len(), Columns { inputs, addends, outputs });
        let run = |columns: Columns<'_>, part: Part| {
            let lines = part.of(rows.div_ceil(MAX_LANES));
            let results = lines.start * MAX_LANES..rows.min(lines.end * MAX_LANES);
            match left {
                Left::Transposed(_) if dots::suits(depth, cols) => {
                    dots::multiply(simd, product.matrix, results, &columns)
                }
                Left::Dense(_) if cols <= narrow::MAX_COLUMNS => {
                    narrow::multiply(simd, product.matrix, results, &columns, part.scratch.ptr());
                }
                _ => {
                    let Columns { inputs, addends, outputs } = columns;
                    let (right, outputs) = (Right::Columns(inputs), Outputs::Columns { outputs, addends });
                    blocked::run(simd, &Job { left, right, outputs, rows, depth, cols: inputs.len() }, cols, part);
                }
            }
        };
        if team.is_alone() {
            return run(columns, team.whole());
        }
        let nanos = nanos(rows, depth, cols);
        let by_columns = rows * depth <= MAX_COPIED_MATRIX
            && cols >= 2 * MIN_COLUMNS_TO_SHARE
            && team.parts_for(nanos) > 1
            && (product.addends != Some(product.outputs) || are_apart(outputs, rows));
        team.has_spread_columns.set(by_columns);
        if by_columns {
            team.split(nanos, cols / MIN_COLUMNS_TO_SHARE, |part| {
                run(columns.part(part), Part { index: 0, count: 1, ..part })
            });
        } else {
            team.split(net_of_moving(nanos, (rows + depth) * cols), rows / MIN_ROWS_TO_SHARE, |part| {
                run(columns, part)
            });
        }
    }

    pub unsafe fn outer_sum<S: Simd>(&mut self, simd: S, sum: &OuterSum, operands: &Operands<'_>, team: &Team) {
        #[cfg(feature = "mkl")]
        if self.mkl.outer_sum(simd, sum, operands) {
            return;
        }
        let Matrix { at, rows, cols } = sum.target;
        if let ([left], [right]) = (operands.table(sum.left), operands.table(sum.right))
            && rows * cols <= narrow::MAX_OUTER_PRODUCT
        {
            return narrow::outer_product(simd, sum.target, sum.accumulate, *left, *right);
        }
        let (left, right) = (Left::Gathered(operands.table(sum.left)), Right::Rows(operands.table(sum.right)));
        let outputs = Outputs::Dense { at, accumulate: sum.accumulate };
        let (depth, job) = (sum.left.len(), Job { left, right, outputs, rows, depth: sum.left.len(), cols });
        let nanos = net_of_moving(nanos(rows, depth, cols), 2 * rows * cols + (rows + cols) * depth / 2);
        team.split(nanos, rows / MIN_ROWS_TO_SHARE, |part| blocked::run(simd, &job, cols, part));
    }
}

/// The tables of a `Product`.
#[derive(Clone, Copy)]
struct Columns<'a> {
    inputs: &'a [Addr],
    addends: Option<&'a [Addr]>,
    outputs: &'a [Addr],
}

impl Columns<'_> {
    fn part(self, part: Part) -> Self {
        let own = |table: &'_ [Addr]| part.of(table.len());
        let [inputs, outputs] = [self.inputs, self.outputs].map(|table| &table[own(table)]);
        Self { inputs, addends: self.addends.map(|table| &table[own(table)]), outputs }
    }
}

/// Much for a product that would pack the matrix by itself, and nothing for one that reads it once and in order.
fn benefit_of_packing(product: &Product) -> usize {
    match product.inputs.len() {
        ..=narrow::MAX_COLUMNS => 0,
        cols if product.transposed && dots::suits(product.matrix.rows, cols) => 1 + cols / 8,
        ..=blocked::MAX_COLUMNS_IN_PLACE if !product.transposed => 1,
        _ => WORTH_PACKING / 2,
    }
}

/// About how long one core takes over a product. Reading the matrix costs as much as two columns.
fn nanos(rows: usize, depth: usize, cols: usize) -> usize {
    (rows * depth).saturating_mul(cols + 2) / 90
}

/// The rows and columns of a matrix as it enters a product.
fn oriented(matrix: Matrix, transposed: bool) -> (usize, usize) {
    if transposed { (matrix.cols, matrix.rows) } else { (matrix.rows, matrix.cols) }
}
