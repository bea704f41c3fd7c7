//! Helpers that the test programs share.

#![allow(dead_code, reason = "each test program uses a part")]

use dynet_rs::{Device, Expr, Graph, Init, Model, Parameter, Shape};

/// The GPU that `DYNET_DEVICES` names, or else the CPU with each of its instruction sets.
pub fn devices() -> Vec<Device> {
    let default = Device::by_default().unwrap();
    if default.is_gpu() { vec![default] } else { Device::cpu_variants().unwrap() }
}

/// Reads DyNet's notation without its braces: `3,4` or `3,4X2`.
pub fn shape(text: &str) -> Shape {
    let (dims, batch) = text.split_once('X').unwrap_or((text, "1"));
    let dims: Vec<usize> = dims.split(',').map(|size| size.parse().unwrap()).collect();
    Shape::batched(&dims, batch.parse().unwrap()).unwrap()
}

pub fn input(graph: &mut Graph, dims: &str, values: &[f32]) -> Expr {
    graph.input(shape(dims), values).unwrap()
}

pub fn parameter(model: &Model, dims: &str, values: &[f32]) -> Parameter {
    model.add_parameter("", shape(dims), Init::Values(values)).unwrap()
}

/// An expression's values in storage order.
pub fn values(graph: &mut Graph, expr: Expr) -> Vec<f32> {
    graph.value(expr).unwrap().into_raw_vec_and_offset().0
}

pub fn gradient(graph: &mut Graph, expr: Expr) -> Vec<f32> {
    graph.gradient(expr).unwrap().into_raw_vec_and_offset().0
}

/// Runs backward from the sum of all an expression's values.
pub fn backward_from_sum(graph: &mut Graph, expr: Expr) {
    let loss = graph.sum_elems(expr).unwrap();
    graph.backward(loss).unwrap();
}

/// Each value is within `tolerance` of the expected one, relative to that or to `floor`, whichever is larger.
#[track_caller]
pub fn assert_within<T: Copy + Into<f64>>(what: &str, found: &[f32], expected: &[T], tolerance: f64, floor: f64) {
    assert_eq!(found.len(), expected.len(), "{what}: lengths differ");
    for (position, (&found, &expected)) in found.iter().zip(expected).enumerate() {
        let (found, expected): (f64, f64) = (found.into(), expected.into());
        let is_close = expected.is_finite() && (found - expected).abs() <= tolerance * expected.abs().max(floor);
        assert!(is_close || found == expected, "{what}: value {position} is {found}, not {expected}");
    }
}

/// Agreement to the seven digits that expected values are written with.
#[track_caller]
pub fn assert_close(found: &[f32], expected: &[f64]) {
    assert_within("result", found, expected, 2e-6, 1e-30);
}

/// A seeded generator, SplitMix64.
pub struct Random(pub u64);

impl Random {
    pub fn below(&mut self, limit: usize) -> usize {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let z = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let z = (z ^ (z >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        ((z ^ (z >> 31)) % limit as u64) as usize
    }

    pub fn between(&mut self, low: f32, high: f32) -> f32 {
        low + (high - low) * self.below(1 << 20) as f32 / (1 << 20) as f32
    }

    /// Values from -1 to 1.
    pub fn values(&mut self, count: usize) -> Vec<f32> {
        (0..count).map(|_| self.between(-1.0, 1.0)).collect()
    }

    pub fn pick<T: Copy>(&mut self, options: &[T]) -> T {
        options[self.below(options.len())]
    }
}
