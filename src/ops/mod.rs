//! The operations, a file per family. Each is written once, over the backend's primitives, for all devices.
//!
//! A family adds methods to `Builder`. Most compose other operations or are one line of element-wise arithmetic.
//! One that needs work of its own is a struct that implements `Operation` and is listed in `operations!`.

mod activations;
mod arithmetic;
mod batch;
mod builder;
mod cells;
mod circular;
mod concatenate;
mod convolution;
mod custom;
mod describe;
mod flow;
mod gradients;
mod indices;
mod inputs;
mod layout;
mod limit;
mod linear;
mod losses;
mod lstm;
mod map;
mod moments;
mod noise;
mod norms;
mod parameters;
mod pooling;
mod product;
mod rounding;
mod scan;
mod select;
mod simplex;
mod softmax;
mod sparse;
mod strided;
mod sums;
mod trigonometry;

pub(crate) use batch::{Batch, Of, Place, Programs, Task};
pub use builder::Builder;
pub(crate) use builder::Mark;
pub(crate) use cells::{CellInputs, ChildWeights};
pub use convolution::Padding;
pub use custom::{CustomNode, CustomResult, Tensor};
pub use describe::NodeInfo;
pub(crate) use flow::BLOCKS_GRADIENT;
pub(crate) use gradients::{Cover, Gradients, Pass};
pub use indices::Indices;
pub use lstm::LstmWeights;

use std::hash::{Hash, Hasher};
use std::mem;

use crate::error::Result;
use crate::graph::{Role, Shape};

/// What a node inherits from its arguments, or starts with.
#[derive(Clone, Copy)]
pub(crate) struct Lineage {
    pub colour: u32,
    pub needs_gradient: bool,
    pub is_weight: bool,
}

impl Lineage {
    pub const CONSTANT: Self = Self { colour: 0, needs_gradient: false, is_weight: true };
    pub const DATA: Self = Self { is_weight: false, ..Self::CONSTANT };
}

/// The work of a kind of node. The value of the implementing struct is part of the batch key, so it holds every
/// attribute that the work depends on, except what each node keeps in `Node::data`.
pub(crate) trait Operation {
    fn role(&self) -> Role {
        Role::Light
    }

    /// The node's lineage before its arguments count.
    fn origin(&self) -> Lineage {
        Lineage::CONSTANT
    }

    /// How many floats each batch element keeps for the backward pass, at `Of::Saved`.
    fn saved(&self, _result: &Shape) -> usize {
        0
    }

    /// An argument whose memory the result may be written over. The backward pass reads neither.
    fn may_overwrite(&self) -> Option<usize> {
        None
    }

    /// Emits commands that write every value of every result in the batch.
    fn forward(&self, batch: &mut Batch<'_>) -> Result<()>;

    /// Emits commands that pass the results' gradients on to each argument that `Batch::wants` one.
    fn backward(&self, _batch: &mut Batch<'_>) -> Result<()> {
        Ok(())
    }
}

macro_rules! operations {
    ($($family:ident::$name:ident,)*) => {
        #[derive(Clone, Copy, Eq)]
        pub(crate) enum Op {
            $($name($family::$name),)*
        }

        // Not derived, so that they inline where a node is added and shrink to the one operation there.
        impl PartialEq for Op {
            #[inline(always)]
            fn eq(&self, other: &Self) -> bool {
                match other {
                    $(Self::$name(other) => matches!(self, Self::$name(op) if op == other),)*
                }
            }
        }

        impl Hash for Op {
            #[inline(always)]
            fn hash<H: Hasher>(&self, state: &mut H) {
                match self {
                    $(Self::$name(op) => (mem::discriminant(self), op).hash(state),)*
                }
            }
        }

        impl Op {
            #[inline]
            pub fn get(&self) -> &dyn Operation {
                match self {
                    $(Self::$name(op) => op,)*
                }
            }
        }

        $(impl From<$family::$name> for Op {
            #[inline(always)]
            fn from(op: $family::$name) -> Self {
                Self::$name(op)
            }
        })*
    };
}

operations! {
    circular::Circular,
    concatenate::Concatenate,
    convolution::Convolution,
    convolution::Pad,
    custom::Custom,
    inputs::Constant,
    inputs::Input,
    inputs::SentInput,
    linear::Inverse,
    linear::LogDeterminant,
    losses::Counts,
    lstm::LstmCell,
    lstm::LstmGates,
    map::Fused,
    map::Map,
    noise::Random,
    parameters::Lookup,
    pooling::Argmax,
    pooling::Pool,
    product::MatrixProduct,
    scan::CumulativeSum,
    select::Gather,
    select::SpreadRows,
    simplex::Simplex,
    softmax::LogSumExp,
    softmax::Softmax,
    softmax::SoftmaxLoss,
    sparse::OneHot,
    sparse::SparseInput,
    strided::Strided,
    sums::Sum,
}
