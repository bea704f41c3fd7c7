//! Instruction sets, and a vector type with ordinary operators on top of `rten_simd`.
//!
//! Code gets an instruction set's features only when it is inlined into `Simd::enter`, so every helper and closure
//! that touches a vector is `#[inline(always)]`.

use std::ops::{Add, Div, Mul, Neg, Sub};

use rten_simd::ops::{BitOps, FloatOps, IntOps, MaskOps, NumOps};
use rten_simd::{Isa, Simd as _, SimdUnaryOp, isa};

use crate::backend::rule::Real;

/// The widest vector of any instruction set, in floats.
pub const MAX_LANES: usize = 16;
/// Floats in a cache line.
const LINE: usize = 16;

/// Proof that the processor has an instruction set.
pub trait Simd: Isa + Sync {
    const LANES: usize = size_of::<Self::F32>() / size_of::<f32>();
    const REGISTERS: usize;

    /// Runs `kernel` as a function of its own, compiled for this instruction set.
    fn enter<R>(self, kernel: impl FnOnce() -> R) -> R;

    #[inline(always)]
    fn splat(self, value: f32) -> Vector<Self> {
        Vector(self.f32().splat(value), self)
    }

    #[inline(always)]
    unsafe fn load(self, from: *const f32) -> Vector<Self> {
        Vector(self.f32().load_ptr(from), self)
    }

    /// Hints that `at` is about to be used. Any address is harmless.
    #[inline(always)]
    fn prefetch(self, at: *const f32) {
        self.f32().prefetch(at);
    }

    /// The same for use after a while: it stays out of the first-level cache.
    #[inline(always)]
    fn prefetch_later(self, at: *const f32) {
        #[cfg(target_arch = "x86_64")]
        // SAFETY: every x86-64 processor has it, and it never faults.
        unsafe {
            std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T1 }>(at.cast());
        }
        #[cfg(not(target_arch = "x86_64"))]
        self.prefetch(at);
    }

    /// `prefetch` for `len` values.
    #[inline(always)]
    fn prefetch_run(self, at: *const f32, len: usize) {
        let mut offset = 0;
        while offset < len {
            self.prefetch(at.wrapping_add(offset));
            offset += LINE;
        }
    }
}

macro_rules! instruction_sets {
    ($($(#[$condition:meta])? $name:literal $variant:ident($isa:ident), $registers:literal $(, $features:literal)?;)*) => {
        #[derive(Clone, Copy)]
        pub enum InstructionSet {
            $($(#[$condition])? $variant(isa::$isa),)*
        }

        impl InstructionSet {
            /// What this processor has, best first.
            pub fn available() -> Vec<Self> {
                let mut sets = Vec::new();
                $($(#[$condition])? sets.extend(Option::from(isa::$isa::new()).map(Self::$variant));)*
                sets
            }

            pub fn name(self) -> &'static str {
                match self {
                    $($(#[$condition])? Self::$variant(_) => $name,)*
                }
            }
        }

        $($(#[$condition])? impl Simd for isa::$isa {
            const REGISTERS: usize = $registers;

            #[inline(always)]
            fn enter<R>(self, kernel: impl FnOnce() -> R) -> R {
                #[inline(never)]
                $(#[target_feature(enable = $features)])?
                unsafe fn with_features<R>(kernel: impl FnOnce() -> R) -> R {
                    kernel()
                }
                // SAFETY: `self` exists only where these features were detected.
                unsafe { with_features(kernel) }
            }
        })*
    };
}

instruction_sets! {
    #[cfg(target_arch = "x86_64")] "avx512" Avx512(Avx512Isa), 32, "avx512f,avx512vl,avx512bw,avx512dq,f16c";
    #[cfg(target_arch = "x86_64")] "avx2" Avx2(Avx2Isa), 16, "avx,avx2,fma,f16c";
    #[cfg(target_arch = "aarch64")] "neon" Neon(ArmNeonIsa), 32;
    "portable" Portable(GenericIsa), 16;
}

/// Evaluates an expression with the `Simd` that an `InstructionSet` holds.
macro_rules! with_simd {
    ($set:expr, |$simd:ident| $body:expr) => {{
        use $crate::backend::cpu::simd::InstructionSet;
        match $set {
            #[cfg(target_arch = "x86_64")]
            InstructionSet::Avx512($simd) => $body,
            #[cfg(target_arch = "x86_64")]
            InstructionSet::Avx2($simd) => $body,
            #[cfg(target_arch = "aarch64")]
            InstructionSet::Neon($simd) => $body,
            InstructionSet::Portable($simd) => $body,
        }
    }};
}
pub(super) use with_simd;

/// Runs a block with an instruction set's features.
macro_rules! vectorized {
    ($simd:expr, $body:block) => {
        $simd.enter(
            #[inline(always)]
            move || $body,
        )
    };
}
pub(super) use vectorized;

/// Runs a block for each `Chunk` of a `Run`: once in a loop over the whole vectors, and once more for the rest.
macro_rules! for_chunks {
    ($chunk:ident in $run:expr => $body:block) => {{
        let run = $run;
        for vector in 0..run.whole_vectors() {
            let $chunk = run.whole(vector);
            $body
        }
        if let Some($chunk) = run.rest() {
            $body
        }
    }};
}
pub(super) use for_chunks;

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Vector<S: Simd>(S::F32, S);

macro_rules! operators {
    ($($operator:ident $method:ident),*) => {$(
        impl<S: Simd> $operator for Vector<S> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                Self(self.1.f32().$method(self.0, other.0), self.1)
            }
        }
    )*};
}

operators!(Add add, Sub sub, Mul mul, Div div);

impl<S: Simd> Neg for Vector<S> {
    type Output = Self;

    #[inline(always)]
    fn neg(self) -> Self {
        Self(self.1.f32().neg(self.0), self.1)
    }
}

macro_rules! functions {
    ($($name:ident = $function:ident),*) => {$(
        #[inline(always)]
        pub fn $name(self) -> Self {
            Self(rten_vecmath::$function::default().eval(self.1, self.0), self.1)
        }
    )*};
}

impl<S: Simd> Vector<S> {
    functions!(ln = Ln, ln_1p = Ln1p);
    // These have a small absolute error, but not a small relative one.
    functions!(rough_cos = Cos, rough_erf = Erf);

    #[inline(always)]
    pub unsafe fn store(self, to: *mut f32) {
        self.1.f32().store_ptr(self.0, to);
    }

    #[inline(always)]
    pub fn abs(self) -> Self {
        Self(self.1.f32().abs(self.0), self.1)
    }

    /// Either one where one is NaN.
    #[inline(always)]
    pub fn max(self, other: Self) -> Self {
        Self(self.1.f32().max(self.0, other.0), self.1)
    }

    /// Brought into the range from `-limit` to `limit`. A NaN stays.
    #[inline(always)]
    pub fn clamped(self, limit: f32) -> Self {
        let (low, high) = (self.1.splat(-limit), self.1.splat(limit));
        // Of a NaN and a number, x86 gives the second.
        if S::LANES >= 8 {
            return Self(self.1.f32().min(high.0, low.max(self).0), self.1);
        }
        high.or_else(high.at_most(self), low.or_else(self.at_most(low), self))
    }

    /// The floats whose sign and exponent are the low nine bits of these, with no fraction.
    #[inline(always)]
    pub fn low_bits_as_exponent(self) -> Self {
        Self(self.1.i32().shift_left::<23>(self.0.reinterpret_cast()).reinterpret_cast(), self.1)
    }

    #[inline(always)]
    pub fn at_most(self, other: Self) -> S::M32 {
        self.1.f32().le(self.0, other.0)
    }

    #[inline(always)]
    pub fn equals(self, other: Self) -> S::M32 {
        self.1.f32().eq(self.0, other.0)
    }

    #[inline(always)]
    pub fn any_above(self, limit: f32) -> bool {
        self.1.m32().any(self.1.f32().gt(self.0, self.1.f32().splat(limit)))
    }

    /// `self` in the lanes of `mask`, and `other` in the rest.
    #[inline(always)]
    pub fn or_else(self, mask: S::M32, other: Self) -> Self {
        Self(self.1.f32().select(self.0, other.0, mask), self.1)
    }

    #[inline(always)]
    pub fn sum(self) -> f32 {
        self.1.f32().sum(self.0)
    }

    #[inline(always)]
    pub fn largest(self) -> f32 {
        let mut lanes = self.0.to_array();
        let mut width = S::LANES / 2;
        while width > 0 {
            for lane in 0..width {
                lanes[lane] = if lanes[lane] > lanes[lane + width] { lanes[lane] } else { lanes[lane + width] };
            }
            width /= 2;
        }
        lanes[0]
    }

    /// Applies a scalar function lane by lane.
    #[inline(always)]
    pub fn map_lanes(self, function: impl Fn(f32) -> f32) -> Self {
        self.zip_lanes(
            self,
            #[inline(always)]
            |x, _| function(x),
        )
    }

    #[inline(always)]
    pub fn zip_lanes(self, other: Self, function: impl Fn(f32, f32) -> f32) -> Self {
        let (mut lanes, others) = (self.0.to_array(), other.0.to_array());
        for lane in 0..S::LANES {
            lanes[lane] = function(lanes[lane], others[lane]);
        }
        Self(self.1.f32().load(lanes.as_ref()), self.1)
    }
}

impl<S: Simd> Real for Vector<S> {
    #[inline(always)]
    fn constant(self, value: f32) -> Self {
        self.1.splat(value)
    }

    /// `rten_simd` has no square root; the compiler turns this into the one instruction.
    #[inline(always)]
    fn sqrt(self) -> Self {
        self.map_lanes(f32::sqrt)
    }

    #[inline(always)]
    fn mul_add(self, factor: Self, addend: Self) -> Self {
        Self(self.1.f32().mul_add(self.0, factor.0, addend.0), self.1)
    }

    #[inline(always)]
    fn larger(self, other: Self) -> Self {
        self.max(other)
    }

    #[inline(always)]
    fn flushed(self) -> Self {
        self.constant(0.0).or_else(self.abs().at_most(self.constant(f32::MIN_POSITIVE)), self)
    }
}

/// A length cut into vectors, with the mask for what is left over.
#[derive(Clone, Copy)]
pub struct Run<S: Simd> {
    simd: S,
    len: usize,
    rest: S::M32,
}

impl<S: Simd> Run<S> {
    #[inline(always)]
    pub fn new(simd: S, len: usize) -> Self {
        const LANE_NUMBERS: [f32; MAX_LANES] = [1., 2., 3., 4., 5., 6., 7., 8., 9., 10., 11., 12., 13., 14., 15., 16.];
        let numbers = Vector(simd.f32().load(&LANE_NUMBERS), simd);
        Self { simd, len, rest: numbers.at_most(simd.splat((len % S::LANES) as f32)) }
    }

    #[inline(always)]
    pub fn whole_vectors(self) -> usize {
        self.len / S::LANES
    }

    #[inline(always)]
    pub fn whole(self, vector: usize) -> Chunk<S> {
        Chunk { simd: self.simd, offset: vector * S::LANES, len: S::LANES, mask: None }
    }

    #[inline(always)]
    pub fn rest(self) -> Option<Chunk<S>> {
        if self.len.is_multiple_of(S::LANES) {
            None
        } else {
            Some(Chunk { offset: self.whole_vectors() * S::LANES, ..self.partial() })
        }
    }

    /// All of a run that is shorter than a vector.
    #[inline(always)]
    pub fn partial(self) -> Chunk<S> {
        Chunk { simd: self.simd, offset: 0, len: self.len % S::LANES, mask: Some(self.rest) }
    }
}

/// One vector's worth of a `Run`. Its loads and stores take the start of the run and never pass its end.
#[derive(Clone, Copy)]
pub struct Chunk<S: Simd> {
    simd: S,
    pub offset: usize,
    #[cfg_attr(not(target_arch = "x86_64"), expect(dead_code, reason = "only AVX2's stores read it"))]
    len: usize,
    mask: Option<S::M32>,
}

impl<S: Simd> Chunk<S> {
    /// Lanes past the end hold 0.
    #[inline(always)]
    pub unsafe fn load(self, run: *const f32) -> Vector<S> {
        self.load_at(run.add(self.offset))
    }

    /// The same, given the chunk's own start.
    #[inline(always)]
    pub unsafe fn load_at(self, at: *const f32) -> Vector<S> {
        match self.mask {
            None => self.simd.load(at),
            Some(mask) => Vector(self.simd.f32().load_ptr_mask(at, mask), self.simd),
        }
    }

    #[inline(always)]
    pub unsafe fn store(self, run: *mut f32, value: Vector<S>) {
        match self.mask {
            None => value.store(run.add(self.offset)),
            // AMD's processors take some 40 micro-operations over AVX2's masked store.
            #[cfg(target_arch = "x86_64")]
            Some(_) if S::LANES == 8 => super::intrinsics::store_first(value, run.add(self.offset), self.len),
            Some(mask) => self.simd.f32().store_ptr_mask(value.0, run.add(self.offset), mask),
        }
    }

    #[inline(always)]
    pub fn is_whole(self) -> bool {
        self.mask.is_none()
    }

    #[inline(always)]
    pub unsafe fn write(self, run: *mut f32, accumulate: bool, value: Vector<S>) {
        self.store(run, if accumulate { self.load(run) + value } else { value });
    }

    /// `value` with `filler` in the lanes past the end.
    #[inline(always)]
    pub fn pad(self, value: Vector<S>, filler: f32) -> Vector<S> {
        match self.mask {
            None => value,
            Some(mask) => value.or_else(mask, self.simd.splat(filler)),
        }
    }
}
