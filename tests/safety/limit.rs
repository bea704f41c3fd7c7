//! The limit on a graph's memory.

use dynet_rs::Indices::Deferred;
use dynet_rs::{ErrorKind, Graph, Init, Model, Result};

use crate::common::shape;

const MEGABYTE: usize = 1 << 20;

fn limited_graph() -> Result<Graph> {
    Graph::new().map(|mut graph| (graph.set_memory_limit(MEGABYTE), graph).1)
}

#[track_caller]
fn assert_over_limit<T: std::fmt::Debug>(outcome: Result<T>) {
    let error = outcome.unwrap_err();
    assert!(error.kind() == ErrorKind::OutOfMemory && error.to_string().ends_with("limit of 1048576"), "{error}");
}

#[test]
fn a_runaway_loop_is_stopped_in_every_graph() -> Result<()> {
    let g = &mut limited_graph()?;
    for _ in 0..2 {
        let x = g.scalar_input(1.0)?;
        assert_over_limit((0..MEGABYTE).try_fold(x, |x, _| g.tanh(x)));
        assert!((MEGABYTE - 1000..=MEGABYTE).contains(&g.memory_used()));
        g.clear();
    }
    Ok(())
}

#[test]
fn sizes_that_cost_the_caller_nothing_are_refused_at_once() -> Result<()> {
    let g = &mut limited_graph()?;
    let x = g.ones(shape("2"))?;
    assert_over_limit(g.select_rows(x, Deferred(1 << 31)));
    let losses = g.ones(shape("1X4000000000"))?;
    assert_over_limit(g.backward(losses));
    Ok(())
}

#[test]
fn copies_from_other_graphs_count() -> Result<()> {
    let (from, g) = (&mut Graph::new()?, &mut limited_graph()?);
    let (x, vast) = (from.ones(shape("50000"))?, from.ones(shape("4000000000"))?);
    assert_over_limit(g.to_device(from, vast).map(drop));
    for _ in 0..2 {
        g.to_device(from, x)?;
        g.to_device(from, x)?;
        assert_over_limit(g.to_device(from, x).map(drop));
        g.clear();
    }
    Ok(())
}

#[test]
fn a_pass_that_is_too_large_fails_and_loses_nothing() -> Result<()> {
    let (model, g) = (Model::new()?, &mut limited_graph()?);
    let p = model.add_parameter("", shape("400"), Init::Constant(1.0))?;
    let (w, ones) = (g.parameter(&p)?, g.ones(shape("1,400"))?);
    // The product's value fits, but not its gradient too.
    let loss = g.matmul(w, ones).and_then(|product| g.sum_elems(product))?;
    assert_eq!(g.scalar(loss)?, 160_000.0);
    assert_over_limit(g.backward(loss));
    assert_eq!(p.gradient()?, [0.0; 400]);
    let large = g.ones(shape("200000"))?;
    assert_over_limit(g.value(large));
    assert!(g.memory_used() <= MEGABYTE);

    g.set_memory_limit(0);
    g.backward(loss)?;
    assert_eq!((p.gradient()?, g.value(large)?.sum()), (vec![400.0; 400], 200_000.0));
    Ok(())
}
