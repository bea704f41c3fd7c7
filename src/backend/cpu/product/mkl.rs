//! Products through MKL, which wants dense operands: columns are gathered before and scattered after.

use blas_src as _;
use cblas_sys::{CBLAS_LAYOUT, CBLAS_TRANSPOSE, cblas_sgemm};
use intel_mkl_src as _;

use super::{Library, oriented};
use crate::backend::cpu::copy;
use crate::backend::cpu::simd::Simd;
use crate::backend::{Addr, Arena, Block, Command, Matrix, Operands, OuterSum, Product};
use crate::error::Result;

/// The most columns that are gathered at once.
const MAX_COLUMNS: usize = 512;
/// With `Library::Mixed`, MKL gets products whose three sizes are all at least this.
const LARGE: usize = 128;

pub fn is_intel() -> bool {
    let vendor = std::arch::x86_64::__cpuid(0);
    [vendor.ebx, vendor.edx, vendor.ecx].map(u32::to_le_bytes).as_flattened() == b"GenuineIntel"
}

pub struct Mkl {
    library: Library,
    workspace: Addr,
}

impl Mkl {
    pub fn new(library: Library, commands: &[Command], scratch: &mut Arena) -> Result<Self> {
        let mut mkl = Self { library, workspace: Addr::NULL };
        let needs = commands.iter().filter_map(|command| match command {
            Command::Product(product) => Some((product.matrix, product.inputs.len())),
            Command::OuterSum(sum) => Some((sum.target, sum.left.len())),
            _ => None,
        });
        let needs = needs.filter(|&(matrix, columns)| mkl.takes(matrix, columns));
        if let Some(len) = needs.map(|(matrix, columns)| (matrix.rows + matrix.cols) * columns.min(MAX_COLUMNS)).max() {
            mkl.workspace = scratch.allocate(len)?;
        }
        Ok(mkl)
    }

    fn takes(&self, matrix: Matrix, columns: usize) -> bool {
        let fits = i32::try_from(matrix.rows.max(matrix.cols)).is_ok();
        match self.library {
            Library::Builtin => false,
            Library::Mixed => fits && matrix.rows.min(matrix.cols).min(columns) >= LARGE,
            Library::Mkl => fits,
        }
    }

    /// Returns whether MKL took the product.
    pub unsafe fn multiply<S: Simd>(&self, simd: S, product: &Product, operands: &Operands<'_>) -> bool {
        if !self.takes(product.matrix, product.inputs.len()) {
            return false;
        }
        let (rows, depth) = oriented(product.matrix, product.transposed);
        let outputs = operands.table(product.outputs);
        for (block, inputs) in operands.table(product.inputs).chunks(MAX_COLUMNS).enumerate() {
            let right = gather(simd, inputs, depth, self.workspace);
            let result = Matrix { at: self.workspace.plus(depth * inputs.len()), rows, cols: inputs.len() };
            gemm((product.matrix, product.transposed), (right, false), result, false);
            for (position, column) in (block * MAX_COLUMNS..).take(inputs.len()).enumerate() {
                let (computed, block) = ([result.at.plus(position * rows)], Block::contiguous(rows));
                if let Some(addends) = product.addends {
                    copy::blocks(simd, &[operands.table(addends)[column]], &computed, true, &block);
                }
                copy::blocks(simd, &computed, &[outputs[column]], false, &block);
            }
        }
        true
    }

    /// Returns whether MKL took the sum.
    pub unsafe fn outer_sum<S: Simd>(&self, simd: S, sum: &OuterSum, operands: &Operands<'_>) -> bool {
        if !self.takes(sum.target, sum.left.len()) {
            return false;
        }
        let [lefts, rights] = [sum.left, sum.right].map(|table| operands.table(table).chunks(MAX_COLUMNS));
        for (block, (left, right)) in lefts.zip(rights).enumerate() {
            let left = gather(simd, left, sum.target.rows, self.workspace);
            let right = gather(simd, right, sum.target.cols, self.workspace.plus(left.rows * left.cols));
            gemm((left, false), (right, true), sum.target, sum.accumulate || block > 0);
        }
        true
    }
}

/// The columns as a dense matrix: where they lie if they are one already, otherwise copied to `spare`.
unsafe fn gather<S: Simd>(simd: S, columns: &[Addr], rows: usize, spare: Addr) -> Matrix {
    let is_dense = columns.windows(2).all(|pair| pair[0].plus(rows) == pair[1]);
    if !is_dense {
        for (position, &column) in columns.iter().enumerate() {
            copy::blocks(simd, &[column], &[spare.plus(position * rows)], false, &Block::contiguous(rows));
        }
    }
    Matrix { at: if is_dense { columns[0] } else { spare }, rows, cols: columns.len() }
}

/// Each operand comes with whether it is transposed. Without `accumulate`, BLAS does not read `result`.
unsafe fn gemm(left: (Matrix, bool), right: (Matrix, bool), result: Matrix, accumulate: bool) {
    let flag = |transposed| if transposed { CBLAS_TRANSPOSE::CblasTrans } else { CBLAS_TRANSPOSE::CblasNoTrans };
    cblas_sgemm(
        CBLAS_LAYOUT::CblasColMajor,
        flag(left.1),
        flag(right.1),
        result.rows as i32,
        result.cols as i32,
        oriented(left.0, left.1).1 as i32,
        1.0,
        left.0.at.ptr(),
        left.0.rows as i32,
        right.0.at.ptr(),
        right.0.rows as i32,
        if accumulate { 1.0 } else { 0.0 },
        result.at.ptr(),
        result.rows as i32,
    );
}
