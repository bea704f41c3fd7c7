//! One GPU as the driver shows it: a context, a stream, a pool of memory, and the kernel.

use std::ffi::c_void;
use std::{fmt, ptr};

use cudarc::driver::result::{self, DriverError};
use cudarc::driver::sys::{self, CUdevice_attribute as Attribute};

use super::MAX_SHARED_BYTES;
use super::compile::{Chip, load_kernels};
use super::source::THREADS;
use crate::backend::Addr;
use crate::error::{Error, ErrorKind, Result};

/// The oldest driver and chips that CUDA 13's compiler, and our use of memory pools, work with.
const MIN_DRIVER: i32 = 11020;
const MIN_CAPABILITY: usize = 75;
/// Freed memory past this goes back to the system at the next wait.
const POOL_KEEPS_BYTES: u64 = 1 << 30;

impl From<DriverError> for Error {
    fn from(error: DriverError) -> Self {
        if error.0 == sys::CUresult::CUDA_ERROR_OUT_OF_MEMORY {
            return Self::new(ErrorKind::OutOfMemory, "the GPU is out of memory");
        }
        let text = error.error_string().unwrap_or_default().to_string_lossy();
        Self::new(ErrorKind::Device, format_args!("CUDA: {text} ({:?})", error.0))
    }
}

fn unusable(cause: impl fmt::Display) -> Error {
    Error::new(ErrorKind::Device, cause)
}

/// How many GPUs there are. It fails if there is no driver to ask.
pub fn count() -> Result<usize> {
    let mut version = 0;
    // SAFETY: loading the driver's library runs only NVIDIA's code. cudarc would panic without it.
    unsafe {
        if !sys::is_culib_present() {
            return Err(unusable("no NVIDIA driver (libcuda.so) is installed"));
        }
        sys::cuDriverGetVersion(&mut version).result()?;
    }
    if version < MIN_DRIVER {
        return Err(unusable(format_args!("the NVIDIA driver is too old: it is for CUDA {}", version / 1000)));
    }
    match result::init() {
        Err(DriverError(sys::CUresult::CUDA_ERROR_NO_DEVICE)) => Ok(0),
        outcome => Ok(outcome.and_then(|()| result::device::get_count())? as usize),
    }
}

/// All work goes to the one stream, so it runs in the order in which the host's locks let it through.
/// Nothing here is ever destroyed.
pub struct Driver {
    pub name: String,
    pub chip: Chip,
    /// How many blocks of the kernel are resident at once.
    pub blocks: usize,
    pub stream: sys::CUstream,
    context: sys::CUcontext,
    pool: sys::CUmemoryPool,
    kernel: sys::CUfunction,
}

// SAFETY: the driver's calls are safe from any thread.
unsafe impl Send for Driver {}
// SAFETY: as above.
unsafe impl Sync for Driver {}

/// While it lives, the GPU's context is the thread's. The caller's own then comes back.
pub struct Current(());

impl Current {
    fn enter(context: sys::CUcontext) -> Result<Self> {
        // SAFETY: the context is never released.
        Ok(unsafe { sys::cuCtxPushCurrent_v2(context) }.result().map(Self)?)
    }
}

impl Drop for Current {
    fn drop(&mut self) {
        // SAFETY: `enter` pushed it.
        unsafe { sys::cuCtxPopCurrent_v2(&mut ptr::null_mut()) };
    }
}

impl Driver {
    /// `number` is below `count()`.
    pub fn open(number: usize) -> Result<Self> {
        let device = result::device::get(number as i32)?;
        let name = result::device::get_name(device)?;
        // SAFETY: the device is the driver's.
        let ask = |attribute| unsafe { result::device::get_attribute(device, attribute) }.map(|value| value as usize);
        let capability = 10 * ask(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?
            + ask(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?;
        if capability < MIN_CAPABILITY
            || ask(Attribute::CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH)? == 0
            || ask(Attribute::CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED)? == 0
        {
            return Err(unusable(format_args!("{name} lacks compute capability 7.5, cooperative launches or pools")));
        }
        let shared_bytes = ask(Attribute::CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)?.min(MAX_SHARED_BYTES);
        let (chip, blocks) =
            (Chip { capability, shared_bytes }, ask(Attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?);
        // SAFETY: each handle comes from the call before it, and zeros are the defaults of a pool's properties.
        unsafe {
            let context = result::primary_ctx::retain(device)?;
            let _current = Current::enter(context)?;
            let module = load_kernels(chip, |code| Ok(result::module::load_data(code.as_ptr().cast())?))?;
            let kernel = result::module::get_function(module, c"interpret".into())?;
            let room = sys::CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
            result::function::set_function_attribute(kernel, room, shared_bytes as i32)?;

            let mut properties: sys::CUmemPoolProps = std::mem::zeroed();
            properties.allocType = sys::CUmemAllocationType::CU_MEM_ALLOCATION_TYPE_PINNED;
            properties.location.type_ = sys::CUmemLocationType::CU_MEM_LOCATION_TYPE_DEVICE;
            properties.location.id = number as i32;
            let (pool, mut kept) = (result::mem_pool::create(&properties)?, POOL_KEEPS_BYTES);
            let threshold = sys::CUmemPool_attribute::CU_MEMPOOL_ATTR_RELEASE_THRESHOLD;
            result::mem_pool::set_attribute(pool, threshold, (&raw mut kept).cast())?;
            let stream = result::stream::create(result::stream::StreamKind::NonBlocking)?;
            Ok(Self { name, chip, blocks, stream, context, pool, kernel })
        }
    }

    pub fn enter(&self) -> Result<Current> {
        Current::enter(self.context)
    }

    /// Memory that holds zeros.
    pub fn allocate(&self, bytes: usize) -> Result<Addr> {
        let _current = self.enter()?;
        // SAFETY: the memory is new, and is used only by later work on the stream.
        unsafe {
            let at = result::mem_pool::alloc_async(self.pool, bytes, self.stream)?;
            result::memset_d8_async(at, 0, bytes, self.stream).inspect_err(|_| self.release(Addr(at)))?;
            Ok(Addr(at))
        }
    }

    /// Work that is already on the stream may still use the memory.
    pub unsafe fn release(&self, at: Addr) {
        // The driver may be gone if the process is ending, and has then taken the memory back.
        _ = self.enter().map(|_current| result::free_async(at.0, self.stream));
    }

    pub fn wait(&self, _: &Current) -> Result<()> {
        // SAFETY: the stream is never destroyed.
        Ok(unsafe { result::stream::synchronize(self.stream) }?)
    }

    /// Runs the `count` jobs at `jobs`.
    pub unsafe fn launch(&self, _: &Current, blocks: usize, jobs: Addr, count: usize, counter: Addr) -> Result<()> {
        let count = count as u32;
        let mut arguments: [*mut c_void; 3] =
            [(&raw const jobs).cast_mut().cast(), (&raw const count).cast_mut().cast(), (&raw const counter) as _];
        let (grid, block, shared) = ((blocks as u32, 1, 1), (THREADS as u32, 1, 1), self.chip.shared_bytes as u32);
        Ok(result::launch_cooperative_kernel(self.kernel, grid, block, shared, self.stream, &mut arguments)?)
    }
}
