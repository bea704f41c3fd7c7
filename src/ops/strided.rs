//! Regular rearrangements: reshapes, ranges, strides and transposes. They are views where the layout allows.

use smallvec::SmallVec;

use super::{Batch, Builder, Cover, Of, Operation};
use crate::backend::{Block, Command, Table, Target};
use crate::error::{Result, ensure};
use crate::graph::{BATCH_AXIS, Expr, MAX_RANK, Shape};

/// Copies a grid out of its argument. Its numbers are the first value's offset within a batch element, and the
/// first batch element.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Strided {
    /// For each axis of the result, the distance in the argument between neighbours: in values, or for the batch
    /// in batch elements. Points of the grid may coincide.
    steps: [usize; MAX_RANK + 1],
}

impl Builder {
    /// The same values in another shape. An unbatched `shape` with the size of one batch element keeps the batch.
    pub fn reshape(&mut self, x: Expr, shape: Shape) -> Result<Expr> {
        self.build("reshape", &[x], |b| {
            let (parent, old) = (b.nodes.resolve(x)?, b.shape(x)?);
            if shape.element_size() == old.element_size() && (shape.batch() == 1 || shape.batch() == old.batch()) {
                return b.view_within_elements(x, &shape.with_batch(old.batch())?, 0);
            }
            ensure!(shape.size() == old.size(), "shape {shape} holds a different number of values");
            let is_dense = old.batch() == 1 || b.nodes[parent].stride == old.element_size();
            let dense = if is_dense { x } else { b.map(&[x], |x| x[0])? };
            b.view(b.nodes.resolve(dense)?, &shape, 0, shape.element_size())
        })
    }

    /// Positions `start` to `end - 1` along `axis`.
    pub fn pick_range(&mut self, x: Expr, start: usize, end: usize, axis: usize) -> Result<Expr> {
        self.build("pick_range", &[x], |b| {
            let shape = b.shape(x)?;
            shape.check_axis(axis)?;
            check_range(start, end, shape.dim(axis))?;
            let (result, offset) = (shape.with_dim(axis, end - start)?, start * shape.stride(axis));
            match shape.repeats_after(axis) {
                1 => b.view_within_elements(x, &result, offset),
                _ => b.strided(x, &result, dense_steps(&shape), [offset, 0]),
            }
        })
    }

    /// Along each axis, every `strides[axis]`-th position from `from[axis]` up to but not including `to[axis]`.
    /// The entry after the last axis is for the batch. A list may be short: the rest is taken whole.
    pub fn strided_select(&mut self, x: Expr, strides: &[u32], from: &[u32], to: &[u32]) -> Result<Expr> {
        self.build("strided_select", &[x], |b| {
            let shape = b.shape(x)?;
            let (rank, longest) = (shape.rank(), strides.len().max(from.len()).max(to.len()));
            ensure!(longest <= rank + 1, "{longest} entries are too many for {rank} axes and the batch");
            let (mut extents, mut steps, mut origin) = (shape.extents(), dense_steps(&shape), [0, 0]);
            for entry in 0..=rank {
                let axis = if entry == rank { BATCH_AXIS } else { entry };
                let get = |list: &[u32], default| list.get(entry).map_or(default, |&value| value as usize);
                let (stride, start, end) = (get(strides, 1), get(from, 0), get(to, extents[axis]));
                ensure!(stride > 0, "a stride must be at least 1");
                check_range(start, end, extents[axis])?;
                extents[axis] = (end - start).div_ceil(stride);
                origin[usize::from(axis == BATCH_AXIS)] += start * steps[axis];
                steps[axis] *= stride.min(end - start);
            }
            b.strided(x, &Shape::from_extents(extents, rank)?, steps, origin)
        })
    }

    /// Reorders the axes: axis `i` of the result is axis `axes[i]` of `x`.
    pub fn transpose(&mut self, x: Expr, axes: &[u32]) -> Result<Expr> {
        self.build("transpose", &[x], |b| {
            let shape = b.shape(x)?;
            let is_permutation = axes.len() <= MAX_RANK && (0..axes.len() as u32).all(|axis| axes.contains(&axis));
            ensure!(is_permutation && axes.len() >= shape.trimmed().rank(), "{axes:?} is not an order of its axes");
            let (mut extents, mut steps) = (shape.extents(), dense_steps(&shape));
            for (to, &from) in axes.iter().enumerate() {
                (extents[to], steps[to]) = (shape.dim(from as usize), shape.stride(from as usize));
            }
            let result = Shape::from_extents(extents, axes.len())?;
            match axes.iter().filter(|&&axis| shape.dim(axis as usize) > 1).is_sorted() {
                true => b.view_within_elements(x, &result, 0),
                false => b.strided(x, &result, steps, [0, 0]),
            }
        })
    }

    pub(super) fn reshape_if_needed(&mut self, x: Expr, shape: Shape) -> Result<Expr> {
        if *self.shape_ref(x)? == shape { Ok(x) } else { self.reshape(x, shape) }
    }

    /// A view of the same run of values in each batch element.
    #[inline]
    pub(super) fn view_within_elements(&mut self, x: Expr, shape: &Shape, offset: usize) -> Result<Expr> {
        let parent = self.nodes.resolve(x)?;
        self.view(parent, shape, offset, self.nodes[parent].stride)
    }

    /// Copies a grid that the caller has checked to lie within `x`. See `Strided`.
    pub(super) fn strided(
        &mut self,
        x: Expr,
        shape: &Shape,
        steps: [usize; MAX_RANK + 1],
        origin: [usize; 2],
    ) -> Result<Expr> {
        let numbers = self.keep_numbers(origin.into_iter())?;
        self.node_of_shape(Strided { steps }, &[x], numbers, shape)
    }
}

fn check_range(start: usize, end: usize, size: usize) -> Result<()> {
    ensure!(start < end && end <= size, "the range {start}..{end} is empty or out of range for size {size}");
    Ok(())
}

/// The steps that read a whole tensor in order.
pub(super) fn dense_steps(shape: &Shape) -> [usize; MAX_RANK + 1] {
    std::array::from_fn(|axis| if axis == BATCH_AXIS { 1 } else { shape.stride(axis) })
}

impl Strided {
    /// The blocks in the argument and in the result, and how to copy one from the first to the second.
    fn blocks(&self, batch: &mut Batch<'_>, source: Of, result: Of) -> Result<(Table, Table, Block)> {
        let (shape, numbers, elements) = (batch.shape(), &batch.graph.numbers, batch.elements);
        // Sizes and steps in the argument, with axes that continue each other merged.
        let mut axes = SmallVec::<(usize, usize), MAX_RANK>::new();
        for (size, step) in shape.dims().zip(self.steps).filter(|&(size, _)| size > 1) {
            match axes.last_mut() {
                Some(last) if last.0 * last.1 == step => last.0 *= size,
                _ => axes.push((size, step)),
            }
        }
        axes.resize(axes.len().max(2), (1, 1));
        let (extents, from_steps) = ([axes[0].0, axes[1].0], [axes[0].1, axes[1].1]);
        let blocks = batch.table_by(source, |list, node, place| {
            let (offset, first) = (numbers[node.data], numbers[node.data + 1]);
            let origin = |element| place.element(first + element * self.steps[BATCH_AXIS]).plus(offset);
            (0..elements).try_for_each(|element| list.push_grid(origin(element), &axes[2..]))
        })?;
        let len = extents[0] * extents[1];
        let results = batch.grid(result, &[(shape.element_size() / len, len)])?;
        Ok((blocks, results, Block { extents, from_steps, to_steps: [1, extents[0]] }))
    }
}

impl Operation for Strided {
    fn forward(&self, batch: &mut Batch<'_>) -> Result<()> {
        let (from, to, block) = self.blocks(batch, Of::Arg(0), Of::Output)?;
        batch.emit(Command::Copy { from, to: Target::replace(to), block })
    }

    fn backward(&self, batch: &mut Batch<'_>) -> Result<()> {
        batch.open_gradient(0, Cover::Part)?;
        let (to, from, block) = self.blocks(batch, Of::ArgGradient(0), Of::Gradient)?;
        batch.emit(Command::Copy { from, to: Target::add_to(to), block: block.reversed() })
    }
}
