//! Finding a device, and the one that models and graphs get by default.

use std::sync::{PoisonError, RwLock};
use std::{env, fmt, iter};

use super::{Backend, cpu, cuda};
use crate::error::{Error, Result};

/// Where values live and arithmetic runs.
#[derive(Clone, Copy)]
pub struct Device(pub(crate) &'static dyn Backend, usize);

static DEFAULT: RwLock<Option<Device>> = RwLock::new(None);

impl Device {
    /// The CPU, with its best instruction set. The environment variables `DYNET_ISA` and `DYNET_PRODUCTS`
    /// override the choice; a value that this build or processor cannot honour is an error.
    pub fn cpu() -> Result<Self> {
        cpu::chosen().map(|cpu| Self(cpu, 0))
    }

    /// The CPU once for each instruction set that it has, best first. They share memory, so a graph on one
    /// can use a model on another.
    pub fn cpu_variants() -> Result<Vec<Self>> {
        Ok(cpu::variants()?.iter().map(|cpu| Self(cpu, 0)).collect())
    }

    /// A GPU, by CUDA's number for it. Its first use on a machine compiles the kernels, which takes seconds.
    pub fn gpu(number: usize) -> Result<Self> {
        cuda::open(number)
            .map(|gpu| Self(gpu, number + 1))
            .map_err(|error| error.during(name_of(Some(number))).settle())
    }

    /// `CPU`, and then `GPU:0` and so on. It starts none of them.
    pub fn names() -> Vec<String> {
        iter::once(None).chain((0..cuda::count()).map(Some)).map(name_of).collect()
    }

    /// The device called `CPU` or `GPU:N`. Of a list such as `CPU,GPU:1` it takes the first GPU, as DyNet does.
    pub fn named(names: &str) -> Result<Self> {
        let gpus = names.split(',').map(str::trim).filter(|&name| name != "CPU").map(|name| {
            let number = name.strip_prefix("GPU:").and_then(|number| number.parse().ok());
            number.ok_or_else(|| Error::invalid(format_args!("a device is CPU or GPU:N, not {name:?}")))
        });
        gpus.collect::<Result<Vec<_>>>()?.first().map_or_else(Self::cpu, |&number| Self::gpu(number))
    }

    /// Where new models and graphs go: the one made the default, or else what the environment variable
    /// `DYNET_DEVICES` names, or else the CPU.
    pub fn by_default() -> Result<Self> {
        if let Some(device) = *DEFAULT.read().unwrap_or_else(PoisonError::into_inner) {
            return Ok(device);
        }
        let device = match env::var_os("DYNET_DEVICES").filter(|names| !names.is_empty()) {
            Some(names) => {
                Self::named(&names.to_string_lossy()).map_err(|error| error.during("DYNET_DEVICES").settle())
            }
            None => Self::cpu(),
        }?;
        Ok(*DEFAULT.write().unwrap_or_else(PoisonError::into_inner).get_or_insert(device))
    }

    /// Makes it the device of the models and graphs made from now on.
    pub fn make_default(self) {
        *DEFAULT.write().unwrap_or_else(PoisonError::into_inner) = Some(self);
    }

    /// Its place among `names`. Devices with the same position share their memory.
    #[inline]
    pub fn position(self) -> usize {
        self.1
    }

    /// Whether its memory is not the host's.
    #[inline]
    pub fn is_gpu(self) -> bool {
        self.1 > 0
    }

    /// `CPU` or `GPU:N`.
    pub fn name(self) -> String {
        name_of(self.1.checked_sub(1))
    }
}

fn name_of(gpu: Option<usize>) -> String {
    gpu.map_or_else(|| "CPU".to_owned(), |number| format!("GPU:{number}"))
}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
