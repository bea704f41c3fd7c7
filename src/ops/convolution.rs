//! Convolutions over images and over columns.
//!
//! The patches under the filter are copied out as columns, which the transposed filter multiplies where it lies.
//! They are many times larger than the images, so they are made a cacheful at a time and not kept.

use std::ops::Range;

use smallvec::SmallVec;

use super::{Batch, Builder, Cover, Of, Operation};
use crate::backend::{Addr, Block, Command, CommandList, Matrix, OuterSum, Product, Sweep, Table, Target};
use crate::error::{Result, ensure};
use crate::fallible::{Span, TryGrow};
use crate::graph::{Expr, Role, Shape, common_batch};

/// The floats of patches and results to work on at once, which should stay in the second-level cache.
const CHUNK_FLOATS: usize = 96 << 10;
/// A product needs about this many columns to repay reading its matrix.
const WIDE_PRODUCT: usize = 192;

/// What a window does at the edges of an image.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Padding {
    /// It stays inside: an axis of size `n` gives `ceil((n - window + 1) / stride)` results.
    Valid,
    /// It hangs over both ends, by one more at the far end if need be: an axis gives `ceil(n / stride)` results.
    Same,
}

/// Its arguments are a filter, an image with any padding in place, and perhaps a bias.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Convolution {
    strides: [u32; 2],
}

/// Surrounds each matrix with zeros, this many of them before it along each axis.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Pad([u32; 2]);

impl Builder {
    /// Slides `F` filters `{h,w,C,F}` over an image `{H,W,C}`, without flipping them, and adds any bias `{F}`.
    /// The result is `{H',W',F}`, as `padding` says. Any argument may be batched.
    pub fn conv2d(
        &mut self,
        x: Expr,
        filter: Expr,
        bias: Option<Expr>,
        strides: [usize; 2],
        padding: Padding,
    ) -> Result<Expr> {
        let args = [x, filter, bias.unwrap_or_default()];
        self.build("conv2d", &args[..2 + usize::from(bias.is_some())], |b| {
            let (image, filters) = (b.shape(x)?, b.shape(filter)?);
            ensure!(image.repeats_after(2) == 1, "the image has more than 3 axes");
            ensure!(filters.repeats_after(3) == 1, "the filter has more than 4 axes");
            ensure!(
                image.dim(2) == filters.dim(2),
                "the image has {} channels and the filter {}",
                image.dim(2),
                filters.dim(2)
            );
            let (count, offsets) = (filters.dim(3), bias.map(|bias| b.shape(bias)).transpose()?);
            ensure!(
                offsets.is_none_or(|bias| bias.is_vector() && bias.rows() == count),
                "the bias must be a vector of {count} values"
            );
            let [down, across] = sweeps(&image, [filters.rows(), filters.cols()], strides, padding)?;
            let batch = common_batch([&image, &filters].into_iter().chain(&offsets))?;
            let result = Shape::batched(&[down.count as usize, across.count as usize, count], batch)?;
            let args = [filter, b.padded(x, [down, across])?, args[2]];
            b.node_of_shape(
                Convolution { strides: [down.stride, across.stride] },
                &args[..2 + usize::from(bias.is_some())],
                0,
                &result,
            )
        })
    }

    /// Slides `F` filters `{R,w,F}` along the columns of `x` `{R,L}`. The result is `{F,L-w+1}`.
    pub fn filter1d_narrow(&mut self, x: Expr, filter: Expr) -> Result<Expr> {
        self.build("filter1d_narrow", &[x, filter], |b| {
            let (shape, filters) = (b.shape(x)?, b.shape(filter)?);
            ensure!(
                shape.repeats_after(1) == 1 && filters.repeats_after(2) == 1,
                "it takes a matrix and a filter of up to 3 axes"
            );
            ensure!(
                shape.rows() == filters.rows(),
                "the matrix has {} rows and the filter {}",
                shape.rows(),
                filters.rows()
            );
            let filter = b.reshape(filter, Shape::new(&[filters.rows(), filters.cols(), 1, filters.dim(2)])?)?;
            let image = b.conv2d(x, filter, None, [1, 1], Padding::Valid)?;
            let matrix = b.reshape(image, Shape::new(&[shape.cols() - filters.cols() + 1, filters.dim(2)])?)?;
            b.transpose(matrix, &[1, 0])
        })
    }

    /// `x` with zeros wherever a window hangs over.
    fn padded(&mut self, x: Expr, sweeps: [Sweep; 2]) -> Result<Expr> {
        let [rows, cols] = sweeps.map(|sweep| {
            let reach = (sweep.count as usize - 1) * sweep.stride as usize + sweep.window as usize;
            reach.max(sweep.size as usize)
        });
        let shape = self.shape(x)?;
        if [rows, cols] == [shape.rows(), shape.cols()] {
            return Ok(x);
        }
        self.node_of_shape(
            Pad(sweeps.map(|sweep| sweep.padding)),
            &[x],
            0,
            &shape.with_dim(0, rows)?.with_dim(1, cols)?,
        )
    }
}

/// How a window moves over axes 0 and 1.
pub(super) fn sweeps(shape: &Shape, window: [usize; 2], strides: [usize; 2], padding: Padding) -> Result<[Sweep; 2]> {
    let sweep = |axis: usize| {
        let (size, window, stride) = (shape.dim(axis), window[axis], strides[axis].min(shape.dim(axis)));
        ensure!(stride > 0, "a stride must be at least 1");
        ensure!(
            (1..=u32::MAX as usize).contains(&window),
            "a window's size must be from 1 to {}, not {window}",
            u32::MAX
        );
        ensure!(
            padding == Padding::Same || window <= size,
            "a window of {window} does not fit axis {axis}, of size {size}"
        );
        let count = if padding == Padding::Same { size } else { size - window + 1 }.div_ceil(stride);
        let padding = ((count - 1) * stride + window).saturating_sub(size) / 2;
        let [size, window, stride, padding, count] = [size, window, stride, padding, count].map(|value| value as u32);
        Ok(Sweep { size, window, stride, padding, count })
    };
    Ok([sweep(0)?, sweep(1)?])
}

impl Pad {
    /// The matrices in the argument and their places in the result, and the block that copies one there.
    fn matrices(self, batch: &mut Batch<'_>, source: Of, result: Of) -> Result<(Table, Table, Block)> {
        let (inner, outer, elements) = (batch.arg_shape(0), batch.shape(), batch.elements);
        let (count, corner) = (inner.repeats_after(1), self.0[0] as usize + self.0[1] as usize * outer.rows());
        let places = batch.table_by(result, |list, _, place| {
            list.push_grid(place.at.plus(corner), &[(count, outer.stride(2)), (elements, place.stride)])
        })?;
        let block = Block::runs(inner.rows(), inner.cols(), inner.rows(), outer.rows());
        Ok((batch.grid(source, &[(count, inner.stride(2))])?, places, block))
    }
}

impl Operation for Pad {
    fn forward(&self, batch: &mut Batch<'_>) -> Result<()> {
        batch.fill_outputs(0.0)?;
        let (from, to, block) = self.matrices(batch, Of::Arg(0), Of::Output)?;
        batch.emit(Command::Copy { from, to: Target::replace(to), block })
    }

    fn backward(&self, batch: &mut Batch<'_>) -> Result<()> {
        let accumulate = batch.open_gradient(0, Cover::Whole)?;
        let (table, from, block) = self.matrices(batch, Of::ArgGradient(0), Of::Gradient)?;
        batch.emit(Command::Copy { from, to: Target { table, accumulate }, block: block.reversed() })
    }
}

/// Patches that share a filter and are worked on together: the same lines of some of the batch's images.
/// A line is the patches of one column of the result.
struct Chunk {
    filter: Matrix,
    images: Range<usize>,
    lines: Range<usize>,
    /// The number of patches.
    len: usize,
    /// Whether its filter has so few patches in this batch that their product is best joined with later ones.
    is_narrow: bool,
}

/// How the tensors of images map to columns, one for each patch. Each axis is a size and a step in the tensor.
struct Unfolding {
    /// The values of a column.
    within: [(usize, usize); 3],
    /// The patches of a line.
    down: (usize, usize),
    line_step: usize,
}

/// Which way `Unfolding::copy` goes.
#[derive(Clone, Copy, PartialEq)]
enum Direction {
    ToColumns,
    FromColumns { accumulate: bool },
}

impl Unfolding {
    fn of_results(shape: &Shape) -> Self {
        Self {
            within: [(shape.dim(2), shape.stride(2)), (1, 0), (1, 0)],
            down: (shape.rows(), 1),
            line_step: shape.rows(),
        }
    }

    /// Copies between a chunk's part of `tensors`, which has an entry for each image, and dense columns.
    fn copy(
        &self,
        list: &mut CommandList,
        chunk: &Chunk,
        tensors: Table,
        columns: Addr,
        direction: Direction,
    ) -> Result<()> {
        // Sizes, steps in the tensor and steps in the columns, with axes that continue each other merged.
        let (mut axes, mut dense) = (SmallVec::<[usize; 3], 8>::new(), 1);
        for (size, step) in self.within.into_iter().chain([self.down, (chunk.lines.len(), self.line_step)]) {
            match axes.last_mut() {
                _ if size == 1 => {}
                Some(last) if last[0] * last[1] == step => last[0] *= size,
                _ => axes.push([size, step, dense]),
            }
            dense *= size;
        }
        axes.resize(axes.len().max(2), [1; 3]);
        // The block's second axis makes it a transposition if it can. Failing that it should be long, and should not
        // step to an overlapping patch, since a load of what was only just stored is slow.
        let merit = |&position: &usize| {
            let [size, step, _] = axes[position];
            (axes[0][1] != 1 && step == 1, size >= 8 && step >= axes[0][0], size)
        };
        let second = (1..axes.len()).max_by_key(merit).unwrap_or(1);
        axes.swap(1, second);
        let [extents, from_steps, to_steps] = [0, 1, 2].map(|field| [axes[0][field], axes[1][field]]);
        let rest = |side: usize| axes[2..].iter().map(move |axis| (axis[0], axis[side]));

        let (start, grid) = (list.tables.len(), rest(1).collect::<SmallVec<_, 4>>());
        for entry in tensors.part(chunk.images.clone()).range() {
            list.push_grid(list.tables[entry].plus(chunk.lines.start * self.line_step), &grid)?;
        }
        let (sparse, start) = (Span::tail_of(&list.tables, start)?, list.tables.len());
        list.push_grid(columns, &rest(2).chain([(chunk.images.len(), dense)]).collect::<SmallVec<_, 4>>())?;
        let (dense, block) = (Span::tail_of(&list.tables, start)?, Block { extents, from_steps, to_steps });
        list.push(match direction {
            Direction::ToColumns => Command::Copy { from: sparse, to: Target::replace(dense), block },
            Direction::FromColumns { accumulate } => {
                Command::Copy { from: dense, to: Target { table: sparse, accumulate }, block: block.reversed() }
            }
        })
    }
}

/// Dense columns for a chunk: its patches and its results, or the gradients of either.
#[derive(Clone, Copy)]
struct Columns {
    patches: Addr,
    results: Addr,
    tables: [Table; 2],
}

impl Chunk {
    fn floats(&self) -> usize {
        self.len * (self.filter.rows + self.filter.cols)
    }

    fn columns(&self, list: &mut CommandList, patches: Addr) -> Result<Columns> {
        let (Matrix { rows, cols, .. }, len) = (self.filter, self.len);
        let results = patches.plus(len * rows);
        Ok(Columns { patches, results, tables: [list.run_of(patches, len, rows)?, list.run_of(results, len, cols)?] })
    }

    /// For each patch, its image's entry in `tensors`.
    fn repeat(&self, list: &mut CommandList, tensors: Table) -> Result<Table> {
        let start = list.tables.len();
        for entry in tensors.part(self.images.clone()).range() {
            let address = list.tables[entry];
            list.tables.try_extend(std::iter::repeat_n(address, self.len / self.images.len()))?;
        }
        Span::tail_of(&list.tables, start)
    }
}

fn for_each_chunk(batch: &mut Batch<'_>, mut visit: impl FnMut(&mut Batch<'_>, &Chunk) -> Result<()>) -> Result<()> {
    let (filters, shape) = (batch.table(Of::Arg(0))?, batch.shape());
    let (rows, cols, height, width) = (batch.arg_shape(0).stride(3), shape.dim(2), shape.rows(), shape.cols());
    let lines = (CHUNK_FLOATS / (rows + cols)).max(WIDE_PRODUCT).div_ceil(height);
    let (images, lines) = ((lines / width).max(1), width.div_ceil(width.div_ceil(lines)));
    let mut first = 0;
    while first < filters.len() {
        let rest = &batch.list.tables[filters.range()][first..];
        let (filter, run) = (Matrix { at: rest[0], rows, cols }, rest.iter().take_while(|&&at| at == rest[0]).count());
        let is_narrow = run * height * width < WIDE_PRODUCT;
        for images in (first..first + run).step_by(images).map(|start| start..(start + images).min(first + run)) {
            for lines in (0..width).step_by(lines).map(|start| start..(start + lines).min(width)) {
                let len = images.len() * lines.len() * height;
                visit(batch, &Chunk { filter, images: images.clone(), lines, len, is_narrow })?;
            }
        }
        first += run;
    }
    Ok(())
}

impl Convolution {
    fn unfolding(self, batch: &Batch<'_>) -> Unfolding {
        let (filter, image) = (batch.arg_shape(0), batch.arg_shape(1));
        Unfolding {
            within: [0, 1, 2].map(|axis| (filter.dim(axis), image.stride(axis))),
            down: (batch.shape().rows(), self.strides[0] as usize),
            line_step: self.strides[1] as usize * image.rows(),
        }
    }
}

/// Adds a chunk's outer products of patches and gradients to the gradient of its filter.
fn add_to_filter(batch: &mut Batch<'_>, chunk: &Chunk, [left, right]: [Table; 2]) -> Result<()> {
    let (task, element) = (batch.tasks[chunk.images.start / batch.elements], chunk.images.start % batch.elements);
    let (node, Matrix { rows, cols, .. }) = (batch.arg(task, 0), chunk.filter);
    if chunk.is_narrow {
        return batch.add_outer_sum(node, element * batch.graph.nodes[node].stride, [rows, cols], [left, right]);
    }
    let at = batch.gradients.open(batch.graph, batch.list, node)?.element(element);
    batch.emit(Command::OuterSum(OuterSum { target: Matrix { at, rows, cols }, accumulate: true, left, right }))
}

impl Operation for Convolution {
    fn role(&self) -> Role {
        Role::Heavy
    }

    fn forward(&self, batch: &mut Batch<'_>) -> Result<()> {
        let (of_images, of_results) = (self.unfolding(batch), Unfolding::of_results(batch.shape()));
        let (images, results) = (batch.table(Of::Arg(1))?, batch.table(Of::Output)?);
        let biases = (batch.arg_count() > 2).then(|| batch.table(Of::Arg(2))).transpose()?;
        for_each_chunk(batch, |batch, chunk| {
            let memory = batch.temporary(chunk.floats())?;
            let (columns, list) = (chunk.columns(batch.list, memory)?, &mut *batch.list);
            of_images.copy(list, chunk, images, columns.patches, Direction::ToColumns)?;
            let ([inputs, outputs], addends) =
                (columns.tables, biases.map(|biases| chunk.repeat(list, biases)).transpose()?);
            list.push(Command::Product(Product { matrix: chunk.filter, transposed: true, inputs, addends, outputs }))?;
            of_results.copy(list, chunk, results, columns.results, Direction::FromColumns { accumulate: false })
        })
    }

    fn backward(&self, batch: &mut Batch<'_>) -> Result<()> {
        let (of_images, of_results) = (self.unfolding(batch), Unfolding::of_results(batch.shape()));
        let (images, gradients) = (batch.table(Of::Arg(1))?, batch.table(Of::Gradient)?);
        let mut open =
            |arg| (arg < batch.arg_count() && batch.wants(arg)).then(|| batch.target(arg, Cover::Part)).transpose();
        let (to_images, to_biases) = (open(1)?, open(2)?);
        for_each_chunk(batch, |batch, chunk| {
            let memory = batch.temporary(chunk.floats())?;
            let passing = chunk.columns(batch.list, memory)?;
            let mut columns = passing;
            if batch.wants(0) && chunk.is_narrow {
                columns = chunk.columns(batch.list, batch.gradients.arena.allocate(chunk.floats())?)?;
            }
            of_results.copy(batch.list, chunk, gradients, columns.results, Direction::ToColumns)?;
            if batch.wants(0) {
                of_images.copy(batch.list, chunk, images, columns.patches, Direction::ToColumns)?;
                add_to_filter(batch, chunk, columns.tables)?;
            }
            if let Some(to) = to_biases {
                let (to, block) =
                    (Target::add_to(chunk.repeat(batch.list, to.table)?), Block::contiguous(chunk.filter.cols));
                batch.emit(Command::Copy { from: columns.tables[1], to, block })?;
            }
            let Some(to) = to_images else { return Ok(()) };
            let (matrix, inputs, outputs) = (chunk.filter, columns.tables[1], passing.tables[0]);
            batch.emit(Command::Product(Product { matrix, transposed: false, inputs, addends: None, outputs }))?;
            of_images.copy(batch.list, chunk, to.table, passing.patches, Direction::FromColumns { accumulate: true })
        })
    }
}
