//! The primitives behind pooling, running sums, sparse softmaxes, circular convolution and inverses.
//!
//! A position is the offset of a value within its column. It is a `u32`, kept in the place of a float.

use std::ops::Range;

use super::{Table, Target};

/// How a window moves along an axis. Every window holds at least one of the axis's values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Sweep {
    pub size: u32,
    pub window: u32,
    pub stride: u32,
    /// How far before the axis the first window starts.
    pub padding: u32,
    /// The number of windows.
    pub count: u32,
}

impl Sweep {
    /// The part of the axis that a window covers.
    #[inline(always)]
    pub fn span(&self, index: usize) -> Range<usize> {
        let (start, padding) = (index * self.stride as usize, self.padding as usize);
        start.saturating_sub(padding)..(start + self.window as usize - padding).min(self.size as usize)
    }
}

/// The largest or smallest value in each window of each of a column's matrices, and its position.
/// A NaN beats any number. Of equal values the one in the first row wins, and then the one in the first column.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Pool {
    pub sweeps: [Sweep; 2],
    pub matrices: u32,
    pub smallest: bool,
    pub inputs: Table,
    pub outputs: Table,
    pub positions: Table,
}

/// A column seen as three axes, of which the middle one is worked along.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Lanes {
    pub inner: usize,
    pub len: usize,
    pub outer: usize,
}

/// The saved weight of a probability that `Structured::Simplex` held at its bound.
pub(crate) const AT_BOUND: f32 = -1.0;
/// The longest column of a `Structured::Circular`.
pub(crate) const MAX_CIRCULAR_LEN: usize = 1 << 20;

#[derive(Clone, Copy, Debug)]
pub(crate) enum Structured {
    Pool(Pool),
    /// The `count` largest values of each lane in their order there, and their positions. They rank as in `Pool`.
    Largest {
        lanes: Lanes,
        count: usize,
        inputs: Table,
        outputs: Table,
        positions: Table,
    },
    /// Adds each of a column's `len` values to `to` at its position. Positions may repeat.
    Scatter {
        from: Table,
        positions: Table,
        to: Table,
        len: usize,
    },
    /// Running sums along each lane, from its start or from its end.
    Scan {
        lanes: Lanes,
        from_end: bool,
        from: Table,
        to: Target,
    },
    /// The logarithm of the sum of each lane's exponentials. `shares`, which is like the input, gets the lane's softmax.
    /// Where the largest value is infinite it is the result, and the shares are 0.
    LogSumExp {
        lanes: Lanes,
        inputs: Table,
        outputs: Table,
        shares: Table,
    },
    /// Each share times the gradient of its lane.
    LogSumExpBackward {
        lanes: Lanes,
        shares: Table,
        gradients: Table,
        to: Target,
    },
    /// Probabilities from scores: the softmax under upper `bounds`, or with none the sparsemax.
    /// A weight is `AT_BOUND`, or else the probability itself, or for the sparsemax 1 where that is not 0.
    Simplex {
        scores: Table,
        bounds: Option<Table>,
        outputs: Table,
        weights: Table,
        len: usize,
    },
    /// Takes from the gradients their mean under the positive weights. The scores get that times a positive weight,
    /// and the bounds get it where they were reached.
    SimplexBackward {
        weights: Table,
        gradients: Table,
        to: Target,
        is_for_bounds: bool,
        len: usize,
    },
    /// Value `k` is the sum of `left[i] * right[k - i]`, or for a correlation `right[k + i]`, modulo `len`.
    Circular {
        correlates: bool,
        left: Table,
        right: Table,
        to: Target,
        len: usize,
    },
    /// Replaces each square matrix by its inverse.
    Invert {
        matrices: Table,
        size: usize,
    },
    /// The logarithm of each square matrix's determinant. The matrices are overwritten.
    LogDeterminant {
        matrices: Table,
        outputs: Table,
        size: usize,
    },
}
