//! The primitives that every backend implements.
//!
//! An operand is a `Table`: one address for each column of the work, so that a batch is read where its nodes lie.
//! The tables of a command have equal lengths. An address may repeat in a table that is added to, as may a value
//! within the blocks of a `Copy`, and a backend must then lose none of the additions.

use super::{Addr, Program, Structured};
use crate::error::{Result, ensure};
use crate::fallible::Span;

/// A run of entries in `Operands::tables`.
pub(crate) type Table = Span;

/// Columns that a command writes.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Target {
    pub table: Table,
    /// Add to what is there, rather than replace it.
    pub accumulate: bool,
}

impl Target {
    pub fn replace(table: Table) -> Self {
        Self { table, accumulate: false }
    }

    pub fn add_to(table: Table) -> Self {
        Self { table, accumulate: true }
    }
}

/// A dense column-major matrix.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Matrix {
    pub at: Addr,
    pub rows: usize,
    pub cols: usize,
}

/// A grid of values to copy, with the distance between neighbours along each of its two axes on either side.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Block {
    pub extents: [usize; 2],
    pub from_steps: [usize; 2],
    pub to_steps: [usize; 2],
}

impl Block {
    pub fn contiguous(len: usize) -> Self {
        Self::runs(len, 1, 0, 0)
    }

    /// `count` contiguous runs of `len` values.
    pub fn runs(len: usize, count: usize, from_step: usize, to_step: usize) -> Self {
        Self { extents: [len, count], from_steps: [1, from_step], to_steps: [1, to_step] }
    }

    pub fn reversed(self) -> Self {
        Self { extents: self.extents, from_steps: self.to_steps, to_steps: self.from_steps }
    }
}

/// An input or output of an element-wise program.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Port {
    pub table: Table,
    /// Each column is one value: an input repeats it, and an output sums into it.
    pub single: bool,
    pub accumulate: bool,
}

/// `outputs = addends + matrix * inputs`, column by column. `addends` may be `outputs` itself.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Product {
    /// It does not change during the rest of the list, so a backend may keep a rearranged copy.
    pub matrix: Matrix,
    pub transposed: bool,
    pub inputs: Table,
    pub addends: Option<Table>,
    pub outputs: Table,
}

/// `target (+)= sum of left * transpose(right)` over the columns: the gradient of a matrix.
#[derive(Clone, Copy, Debug)]
pub(crate) struct OuterSum {
    pub target: Matrix,
    pub accumulate: bool,
    pub left: Table,
    pub right: Table,
}

/// The values that `Command::LstmCell` keeps for its backward pass, in multiples of the hidden size.
pub(crate) const LSTM_SAVED: usize = 5;
/// The values that `Command::SoftmaxLoss` keeps for its backward pass.
pub(crate) const SOFTMAX_LOSS_SAVED: usize = 2;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Distribution {
    Uniform {
        low: f32,
        high: f32,
    },
    Normal {
        mean: f32,
        deviation: f32,
    },
    /// `scale` with probability `p`, otherwise 0.
    Bernoulli {
        p: f32,
        scale: f32,
    },
    Gumbel {
        location: f32,
        scale: f32,
    },
}

impl Distribution {
    pub fn check(self) -> Result<Self> {
        match self {
            Self::Uniform { low, high } => {
                ensure!(low.is_finite() && high.is_finite() && low <= high, "{low} to {high} is not a finite range");
            }
            Self::Normal { mean, deviation } => {
                ensure!(mean.is_finite(), "the mean must be finite, not {mean}");
                ensure!(
                    deviation.is_finite() && deviation >= 0.0,
                    "a deviation must be finite and at least 0, not {deviation}"
                );
            }
            Self::Bernoulli { p, .. } => check_probability(p)?,
            Self::Gumbel { location, scale } => {
                ensure!(location.is_finite(), "the location must be finite, not {location}");
                ensure!(scale.is_finite() && scale >= 0.0, "the scale must be finite and at least 0, not {scale}");
            }
        }
        Ok(self)
    }
}

pub(crate) fn check_probability(p: f32) -> Result<()> {
    ensure!((0.0..=1.0).contains(&p), "a probability must be from 0 to 1, not {p}");
    Ok(())
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Command {
    /// Once the commands before it have finished, writes what `clock` says to the bits of two floats, low half first.
    Clock {
        to: Addr,
    },
    Fill {
        at: Addr,
        len: usize,
        value: f32,
    },
    /// Copies from `Operands::host`. The entries of `offsets` are positions there, not addresses.
    Upload {
        offsets: Table,
        to: Table,
        len: usize,
    },
    /// Value `i` is a function of `random::bits(key, i)` alone.
    Random {
        at: Addr,
        len: usize,
        key: u64,
        distribution: Distribution,
    },
    Copy {
        from: Table,
        to: Target,
        block: Block,
    },
    /// Runs `Operands::programs[program]` on `len` values of each column. `ports` is a run of `Operands::ports`.
    /// Only a program with one store may write memory that it also reads.
    Map {
        program: u32,
        ports: Span,
        columns: usize,
        len: usize,
    },
    Product(Product),
    OuterSum(OuterSum),
    Structured(Structured),
    /// The softmax of each column, or its logarithm.
    Softmax {
        log: bool,
        scores: Table,
        outputs: Table,
        len: usize,
    },
    SoftmaxBackward {
        log: bool,
        outputs: Table,
        gradients: Table,
        to: Target,
        len: usize,
    },
    /// Minus the log-softmax at the address `picked`, which lies in the column.
    SoftmaxLoss {
        scores: Table,
        picked: Table,
        losses: Table,
        saved: Table,
        len: usize,
    },
    /// Adds the softmax times the loss's gradient to `to`, then takes that gradient from `picked`, which lies in `to`.
    SoftmaxLossBackward {
        scores: Table,
        saved: Table,
        gradients: Table,
        to: Target,
        picked: Table,
        len: usize,
    },
    /// From the gates i, f, o, g before their activations, and the last cell if any, to `states`: h, then c.
    LstmCell {
        gates: Table,
        cells: Option<Table>,
        states: Table,
        saved: Table,
        hidden: usize,
        forget_bias: f32,
    },
    /// `cells` holds the last cells and the gradients to add to for them.
    LstmCellBackward {
        saved: Table,
        gradients: Table,
        to_gates: Target,
        cells: Option<[Table; 2]>,
        hidden: usize,
    },
}

/// Everything that commands refer to by position. A device with its own memory uploads this once per list.
#[derive(Clone, Copy, Default)]
pub(crate) struct Operands<'a> {
    pub tables: &'a [Addr],
    pub ports: &'a [Port],
    pub programs: &'a [Program],
    pub host: &'a [f32],
}

impl<'a> Operands<'a> {
    #[inline(always)]
    pub fn table(&self, table: Table) -> &'a [Addr] {
        &self.tables[table.range()]
    }
}
