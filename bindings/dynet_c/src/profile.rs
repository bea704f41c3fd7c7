//! What `--dynet-profiling` asks for: one profile of all graphs, printed when the program ends.

use std::sync::OnceLock;

use crate::engine::{Owned, check};
use crate::printing::print_text;
use crate::status::Result;
use crate::sys::*;

static PROFILE: OnceLock<Owned<dy_profile>> = OnceLock::new();

pub(crate) unsafe fn start() -> Result<()> {
    if PROFILE.set(Owned::fetch(|profile| dy_profile_new(0, profile))?).is_ok() {
        libc::atexit(print);
    }
    Ok(())
}

pub(crate) unsafe fn attach(graph: *mut dy_graph) -> Result<()> {
    PROFILE.get().map_or(Ok(()), |profile| check(dy_graph_set_profile(graph, profile.raw())))
}

extern "C" fn print() {
    // SAFETY: the profile is never freed.
    _ = PROFILE.get().map(|profile| unsafe { print_text(|text| dy_profile_report(profile.raw(), text)) });
}
