//! The `--dynet` flags.

use std::ffi::c_char;
use std::str::FromStr;

use crate::arguments::{TryPush, list, text};
use crate::init::dynetDynetParams;
use crate::status::{Result, ensure};

const FLAGS: [&str; 7] = ["mem", "seed", "weight-decay", "autobatch", "profiling", "gpus", "devices"];

fn number<T: FromStr>(flag: &str, value: &str) -> Result<T> {
    value.parse().map_err(|_| format!("--dynet-{flag} takes a number, not {value:?}").into())
}

/// The first GPU in a list such as `CPU,GPU:0`.
fn first_gpu(devices: &str) -> Result<Option<u8>> {
    devices.split_terminator(',').filter(|name| *name != "CPU").try_fold(None, |first, name| {
        let gpu = name.strip_prefix("GPU:").and_then(|id| id.parse().ok());
        ensure!(gpu.is_some(), "a device is CPU or GPU:N, not {name:?}");
        Ok(first.or(gpu))
    })
}

fn apply(flag: &str, value: &str, params: &mut dynetDynetParams) -> Result<()> {
    match flag {
        "seed" => params.seed = number(flag, value)?,
        "weight-decay" => params.weight_decay = number(flag, value)?,
        "autobatch" => _ = number::<i32>(flag, value)?,
        "profiling" => params.is_profiling = number::<i32>(flag, value)? != 0,
        "gpus" => params.request_gpus(number(flag, value)?),
        "devices" => params.gpu = Some(first_gpu(value)?),
        _ => {}
    }
    Ok(())
}

/// Reads the flags, and moves the other arguments up over them. A failure leaves `argv` as it was.
pub(crate) unsafe fn extract(argc: i32, argv: *mut *mut c_char, is_shared: bool) -> Result<dynetDynetParams> {
    let (mut params, mut others) = (dynetDynetParams { is_shared, ..Default::default() }, Vec::new());
    let count = usize::try_from(argc).map_err(|_| "argc is negative")?;
    let mut args = list(argv, count)?.iter().skip(1);
    while let Some(&arg) = args.next() {
        let word = text(arg)?.to_string_lossy();
        let (name, joined) = word.split_once('=').map_or((&*word, None), |(name, value)| (name, Some(value)));
        let name = name.replace('_', "-");
        let Some(flag) = name.strip_prefix("--dynet-").filter(|flag| FLAGS.contains(flag)) else {
            others.try_push(arg)?;
            continue;
        };
        let value = match joined {
            Some(value) => value.into(),
            None => args.next().map(|&next| text(next)).transpose()?.unwrap_or_default().to_string_lossy(),
        };
        ensure!(!value.is_empty() && !value.starts_with("--"), "{name} needs a value");
        apply(flag, &value, &mut params)?;
    }
    if !others.is_empty() && others.len() + 1 < count {
        argv.add(1).copy_from_nonoverlapping(others.as_ptr(), others.len());
    }
    Ok(params)
}
