//! Dropout in recurrent layers: which masks a sequence has, and when they are drawn.

use std::iter;

use super::{Cell, Exprs, Feed, Rnn, check_count};
use crate::error::Result;
use crate::graph::{Expr, Shape};
use crate::ops::Builder;

/// The dropout of one sequence, for `Rnn::step_with_dropout`.
#[derive(Debug)]
pub struct Dropout<'a> {
    /// The rates for each layer's input, its last output, and the cell as a coupled LSTM's peepholes see it.
    pub rates: [f32; 3],
    /// `Rnn::mask_count` masks, which start each sequence as null expressions. A step draws those that it lacks.
    pub masks: &'a mut [Expr],
    /// The batch size of the masks. With none they follow the steps, of which each uses as many elements as it has.
    pub batch: Option<usize>,
}

impl Rnn {
    /// The number of dropout masks.
    pub fn mask_count(&self) -> usize {
        self.layers.saturating_mul(self.cell.masks_per_layer())
    }

    /// Draws the masks for one sequence: layer by layer, one for each of `Dropout::rates` that the cell uses.
    /// A rate of 0 gives a null expression, which drops nothing.
    pub fn draw_masks(&self, graph: &mut Builder, rates: [f32; 3], batch: usize, masks: &mut [Expr]) -> Result<()> {
        let draw = |graph: &mut Builder| {
            self.check()?;
            check_count("masks", masks.len(), self.mask_count(), false)?;
            let mask = |(rate, size)| match rate {
                0.0 => Ok(Expr::default()),
                _ => graph.dropout_mask(Shape::batched(&[size], batch)?, rate),
            };
            masks.copy_from_slice(&self.mask_settings(rates).map(mask).collect::<Result<Exprs>>()?);
            Ok(Expr::default())
        };
        graph.build("rnn_masks", &[], draw).map(drop)
    }

    /// `step` with the dropout of DyNet's builder for this cell. A GRU has no masks to keep: it drops from each
    /// layer's input, and from the output that it returns, anew at each step. A fast LSTM drops nothing.
    pub fn step_with_dropout(
        &self,
        graph: &mut Builder,
        weights: &[Expr],
        dropout: &mut Dropout<'_>,
        last: &[Expr],
        x: Expr,
        next: &mut [Expr],
    ) -> Result<Expr> {
        graph.build("rnn_step", &[x], |graph| {
            self.check()?;
            check_count("masks", dropout.masks.len(), self.mask_count(), false)?;
            let widen = |batch: usize, &part| graph.shape_ref(part).map(|shape| batch.max(shape.batch()));
            let batch = dropout.batch.map_or_else(|| iter::once(&x).chain(last).try_fold(1, widen), Ok)?;
            let (mut kept, mut masks) = (Exprs::from(&*dropout.masks), Exprs::new());
            for (kept, (rate, size)) in iter::zip(&mut kept, self.mask_settings(dropout.rates)) {
                masks.push(match rate {
                    0.0 => Expr::default(),
                    _ => fit(graph, kept, rate, Shape::batched(&[size], batch)?, dropout.batch.is_none())?,
                });
            }
            let fresh_rate = if self.cell == Cell::Gru { dropout.rates[0] } else { 0.0 };
            let output = self.feed(graph, weights, last, Feed { masks: &masks, fresh_rate, ..Feed::of(x) }, next)?;
            dropout.masks.copy_from_slice(&kept);
            if fresh_rate == 0.0 { Ok(output) } else { graph.dropout(output, fresh_rate) }
        })
    }

    /// The rate and length of each mask.
    fn mask_settings(&self, [input, hidden, cell]: [f32; 3]) -> impl Iterator<Item = (f32, usize)> {
        (0..self.layers).flat_map(move |layer| {
            let settings = [(input, self.input_size_of(layer)), (hidden, self.hidden_size), (cell, self.hidden_size)];
            settings.into_iter().take(self.cell.masks_per_layer())
        })
    }
}

/// The mask for a step of this shape. A batch element keeps its mask whatever the batch size of other branches.
fn fit(graph: &mut Builder, kept: &mut Expr, rate: f32, shape: Shape, follows_steps: bool) -> Result<Expr> {
    if !graph.holds(*kept) {
        *kept = graph.dropout_mask(shape, rate)?;
    }
    let (drawn, needed) = (graph.shape_ref(*kept)?.batch(), shape.batch());
    if !follows_steps || drawn == 1 || drawn == needed {
        return Ok(*kept);
    }
    if drawn > needed {
        return graph.strided_select(*kept, &[], &[], &[shape.rows() as u32, needed as u32]);
    }
    let more = graph.dropout_mask(shape.with_batch(needed - drawn)?, rate)?;
    *kept = graph.concatenate_to_batch(&[*kept, more])?;
    Ok(*kept)
}
