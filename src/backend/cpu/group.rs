//! Several vectors that go through a function side by side.
//!
//! One long chain of dependent instructions fills a processor's queues before the next chain is seen. Written step by
//! step for a few vectors at once, the chains overlap.

use std::ops::{Add, Div, Mul, Sub};

use super::simd::{Chunk, Simd, Vector};

/// The vectors in a full group.
pub const GROUP: usize = 2;

#[derive(Clone, Copy)]
pub struct Group<S: Simd, const N: usize>(pub [Vector<S>; N]);

/// A group whose member `$i` is `$value`. A closure might lose the instruction set's features.
macro_rules! each {
    ($like:expr, $i:ident => $value:expr) => {{
        let mut group = $like;
        #[allow(clippy::needless_range_loop, reason = "the index serves several groups")]
        for $i in 0..group.0.len() {
            group.0[$i] = $value;
        }
        group
    }};
}
pub(super) use each;

/// `for_chunks` with `Chunks`: full groups while they last, and then groups of one.
macro_rules! for_groups {
    ($chunks:ident in $run:expr => $body:block) => {{
        use $crate::backend::cpu::group::{Chunks, GROUP};
        let run = $run;
        let grouped = run.whole_vectors() / GROUP * GROUP;
        for group in 0..grouped / GROUP {
            let $chunks = Chunks::<_, GROUP>(run.whole(group * GROUP));
            $body
        }
        for vector in grouped..run.whole_vectors() {
            let $chunks = Chunks::<_, 1>(run.whole(vector));
            $body
        }
        if let Some($chunks) = run.rest().map(Chunks::<_, 1>) {
            $body
        }
    }};
}
pub(super) use for_groups;

macro_rules! operators {
    ($($operator:ident $method:ident),*) => {$(
        impl<S: Simd, const N: usize> $operator for Group<S, N> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                each!(self, i => self.0[i].$method(other.0[i]))
            }
        }

        impl<S: Simd, const N: usize> $operator<Vector<S>> for Group<S, N> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Vector<S>) -> Self {
                self.$method(Self([other; N]))
            }
        }
    )*};
}

operators!(Add add, Sub sub, Mul mul, Div div);

impl<S: Simd, const N: usize> Group<S, N> {
    /// The sum of the members.
    #[inline(always)]
    pub fn total(self) -> Vector<S> {
        let mut total = self.0[0];
        for &member in &self.0[1..] {
            total = total + member;
        }
        total
    }
}

/// `N` chunks that follow each other, given the first.
#[derive(Clone, Copy)]
pub struct Chunks<S: Simd, const N: usize>(pub Chunk<S>);

impl<S: Simd, const N: usize> Chunks<S, N> {
    #[inline(always)]
    pub unsafe fn load(self, run: *const f32) -> Group<S, N> {
        self.load_every(run.add(self.0.offset), S::LANES)
    }

    /// The same, given the first chunk's own start and the distance to the next.
    #[inline(always)]
    pub unsafe fn load_every(self, at: *const f32, step: usize) -> Group<S, N> {
        each!(Group([self.0.load_at(at); N]), i => self.0.load_at(at.add(i * step)))
    }

    #[inline(always)]
    pub unsafe fn store(self, run: *mut f32, values: Group<S, N>) {
        self.write(run, false, values);
    }

    #[inline(always)]
    pub unsafe fn write(self, run: *mut f32, accumulate: bool, values: Group<S, N>) {
        for (i, &value) in values.0.iter().enumerate() {
            self.0.write(run.add(i * S::LANES), accumulate, value);
        }
    }

    #[inline(always)]
    pub fn pad(self, values: Group<S, N>, filler: f32) -> Group<S, N> {
        each!(values, i => self.0.pad(values.0[i], filler))
    }
}
