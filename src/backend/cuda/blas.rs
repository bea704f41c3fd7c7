//! Large products, by cuBLAS.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use cudarc::cublas::result::{self, CublasError};
use cudarc::cublas::sys::{self, cublasMath_t as Math, cublasOperation_t as Operation, cublasStatus_t as Status};
use once_cell::sync::Lazy;

use super::driver::{Current, Driver};
use crate::backend::Addr;
use crate::error::{Error, ErrorKind, Result};

static ALLOWS_TF32: Lazy<AtomicBool> = Lazy::new(|| std::env::var_os("DYNET_TF32").is_some_and(|on| on == "1").into());

/// Lets large products on a GPU round their factors to TF32, which has 10 bits of mantissa. It is off unless the
/// environment variable `DYNET_TF32` is 1.
pub fn set_tf32(is_allowed: bool) {
    ALLOWS_TF32.store(is_allowed, Relaxed);
}

impl From<CublasError> for Error {
    fn from(CublasError(status): CublasError) -> Self {
        let kind =
            if status == Status::CUBLAS_STATUS_ALLOC_FAILED { ErrorKind::OutOfMemory } else { ErrorKind::Device };
        Self::new(kind, format_args!("cuBLAS: {status:?}"))
    }
}

/// Columns that lie evenly, `step` floats apart.
#[derive(Clone, Copy)]
pub struct Strided {
    pub at: Addr,
    pub step: usize,
}

/// `result (+)= left * right`. Every size and step fits an `i32`.
#[derive(Clone, Copy)]
pub struct Gemm {
    pub rows: usize,
    pub columns: usize,
    pub depth: usize,
    pub factors: [Strided; 2],
    pub transposed: [bool; 2],
    pub result: Strided,
    pub accumulate: bool,
}

/// It is never destroyed.
pub struct Blas(sys::cublasHandle_t);

// SAFETY: a handle may be used by any one thread at a time.
unsafe impl Send for Blas {}

impl Blas {
    /// Nothing, if cuBLAS is not installed.
    pub fn open(driver: &Driver, _: &Current) -> Result<Option<Self>> {
        // SAFETY: loading the library runs only NVIDIA's code, and the stream is never destroyed.
        unsafe {
            if !sys::is_culib_present() {
                return Ok(None);
            }
            let handle = result::create_handle()?;
            result::set_stream(handle, driver.stream.cast())?;
            Ok(Some(Self(handle)))
        }
    }

    pub unsafe fn run(&mut self, _: &Current, gemm: &Gemm) -> Result<()> {
        let math = if ALLOWS_TF32.load(Relaxed) { Math::CUBLAS_TF32_TENSOR_OP_MATH } else { Math::CUBLAS_DEFAULT_MATH };
        sys::cublasSetMathMode(self.0, math).result()?;
        let [left, right] = gemm.transposed.map(|is| if is { Operation::CUBLAS_OP_T } else { Operation::CUBLAS_OP_N });
        let [m, n, k] = [gemm.rows, gemm.columns, gemm.depth].map(|size| size as i32);
        let [(a, lda), (b, ldb), (c, ldc)] =
            [gemm.factors[0], gemm.factors[1], gemm.result].map(|side| (side.at.0 as *mut f32, side.step as i32));
        let kept = f32::from(gemm.accumulate);
        Ok(result::sgemm(self.0, left, right, m, n, k, &1.0, a, lda, b, ldb, &kept, c, ldc)?)
    }
}
