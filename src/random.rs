//! Counter-based random numbers: a value depends on its key and position, never on the order of evaluation.

use std::hash::{BuildHasher, RandomState};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use once_cell::sync::Lazy;

const GOLDEN_GAMMA: u64 = 0x9e37_79b9_7f4a_7c15;

/// The counter behind `new_stream`. It starts from the system's entropy until `set_seed` is called.
static STREAMS: Lazy<AtomicU64> = Lazy::new(|| AtomicU64::new(RandomState::new().hash_one(0u8)));

/// Seeds the initial weights and the graphs made from now on, so that a run repeats.
pub fn set_seed(seed: u64) {
    STREAMS.store(bits(seed, 0), Relaxed);
}

/// A key that no other graph or parameter has.
pub(crate) fn new_stream() -> u64 {
    bits(STREAMS.fetch_add(1, Relaxed), 0)
}

/// The SplitMix64 sequence that starts from `key`, at `position`.
#[inline(always)]
pub(crate) fn bits(key: u64, position: u64) -> u64 {
    let z = key.wrapping_add(position.wrapping_add(1).wrapping_mul(GOLDEN_GAMMA));
    let z = (z ^ (z >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let z = (z ^ (z >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    z ^ (z >> 31)
}
