//! The sources in `kernels/`, and the names and numbers that they share with the host.

use std::fmt::Write;

use crate::backend::AT_BOUND;
use crate::backend::program::Scalar;

/// The threads of a block. Each multiprocessor runs one.
pub const THREADS: usize = 512;
pub const WARP: usize = 32;
/// How many loads a thread has under way at once.
pub const TOGETHER: usize = 4;
/// The side of a block's tile of a product, and how many terms it takes at a time.
pub const TILE: usize = 32;
pub const CHUNK: usize = 128;
/// The size of a job, in words of eight bytes.
pub const JOB_WORDS: usize = 16;
/// The shared memory that the interpreter keeps for itself.
pub const RESERVED_BYTES: usize = 4224;

/// An enumeration that the kernels get under the same name.
macro_rules! shared_names {
    ($list:ident = $name:ident: $($variant:ident)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum $name { $($variant),* }

        const $list: (&str, &[&str]) = (stringify!($name), &[$(stringify!($variant)),*]);
    };
}

shared_names!(PRIMITIVES = Primitive:
    Circular Clock Copy Eliminate Exponentiate Fill Largest LogSumExp LogSumExpBackward LstmCell LstmCellBackward
    LstmStep Map OuterSum Pool Product Random Scan Scatter Simplex SimplexBackward Softmax SoftmaxBackward SoftmaxLoss
    SoftmaxLossBackward SquaredNorm
);
shared_names!(DISTRIBUTIONS = Distribution: Uniform Normal Bernoulli Gumbel);

macro_rules! scalars {
    ($($variant:ident)*) => {
        const SCALARS: (&str, &[&str]) = ("Scalar", &[$(stringify!($variant)),*]);

        /// An instruction's number in the kernels.
        pub fn opcode(scalar: Scalar) -> u64 {
            enum Opcode { $($variant),* }
            match scalar { $(Scalar::$variant { .. } => Opcode::$variant as u64),* }
        }
    };
}

scalars!(
    Load Store Constant Neg Abs Rectify Sqrt Exp Ln Ln1p Tanh Logistic Sin Cos Atan Erf LnGamma Floor TanhSlope Digamma
    Add Sub Mul Div Pow AtMost Equal Select
);

macro_rules! files {
    ($($name:literal)*) => { [$(($name, include_str!(concat!("../../../kernels/", $name)))),*] };
}

/// Each file's name and text, the main one first, for a block with `shared_bytes` of shared memory.
pub fn files(shared_bytes: usize) -> Vec<(&'static str, String)> {
    let written = files!(
        "interpreter.cu" "common.cuh" "copy.cuh" "elimination.cuh" "lstm.cuh" "machine.cuh" "map.cuh" "pooling.cuh"
        "product.cuh" "simplex.cuh" "softmax.cuh" "sums.cuh" "tile.cuh" "update.cuh"
    );
    let written = written.into_iter().map(|(name, text)| (name, text.to_owned()));
    written.chain([("definitions.h", definitions(shared_bytes))]).collect()
}

fn definitions(shared_bytes: usize) -> String {
    let numbers = [
        ("THREADS", THREADS),
        ("WARP", WARP),
        ("TOGETHER", TOGETHER),
        ("TILE", TILE),
        ("CHUNK", CHUNK),
        ("JOB_WORDS", JOB_WORDS),
        ("RESERVED_BYTES", RESERVED_BYTES),
        ("SHARED_FLOATS", (shared_bytes - RESERVED_BYTES) / size_of::<f32>()),
    ];
    let mut text = format!("#pragma once\nconstexpr float AT_BOUND = {AT_BOUND:?}f;\n");
    numbers.into_iter().for_each(|(name, number)| _ = writeln!(text, "constexpr unsigned {name} = {number};"));
    for (name, variants) in [PRIMITIVES, DISTRIBUTIONS, SCALARS] {
        _ = writeln!(text, "enum class {name} {{ {} }};", variants.join(", "));
    }
    text + &format!("#define PRIMITIVES(EACH) EACH({})\n", PRIMITIVES.1.join(") EACH("))
}
