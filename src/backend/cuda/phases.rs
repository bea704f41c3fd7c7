//! Finds which jobs may run at the same time, from the memory that each touches.

use std::ops::Range;

use crate::error::Result;
use crate::fallible::TryGrow;

/// How many jobs one may overtake. The two directions of a recurrence lie about this far apart.
const WINDOW: usize = 160;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
    Read,
    /// Atomic additions, whose order does not matter.
    Add,
    Write,
}

impl Access {
    pub fn to(accumulate: bool) -> Self {
        if accumulate { Self::Add } else { Self::Write }
    }
}

/// The bytes from the first to the last that an operand touches.
#[derive(Clone, Copy)]
pub struct Touch {
    pub start: u64,
    pub end: u64,
    pub access: Access,
}

impl Touch {
    pub const EVERYTHING: Self = Self { start: 0, end: u64::MAX, access: Access::Write };

    #[inline(always)]
    pub fn clashes(&self, other: &Self) -> bool {
        (self.start < other.end)
            & (other.start < self.end)
            & ((self.access != other.access) | (self.access == Access::Write))
    }
}

#[derive(Default)]
pub struct Phases {
    touches: Vec<Touch>,
    /// Each job's phase, and its run of `touches`.
    jobs: Vec<(u32, Range<usize>)>,
    /// The first phase that follows every job outside the window.
    floor: u32,
    pub count: u32,
}

impl Phases {
    pub fn clear(&mut self) {
        self.touches.clear();
        self.jobs.clear();
        (self.floor, self.count) = (0, 0);
    }

    /// Declares something that the next job touches.
    #[inline]
    pub fn touch(&mut self, touch: Touch) -> Result<()> {
        self.touches.try_push(touch)
    }

    /// Gives the next job the earliest phase that follows all the jobs which it clashes with.
    pub fn place(&mut self) -> Result<u32> {
        let own = self.jobs.last().map_or(0, |(_, touches)| touches.end)..self.touches.len();
        let (outside, window) = self.jobs.split_at(self.jobs.len().saturating_sub(WINDOW));
        self.floor = self.floor.max(outside.last().map_or(0, |(phase, _)| phase + 1));
        let mut phase = self.floor;
        for (earlier, touches) in window.iter().rev() {
            if phase == self.count {
                break;
            }
            let clashes = |other: &Touch| self.touches[own.clone()].iter().any(|touch| touch.clashes(other));
            if *earlier >= phase && self.touches[touches.clone()].iter().any(clashes) {
                phase = earlier + 1;
            }
        }
        self.count = self.count.max(phase + 1);
        self.jobs.try_push((phase, own)).map(|()| phase)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn place_all(jobs: &[Vec<Touch>]) -> Vec<u32> {
        let mut phases = Phases::default();
        let mut place =
            |job: &[Touch]| job.iter().try_for_each(|&touch| phases.touch(touch)).and_then(|()| phases.place());
        jobs.iter().map(|job| place(job).unwrap()).collect()
    }

    fn cell(start: u64, access: Access) -> Touch {
        Touch { start, end: start + 1, access }
    }

    #[test]
    fn two_chains_share_their_phases() {
        let step = |at| vec![cell(at, Access::Read), cell(at + 1, Access::Write), cell(99, Access::Add)];
        assert_eq!(place_all(&[0, 1, 2, 10, 11, 12].map(step)), [0, 1, 2, 0, 1, 2]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 20, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn jobs_that_clash_keep_their_order(jobs in prop::collection::vec([(0..600u64, 0..3usize), (0..600, 0..3)], 500)) {
            let touch = |(start, access): (u64, usize)| cell(start, [Access::Read, Access::Add, Access::Write][access]);
            let phases = place_all(&jobs.iter().map(|job| job.map(touch).to_vec()).collect::<Vec<_>>());
            for (later, earlier) in (0..jobs.len()).flat_map(|later| (0..later).map(move |earlier| (later, earlier))) {
                let clash = |a: &(u64, usize)| jobs[earlier].iter().any(|b| a.0 == b.0 && (a.1 != b.1 || a.1 == 2));
                assert!(!jobs[later].iter().any(clash) || phases[earlier] < phases[later]);
            }
        }
    }
}
