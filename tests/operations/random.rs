//! Random tensors and dropout. Sample statistics may be six standard errors from their expected values.

use std::f64::consts::{EULER_GAMMA, PI};

use dynet_rs::{Expr, Graph, Result, set_seed};

use crate::common::{backward_from_sum, gradient, shape, values};

const SAMPLES: usize = 40_000;
const DIMS: &str = "5000X8";

type Draw = fn(&mut Graph, Expr) -> Result<Expr>;
/// The number of the draw that decides a position.
type DrawOf = fn(usize) -> usize;

fn mean(samples: impl Iterator<Item = f64>) -> f64 {
    samples.sum::<f64>() / SAMPLES as f64
}

#[test]
fn samples_have_their_moments_and_are_drawn_anew() -> Result<()> {
    set_seed(1);
    // Each with its mean, variance and kurtosis.
    let cases: [(Draw, f64, f64, f64); 6] = [
        (|g, _| g.random_normal(shape(DIMS), 2.0, 3.0), 2.0, 9.0, 3.0),
        (|g, _| g.random_uniform(shape(DIMS), -1.0, 5.0), 2.0, 3.0, 1.8),
        (|g, _| g.random_bernoulli(shape(DIMS), 0.25, 4.0), 1.0, 3.0, 7.0 / 3.0),
        (|g, _| g.random_gumbel(shape(DIMS), 1.0, 2.0), 1.0 + 2.0 * EULER_GAMMA, 4.0 * PI * PI / 6.0, 5.4),
        (|g, x| g.noise(x, 0.5), 1.0, 0.25, 3.0),
        (|g, x| g.dropout(x, 0.75), 1.0, 3.0, 7.0 / 3.0),
    ];
    for device in crate::common::devices() {
        for (case, &(draw, centre, variance, kurtosis)) in cases.iter().enumerate() {
            let g = &mut Graph::on(device);
            let ones = g.ones(shape(DIMS))?;
            let (x, twin) = (draw(g, ones)?, draw(g, ones)?);
            let (first, of_twin) = (values(g, x), values(g, twin));
            assert_eq!(values(g, x), first);
            g.forward(x)?;
            let redrawn = values(g, x);

            let scores = |samples: &[f32]| {
                samples.iter().map(|&x| (f64::from(x) - centre) / variance.sqrt()).collect::<Vec<_>>()
            };
            let covariance = |other: &[f32]| mean(scores(&first).iter().zip(scores(other)).map(|(x, y)| x * y));
            let errors = [
                mean(scores(&first).into_iter()),
                (covariance(&first) - 1.0) / (kurtosis - 1.0).sqrt(),
                covariance(&of_twin),
                covariance(&redrawn),
                covariance(&first[1..]),
                covariance(&first[SAMPLES / 8..]),
            ];
            let limit = 6.0 / (SAMPLES as f64).sqrt();
            assert!(errors.iter().all(|error| error.abs() < limit), "case {case} on {device}: {errors:?}");
        }
    }
    Ok(())
}

#[test]
fn uniform_samples_stay_in_a_narrow_range() -> Result<()> {
    let g = &mut Graph::new()?;
    let x = g.random_uniform(shape("1000"), 0.1, 0.1)?;
    assert_eq!(values(g, x), [0.1; 1000]);
    Ok(())
}

#[test]
fn masks_have_their_shapes_and_serve_the_gradient_too() -> Result<()> {
    set_seed(2);

    let cases: [(Draw, DrawOf); 5] = [
        (|g, x| g.dropout(x, 0.5), |at| at),
        (|g, x| g.dropout_dim(x, 0, 0.5), |at| at / 2),
        (|g, x| g.dropout_dim(x, 1, 0.5), |at| at % 2 + at / 6 * 2),
        (|g, x| g.dropout_batch(x, 0.5), |at| at / 12),
        (|g, x| g.block_dropout(x, 0.5), |_| 0),
    ];
    for (case, (drop, draw_of)) in cases.into_iter().enumerate() {
        let g = &mut Graph::new()?;
        let ones = g.ones(shape("2,3,2X2"))?;
        let dropped = drop(g, ones)?;
        assert_eq!(g.shape(dropped)?, g.shape(ones)?);
        let mut masks = Vec::new();
        for _ in 0..60 {
            g.forward(dropped)?;
            backward_from_sum(g, dropped);
            let mask = values(g, dropped);
            assert_eq!(gradient(g, ones), mask);
            masks.push(mask);
        }
        let history = |at: usize| masks.iter().map(|mask| mask[at]).collect::<Vec<_>>();
        for at in 0..24 {
            let seen = history(at);
            assert!(seen.contains(&0.0) && seen.contains(&2.0) && seen.iter().all(|kept| [0.0, 2.0].contains(kept)));
            for other in 0..at {
                assert_eq!(seen == history(other), draw_of(at) == draw_of(other), "case {case} at {at} and {other}");
            }
        }
    }
    Ok(())
}
