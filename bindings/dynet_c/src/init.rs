//! Start-up.

use std::ffi::c_char;
use std::hash::{BuildHasher, RandomState};
use std::sync::Mutex;

use crate::arguments::text;
use crate::define::{DYNET_C_BOOL, DYNET_C_STATUS};
use crate::engine::{check, fetch};
use crate::flags::extract;
use crate::handles::{change, create, delete, get, lock, object};
use crate::printing::{Number, print_error};
use crate::status::{Result, ensure, status};
use crate::sys::*;

/// The settings for `dynetInitialize`.
#[derive(Clone, Copy, Default)]
pub struct dynetDynetParams {
    pub(crate) seed: u32,
    pub(crate) weight_decay: f32,
    pub(crate) is_profiling: bool,
    pub(crate) is_shared: bool,
    /// The GPU to use or none, if a choice was made.
    pub(crate) gpu: Option<Option<u8>>,
}

impl dynetDynetParams {
    pub(crate) fn request_gpus(&mut self, count: i32) {
        self.gpu = (count >= 0).then_some((count > 0).then_some(0));
    }
}

pub type dynetDynetParams_t = dynetDynetParams;
object!(dynetDynetParams, DynetParams);

static STARTED_WITH: Mutex<Option<dynetDynetParams>> = Mutex::new(None);

pub(crate) fn default_weight_decay() -> f32 {
    lock(&STARTED_WITH).unwrap_or_default().weight_decay
}

unsafe fn initialize(params: dynetDynetParams) -> Result<()> {
    let mut started_with = lock(&STARTED_WITH);
    if started_with.is_some() {
        return Ok(print_error("[dynet] initialize was called again; the first call's settings stay\n"));
    }
    let decay = params.weight_decay;
    ensure!((0.0..1.0).contains(&decay), "the weight decay must be at least 0 and below 1, unlike {}", Number(decay));
    if let Some(gpu) = params.gpu {
        let name = gpu.map_or_else(|| "CPU\0".to_owned(), |number| format!("GPU:{number}\0"));
        check(dy_set_default_device(name.as_ptr().cast()))?;
    }
    fetch(|info| dy_build_info(info))?;

    let seed = if params.seed == 0 { (RandomState::new().hash_one(()) as u32).max(1) } else { params.seed };
    print_error(&format!("[dynet] random seed: {seed}\n"));
    if params.is_profiling {
        crate::profile::start()?;
    }
    dy_set_shared_parameters(params.is_shared);
    dy_set_seed(seed.into());
    *started_with = Some(params);
    Ok(())
}

fn set(params: *mut dynetDynetParams, edit: impl FnOnce(&mut dynetDynetParams)) -> DYNET_C_STATUS {
    status(|| change(params, |params| Ok(edit(params))))
}

/// Makes the default settings.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetCreateDynetParams(newobj: *mut *mut dynetDynetParams_t) -> DYNET_C_STATUS {
    create(newobj, || Ok(dynetDynetParams::default()))
}

/// Deletes settings.
#[unsafe(no_mangle)]
pub extern "C" fn dynetDeleteDynetParams(params: *mut dynetDynetParams_t) -> DYNET_C_STATUS {
    delete(params)
}

/// Sets the seed. 0 asks for a new one on each run.
#[unsafe(no_mangle)]
pub extern "C" fn dynetSetDynetParamsRandomSeed(params: *mut dynetDynetParams_t, random_seed: u32) -> DYNET_C_STATUS {
    set(params, |params| params.seed = random_seed)
}

/// Has no effect: memory grows on demand.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetSetDynetParamsMemDescriptor(
    params: *mut dynetDynetParams_t,
    mem_descriptor: *const c_char,
) -> DYNET_C_STATUS {
    status(|| get(params).and(text(mem_descriptor)).map(drop))
}

/// Sets the weight decay that new collections start with.
#[unsafe(no_mangle)]
pub extern "C" fn dynetSetDynetParamsWeightDecay(params: *mut dynetDynetParams_t, weight_decay: f32) -> DYNET_C_STATUS {
    set(params, |params| params.weight_decay = weight_decay)
}

/// Has no effect: batching is always on.
#[unsafe(no_mangle)]
pub extern "C" fn dynetSetDynetParamsAutobatch(params: *mut dynetDynetParams_t, autobatch: i32) -> DYNET_C_STATUS {
    set(params, |_| _ = autobatch)
}

/// Asks for one profile of all graphs, which is printed when the program ends.
#[unsafe(no_mangle)]
pub extern "C" fn dynetSetDynetParamsProfiling(params: *mut dynetDynetParams_t, profiling: i32) -> DYNET_C_STATUS {
    set(params, |params| params.is_profiling = profiling != 0)
}

/// Asks for weights and gradients that a forked process shares, which must be on the CPU.
#[unsafe(no_mangle)]
pub extern "C" fn dynetSetDynetParamsSharedParameters(
    params: *mut dynetDynetParams_t,
    shared_parameters: DYNET_C_BOOL,
) -> DYNET_C_STATUS {
    set(params, |params| params.is_shared = shared_parameters != 0)
}

/// Sets the number of GPUs, or -1 for the default. With any, models and graphs go on the first.
#[unsafe(no_mangle)]
pub extern "C" fn dynetSetDynetParamsRequestedGpus(
    params: *mut dynetDynetParams_t,
    requested_gpus: i32,
) -> DYNET_C_STATUS {
    set(params, |params| params.request_gpus(requested_gpus))
}

/// Makes settings from the `--dynet` flags in `argv`, and moves the other arguments up over those.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetExtractDynetParams(
    argc: i32,
    argv: *mut *mut c_char,
    shared_parameters: DYNET_C_BOOL,
    newobj: *mut *mut dynetDynetParams_t,
) -> DYNET_C_STATUS {
    create(newobj, || extract(argc, argv, shared_parameters != 0))
}

/// Applies the settings, and prints the seed. A second call only warns.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetInitialize(params: *mut dynetDynetParams_t) -> DYNET_C_STATUS {
    status(|| initialize(get(params)?))
}

/// Seeds the initial weights and the graphs made or cleared from now on.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetResetRng(seed: u32) -> DYNET_C_STATUS {
    status(|| Ok(dy_set_seed(seed.into())))
}
