//! Convolutions.

use dynet_rs::Padding::{self, Same, Valid};
use dynet_rs::{Graph, Model, Shape};
use ndarray::Axis;

use crate::check::{Row, row};
use crate::common::{Random, assert_within, parameter, values};
use crate::reference::{BATCH, Tensor, flat, zip};

/// The windows along one axis.
pub struct Sweep {
    pub count: usize,
    size: usize,
    window: usize,
    stride: usize,
}

impl Sweep {
    pub fn new(size: usize, window: usize, stride: usize, padding: Padding) -> Self {
        let starts = if padding == Valid { 0..size - window + 1 } else { 0..size };
        Self { count: starts.step_by(stride).count(), size, window, stride }
    }

    /// Each place in a window that lies on the axis, and where.
    pub fn taps(&self, index: usize) -> impl Iterator<Item = (usize, usize)> {
        let before = ((self.count - 1) * self.stride + self.window).saturating_sub(self.size) / 2;
        let taps = (0..self.window).map(move |tap| (tap, (index * self.stride + tap).wrapping_sub(before)));
        taps.filter(|&(_, place)| place < self.size)
    }
}

/// The values of a batch element. An unbatched tensor gives its own for any.
fn element(values: &[f64], of: &Tensor, index: usize) -> Vec<f64> {
    let batch = of.len_of(Axis(BATCH));
    values.chunks(values.len() / batch).nth(index % batch).unwrap().to_vec()
}

fn convolved(args: &[Tensor], strides: [usize; 2], padding: Padding) -> Tensor {
    let (&[rows, cols, channels, ..], &[height, width, _, count, ..]) = (args[0].shape(), args[1].shape()) else {
        panic!()
    };
    let (down, across) = (Sweep::new(rows, height, strides[0], padding), Sweep::new(cols, width, strides[1], padding));
    let (batch, mut result) = (args.iter().map(|arg| arg.len_of(Axis(BATCH))).max().unwrap(), Vec::new());
    let flats: Vec<_> = args.iter().map(flat).collect();
    for index in 0..batch {
        let x: Vec<_> = flats.iter().zip(args).map(|(values, arg)| element(values, arg, index)).collect();
        for place in 0..down.count * across.count * count {
            let (i, j, f) = (place % down.count, place / down.count % across.count, place / down.count / across.count);
            let mut sum = x.get(2).map_or(0.0, |bias| bias[f]);
            for (r, row) in down.taps(i) {
                for (s, col) in across.taps(j) {
                    let product =
                        |c| x[0][row + rows * (col + cols * c)] * x[1][r + height * (s + width * (c + channels * f))];
                    sum += (0..channels).map(product).sum::<f64>();
                }
            }
            result.push(sum);
        }
    }
    crate::reference::tensor(Shape::batched(&[down.count, across.count, count], batch).unwrap(), result)
}

/// `sign` is 1 for a correlation and -1 for a convolution.
fn circular(u: &[f64], v: &[f64], sign: isize) -> Vec<f64> {
    let n = u.len() as isize;
    (0..n).map(|k| (0..n).map(|i| u[i as usize] * v[(k + sign * i).rem_euclid(n) as usize]).sum()).collect()
}

fn circular_columns(x: &[Tensor], sign: isize) -> Tensor {
    let (mut u, v) = (zip(&x[0], &x[1], |u, _| u), zip(&x[0], &x[1], |_, v| v));
    for (mut u, v) in u.lanes_mut(Axis(0)).into_iter().zip(v.lanes(Axis(0))) {
        let result = circular(&u.to_vec(), &v.to_vec(), sign);
        u.iter_mut().zip(result).for_each(|(to, value)| *to = value);
    }
    u
}

pub fn rows() -> Vec<Row> {
    let mut rows = Vec::new();
    let convolutions = [
        ([1, 1], Valid, "4,5 2,3 -> 3,3,1"),
        ([2, 1], Valid, "6,4,2X2 3,2,2,3 3 -> 2,3,3X2"),
        ([1, 1], Same, "3,4,2 2,3,2,2X2 2 -> 3,4,2X2"),
        ([2, 3], Same, "5,5,1 4,1,1,2 2X3 -> 3,2,2X3"),
        ([1, 1], Same, "2,2,1X2 5,7,1,2X2 -> 2,2,2X2"),
        ([1, 1], Valid, "3,3,9 1,1,9,8 8 -> 3,3,8"),
        ([1, 1], Valid, "1,6,9X2 1,3,9,4 -> 1,4,4X2"),
        // So many patches that the filter's gradient is not put off.
        ([1, 1], Same, "10,10X2 2,2 1 -> 10,10,1X2"),
    ];
    for (strides, padding, shapes) in convolutions {
        let expected = move |x: &[Tensor]| convolved(x, strides, padding);
        rows.push(row(
            "conv2d",
            shapes,
            move |g, x| g.conv2d(x[0], x[1], x.get(2).copied(), strides, padding),
            expected,
        ));
    }
    for shapes in ["3,5 3,2 -> 1,4", "4,5X2 4,3,2 -> 2,3X2", "2,3 2,3,4X2 -> 4,1X2"] {
        let expected = |x: &[Tensor]| {
            let mut filter = x[1].clone();
            filter.swap_axes(2, 3);
            let mut result = convolved(&[x[0].clone(), filter], [1, 1], Valid);
            result.swap_axes(0, 2);
            result
        };
        rows.push(row("filter1d_narrow", shapes, |g, x| g.filter1d_narrow(x[0], x[1]), expected));
    }
    for shapes in ["1 1 -> 1", "7X2 7 -> 7X2", "3,2 3,2X2 -> 3,2X2", "37 37 -> 37"] {
        rows.push(row("circ_conv", shapes, |g, x| g.circ_conv(x[0], x[1]), |x| circular_columns(x, -1)));
        rows.push(row("circ_corr", shapes, |g, x| g.circ_corr(x[0], x[1]), |x| circular_columns(x, 1)));
    }
    rows
}

fn widened(values: &[f32]) -> Vec<f64> {
    values.iter().copied().map(f64::from).collect()
}

#[test]
fn long_circular_convolutions_agree_with_the_plain_sums() {
    for len in [300, 2048, 4099] {
        let [u, v] = [1, 2].map(|seed| Random(seed).values(len));
        let expected = [-1, 1].map(|sign| circular(&widened(&u), &widened(&v), sign));
        for graph in &mut crate::common::devices().into_iter().map(Graph::on).collect::<Vec<_>>() {
            let [u, v] = [&u, &v].map(|values| graph.input(Shape::new(&[len]).unwrap(), values).unwrap());
            for (result, expected) in [graph.circ_conv(u, v), graph.circ_corr(u, v)].into_iter().zip(&expected) {
                assert_within("circular", &values(graph, result.unwrap()), expected, 2e-5, 10.0);
            }
        }
    }
}

/// The result is linear in the image and in the filter, so either one times its gradient is the loss.
#[test]
fn convolutions_that_take_many_chunks_are_whole() {
    for (image, batch) in [("30,23,20", 2), ("7,7,20", 11)] {
        let (graph, model, random) = (&mut Graph::new().unwrap(), Model::new().unwrap(), &mut Random(3));
        let shapes = [&format!("{image}X{batch}"), "5,5,20,3"].map(crate::common::shape);
        let data = shapes.map(|shape| random.values(shape.size()));
        let parameters = data.each_ref().map(|values| parameter(&model, &values.len().to_string(), values));
        let [x, filter] =
            [0, 1].map(|i| graph.parameter(&parameters[i]).and_then(|x| graph.reshape(x, shapes[i])).unwrap());
        let result = graph.conv2d(x, filter, None, [1, 1], Same).unwrap();
        let expected =
            flat(&convolved(&[0, 1].map(|i| crate::reference::tensor(shapes[i], widened(&data[i]))), [1, 1], Same));
        let found = values(graph, result);
        assert_within("conv2d", &found, &expected, 2e-5, 10.0);
        graph.backward_from(result, &found).unwrap();
        let dot = |a: &[f32], b: &[f32]| widened(a).iter().zip(widened(b)).map(|(a, b)| a * b).sum::<f64>();
        let losses = [0, 1].map(|i| dot(&data[i], &parameters[i].gradient().unwrap()) as f32);
        assert_within("gradients", &losses, &[dot(&found, &found); 2], 1e-5, 1.0);
    }
}
