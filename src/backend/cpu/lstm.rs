//! The LSTM cell in one pass. It saves the gates i, f, o, g after their activations, then tanh c.

use super::group::for_groups;
use super::simd::{Run, Simd, for_chunks, vectorized};
use crate::backend::rule::Real;
use crate::backend::{Addr, LSTM_SAVED};

/// The starts of `N` runs of `len` values that follow each other.
#[inline(always)]
fn sections<const N: usize>(at: Addr, len: usize) -> [*mut f32; N] {
    std::array::from_fn(|section| at.plus(section * len).ptr())
}

pub unsafe fn forward<S: Simd>(
    simd: S,
    [gates, states, saved]: [&[Addr]; 3],
    last_cells: Option<&[Addr]>,
    hidden: usize,
    forget_bias: f32,
) {
    vectorized!(simd, {
        let run = Run::new(simd, hidden);
        for column in 0..gates.len() {
            let [raw_i, raw_f, raw_o, raw_g] = sections(gates[column], hidden);
            let [saved_i, saved_f, saved_o, saved_g, saved_tanh] = sections::<LSTM_SAVED>(saved[column], hidden);
            let [output, cell] = sections(states[column], hidden);
            if column + 1 < gates.len() {
                simd.prefetch_run(gates[column + 1].ptr(), 4 * hidden);
                simd.prefetch_run(saved[column + 1].ptr(), LSTM_SAVED * hidden);
            }
            // Two loops with short dependency chains overlap better than one with a long chain.
            for_groups!(chunk in run => {
                let (i, g) = (chunk.load(raw_i).logistic(), chunk.load(raw_g).tanh());
                let mut c = i * g;
                if let Some(last_cells) = last_cells {
                    let f = (chunk.load(raw_f) + simd.splat(forget_bias)).logistic();
                    c = f.mul_add(chunk.load(last_cells[column].ptr()), c);
                    chunk.store(saved_f, f);
                }
                chunk.store(saved_i, i);
                chunk.store(saved_g, g);
                chunk.store(cell, c);
            });
            for_groups!(chunk in run => {
                let (o, tanh_c) = (chunk.load(raw_o).logistic(), chunk.load(cell).tanh());
                chunk.store(saved_o, o);
                chunk.store(saved_tanh, tanh_c);
                chunk.store(output, o * tanh_c);
            });
        }
    });
}

pub unsafe fn backward<S: Simd>(
    simd: S,
    [saved, gradients, to_gates]: [&[Addr]; 3],
    last_cells: Option<[&[Addr]; 2]>,
    accumulate: bool,
    hidden: usize,
) {
    vectorized!(simd, {
        let (run, one) = (Run::new(simd, hidden), simd.splat(1.0));
        for column in 0..saved.len() {
            let [saved_i, saved_f, saved_o, saved_g, saved_tanh] = sections::<LSTM_SAVED>(saved[column], hidden);
            let [from_output, from_cell] = sections(gradients[column], hidden);
            let [to_i, to_f, to_o, to_g] = sections(to_gates[column], hidden);
            if column + 1 < saved.len() {
                simd.prefetch_run(saved[column + 1].ptr(), LSTM_SAVED * hidden);
                simd.prefetch_run(to_gates[column + 1].ptr(), 4 * hidden);
            }
            for_chunks!(chunk in run => {
                let (i, o, g) = (chunk.load(saved_i), chunk.load(saved_o), chunk.load(saved_g));
                let (tanh_c, dh) = (chunk.load(saved_tanh), chunk.load(from_output));
                let dc = (dh * o).mul_add(one - tanh_c * tanh_c, chunk.load(from_cell));
                let mut df = simd.splat(0.0);
                if let Some([last_cells, to_cells]) = last_cells {
                    let f = chunk.load(saved_f);
                    df = dc * chunk.load(last_cells[column].ptr()) * (f - f * f);
                    chunk.write(to_cells[column].ptr(), true, dc * f);
                }
                chunk.write(to_i, accumulate, dc * g * (i - i * i));
                chunk.write(to_f, accumulate, df);
                chunk.write(to_o, accumulate, dh * tanh_c * (o - o * o));
                chunk.write(to_g, accumulate, dc * i * (one - g * g));
            });
        }
    });
}
