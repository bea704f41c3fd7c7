//! Batching, checkpoints, memory and threads.

use std::thread;

use dynet_rs::Indices::Fixed;
use dynet_rs::{ErrorKind, Expr, Graph, Init, Method, Model, Result, Shape, Trainer};

use crate::common::{assert_close, backward_from_sum, input, parameter, shape, values};

fn plus(g: &mut Graph, x: Expr, addend: f32) -> Result<f32> {
    g.add_scalar(x, addend).and_then(|sum| g.scalar(sum))
}

#[test]
fn ab_hash_collision() -> Result<()> {
    let g = &mut Graph::new()?;
    let x = g.scalar_input(5.0)?;
    let results = (0..40).flat_map(|_| [g.add_scalar(x, 1.086_020_1), g.scale(x, 1.0)]).collect::<Result<Vec<_>>>()?;
    let all = g.concatenate(&results, 0)?;
    assert_close(&values(g, all), &[6.08602, 5.0].repeat(40));
    Ok(())
}

#[test]
fn ab_unused_nan() -> Result<()> {
    let (model, g) = (Model::new()?, &mut Graph::new()?);
    let (p, q) = (parameter(&model, "1", &[0.0]), parameter(&model, "1", &[2.0]));
    let joined = [g.parameter(&p)?, g.parameter(&q)?];
    for _ in 0..60 {
        g.log(joined[0])?;
    }
    g.log(joined[1]).and_then(|loss| g.backward(loss))?;
    assert_eq!([p.gradient()?, q.gradient()?], [[0.0], [0.5]]);
    Ok(())
}

#[test]
fn ab_all_distinct_6() -> Result<()> {
    let g = &mut Graph::new()?;
    let last = (1..=5).fold(g.scalar_input(0.5)?, |x, k| g.add_scalar(x, k as f32).unwrap());
    assert_eq!(g.scalar(last)?, 15.5);
    Ok(())
}

#[test]
fn ab_revert_stale() -> Result<()> {
    let g = &mut Graph::new()?;
    let (x, y) = (input(g, "2", &[1.0, 2.0]), input(g, "2", &[3.0, 4.0]));
    g.checkpoint()?;
    let joined = g.concatenate(&[x, y, x], 0)?;
    g.incremental_forward(joined)?;
    g.revert()?;
    let sum = g.add(x, y)?;
    assert_eq!(values(g, sum), [4.0, 6.0]);
    assert_eq!(g.value(joined).unwrap_err().kind(), ErrorKind::StaleExpression);
    Ok(())
}

#[test]
fn ab_revert_loop_and_checkpoint_empty() -> Result<()> {
    let g = &mut Graph::new()?;
    g.checkpoint()?;
    let x = g.scalar_input(1.0)?;
    for k in 1..=12 {
        g.checkpoint()?;
        assert_eq!(plus(g, x, k as f32)?, 1.0 + k as f32);
        g.revert()?;
    }
    g.revert()?;
    assert_eq!((g.node_count(), g.revert().unwrap_err().kind()), (0, ErrorKind::InvalidState));
    Ok(())
}

#[test]
fn ab_pool_growth() -> Result<()> {
    let (p, g) = (Model::new()?.add_parameter("", shape("1000000"), Init::Constant(1.0))?, &mut Graph::new()?);
    let x = g.parameter(&p)?;
    let (a, b) = (g.tanh(x)?, g.tanh(x)?);
    let sum = g.add(a, b)?;
    backward_from_sum(g, sum);
    assert_close(&p.gradient()?[..1], &[0.8399487]);
    Ok(())
}

#[test]
fn checkpoint_pool_growth() -> Result<()> {
    let g = &mut Graph::new()?;
    let x = g.scalar_input(1.0)?;
    g.checkpoint()?;
    g.constant(shape("3000000"), 7.0).and_then(|large| g.incremental_forward(large))?;
    g.revert()?;
    assert_eq!(plus(g, x, 1.0)?, 2.0);
    Ok(())
}

#[test]
fn revert_resamples() -> Result<()> {
    let g = &mut Graph::new()?;
    let samples = g.random_normal(shape("3"), 0.0, 1.0)?;
    let before = values(g, samples);
    g.checkpoint()?;
    g.add_scalar(samples, 1.0).and_then(|sum| g.incremental_forward(sum))?;
    g.revert()?;
    assert_eq!(values(g, samples), before);
    g.forward(samples)?;
    assert_ne!(values(g, samples), before);
    Ok(())
}

#[test]
fn revert_frees_parameters() -> Result<()> {
    let (model, g) = (Model::new()?, &mut Graph::new()?);
    g.checkpoint()?;
    let q = parameter(&model, "2", &[1.0, 2.0]);
    g.revert()?;
    parameter(&model, "2", &[7.0, 8.0]);
    assert_eq!(q.values()?, [1.0, 2.0]);
    Ok(())
}

#[test]
fn revert_after_backward() -> Result<()> {
    let g = &mut Graph::new()?;
    let s = g.parameter(&parameter(&Model::new()?, "1", &[3.0])).and_then(|p| g.square(p))?;
    g.scale(s, 2.0).and_then(|t| g.backward(t))?;
    g.checkpoint()?;
    g.backward(s)?;
    g.revert()?;
    g.constant(shape("64"), 0.0).and_then(|later| g.incremental_forward(later))?;
    assert_eq!(g.scalar(s)?, 9.0);
    Ok(())
}

#[test]
fn rejected_node_stays() -> Result<()> {
    let g = &mut Graph::new()?;
    let (vector, matrix) = (input(g, "2", &[1.0, 2.0]), input(g, "2,2", &[1.0, 3.0, 2.0, 4.0]));
    assert!(g.pick_range(vector, 0, 4_000_000, 0).is_err() && g.pickneglogsoftmax(matrix, Fixed(&[0])).is_err());
    assert!(g.affine_transform(&[vector, matrix, vector, vector, vector]).is_err());
    assert_eq!(g.node_count(), 2);
    let five = g.scalar_input(5.0)?;
    assert_eq!(plus(g, five, 1.0)?, 6.0);
    Ok(())
}

#[test]
fn size_overflow() -> Result<()> {
    assert_eq!(Shape::new(&[65536, 65536])?.size(), 1 << 32);
    assert!(Shape::new(&[65536, 65536, 65536, 65536]).is_err());
    let g = &mut Graph::new()?;
    let (column, row) = (g.constant(shape("2097152"), 1.0)?, g.constant(shape("1,2097152"), 1.0)?);
    assert_eq!(g.cmult(column, row).unwrap_err().kind(), ErrorKind::InvalidArgument);
    Ok(())
}

#[test]
fn import_flushes_denormals() -> Result<()> {
    let (model, g) = (Model::new()?, &mut Graph::new()?);
    g.parameter(&parameter(&model, "1", &[1.0])).and_then(|loss| g.backward(loss))?;
    Trainer::new(&model, Method::Adam).update()?;
    assert!(std::hint::black_box(1e-310) * std::hint::black_box(1.0) > 0.0);
    Ok(())
}

#[test]
fn two_threads() -> Result<()> {
    let g = &mut Graph::new()?;
    let sum = g.scalar_input(1.0).and_then(|one| g.add_scalar(one, 1.0))?;
    thread::spawn(|| Graph::new().and_then(|mut other| other.scalar_input(3.0))).join().unwrap()?;
    assert_eq!(g.scalar(sum)?, 2.0);
    Ok(())
}
