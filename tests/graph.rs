//! How a graph behaves around errors, updates, new inputs and other threads.

mod common;

use std::thread;

use common::{backward_from_sum, gradient, input, parameter, shape, values};
use dynet_rs::Indices::{Deferred, Fixed};
use dynet_rs::{ErrorKind, Expr, Graph, Init, Method, Model, Result, Trainer};

#[test]
fn errors_name_the_operation_and_the_shapes() -> Result<()> {
    let (model, g, other) = (Model::new()?, &mut Graph::new()?, &mut Graph::new()?);
    let table = model.add_lookup_table("words", 3, shape("2"), Init::default())?;
    let (m, v, foreign) = (g.constant(shape("2,3"), 1.0)?, g.constant(shape("2X4"), 1.0)?, other.scalar_input(1.0)?);
    let cases = [
        (g.matmul(m, v), "matmul({2,3}, {2X4}): 3 columns cannot be multiplied by 2 rows"),
        (g.concatenate(&[m, v], 0), "concatenate({2,3}, {2X4}): shapes {2,3} and {2X4} differ off axis 0"),
        (g.concatenate(&[], 0), "concatenate: there is nothing to join"),
        (g.pick(m, Fixed(&[3]), 1), "pick({2,3}): index 3 is out of range for size 3"),
        (g.pick(m, Fixed(&[0]), 2), "pick({2,3}): axis 2 is out of range for rank 2"),
        (g.pick(v, Fixed(&[0, 1]), 0), "pick({2X4}): 2 indices do not match a batch of 4"),
        (g.pick_batch_elems(v, Fixed(&[0, 4])), "pick_batch_elems({2X4}): index 4 is out of range for size 4"),
        (g.lstm_c(v, m), "lstm_c({2X4}, {2,3}): {2,3} is not a vector of four gates"),
        (g.lookup(&table, Fixed(&[3])), "lookup: index 3 is out of range for size 3: /words has shape {2,3}"),
        (g.input(shape("2,2"), &[1.0]), "input: shape {2,2} takes 4 values, not 1"),
        (g.add(m, Expr::default()), "add({2,3}, ?): the expression is null"),
        (
            g.add(foreign, v),
            "add(?, {2X4}): the expression is stale: it was reverted, or is from a cleared, freed or different graph",
        ),
    ];
    for (outcome, message) in cases {
        assert_eq!(outcome.unwrap_err().to_string(), message);
    }
    assert_eq!(g.backward(v).unwrap_err().to_string(), "backward({2X4}): the loss must be a scalar");
    assert_eq!(g.gradient(v).unwrap_err().kind(), ErrorKind::InvalidState);
    assert_eq!((g.node_count(), values(g, m)), (2, vec![1.0; 6]));
    Ok(())
}

#[test]
fn a_graph_keeps_the_values_it_read_until_its_next_full_forward() -> Result<()> {
    let (model, g) = (Model::new()?, &mut Graph::new()?);
    let (p, mut trainer) = (parameter(&model, "2", &[1.0, 2.0]), Trainer::new(&model, Method::Sgd));
    let old = g.parameter(&p)?;
    backward_from_sum(g, old);
    trainer.update()?;
    let (doubled, new) = (g.add(old, old)?, g.parameter(&p)?);
    assert_eq!((values(g, doubled), values(g, new)), (vec![2.0, 4.0], vec![0.9, 1.9]));
    p.write_values(1, &[7.0])?;
    assert_eq!((values(g, old), values(g, new)), (vec![1.0, 2.0], vec![0.9, 1.9]));
    g.forward(doubled)?;
    assert_eq!(values(g, doubled), [1.8, 14.0]);
    Ok(())
}

#[test]
fn a_graph_runs_again_on_new_inputs_and_indices() -> Result<()> {
    let (model, g) = (Model::new()?, &mut Graph::new()?);
    let table = model.add_lookup_table("", 3, shape("1"), Init::Values(&[10.0, 20.0, 30.0]))?;
    let (x, row) = (input(g, "1", &[1.0]), g.lookup(&table, Deferred(1))?);
    let product = g.cmult(x, row)?;
    g.set_indices(row, &[0])?;
    assert_eq!(g.scalar(product)?, 10.0);
    g.set_input(x, &[2.0])?;
    g.set_indices(row, &[2])?;
    // Until the next full forward, the gradient belongs to the old input and row.
    g.backward(product)?;
    assert_eq!((g.scalar(product)?, table.gradient()?, gradient(g, x)), (10.0, vec![1.0, 0.0, 0.0], vec![10.0]));
    g.forward(product)?;
    assert_eq!(g.scalar(product)?, 60.0);
    assert!(
        g.set_indices(row, &[0, 1]).is_err() && g.set_indices(x, &[0]).is_err() && g.set_input(row, &[1.0]).is_err()
    );
    Ok(())
}

#[test]
fn lookups_give_rows_and_add_up_their_gradients() -> Result<()> {
    let (model, g) = (Model::new()?, &mut Graph::new()?);
    let table = model.add_lookup_table("", 3, shape("2"), Init::Values(&[1.0, 2.0, 3.0, 4.0, 5.0, 6.0]))?;
    let (rows, fixed) = (g.lookup(&table, Fixed(&[2, 0, 2]))?, g.const_lookup(&table, Fixed(&[1]))?);
    let product = g.cmult(rows, fixed)?;
    backward_from_sum(g, product);
    assert_eq!(values(g, product), [15.0, 24.0, 3.0, 8.0, 15.0, 24.0]);
    assert_eq!(table.gradient()?, [3.0, 4.0, 0.0, 0.0, 6.0, 8.0]);
    Ok(())
}

#[test]
fn backward_passes_on_many_threads_add_up() -> Result<()> {
    let model = Model::new()?;
    let w = parameter(&model, "1,2", &[0.0, 0.0]);
    let work = || {
        let g = &mut Graph::new().unwrap();
        for _ in 0..500 {
            g.clear();
            let (w, x) = (g.parameter(&w).unwrap(), input(g, "2", &[1.0, 2.0]));
            g.matmul(w, x).and_then(|loss| g.backward(loss)).unwrap();
        }
    };
    thread::scope(|scope| (0..4).for_each(|_| _ = scope.spawn(work)));
    assert_eq!(w.gradient()?, [2000.0, 4000.0]);
    Ok(())
}

#[test]
fn an_evaluation_never_sees_half_an_update() -> Result<()> {
    let p = Model::new()?.add_parameter("", shape("5000"), Init::Constant(0.0))?;
    thread::scope(|scope| {
        scope.spawn(|| (0..300).for_each(|round| p.write_values(0, &[round as f32; 5000]).unwrap()));
        let g = &mut Graph::new()?;
        for _ in 0..300 {
            g.clear();
            let x = g.parameter(&p)?;
            let first = values(g, x)[0];
            let copy = g.scale(x, 1.0)?;
            assert!(values(g, copy).iter().all(|&value| value == first));
        }
        Ok(())
    })
}

#[test]
fn a_failed_allocation_is_an_error_and_the_graph_goes_on() -> Result<()> {
    let g = &mut Graph::new()?;
    let x = g.scalar_input(2.0)?;
    g.checkpoint()?;
    let four_terabytes = g.constant(shape("1048576,1048576"), 0.0)?;
    assert_eq!(g.incremental_forward(four_terabytes).unwrap_err().kind(), ErrorKind::OutOfMemory);
    g.revert()?;
    assert_eq!(g.scalar(x)?, 2.0);
    Ok(())
}

#[test]
fn swapping_the_builders_of_two_graphs_moves_their_nodes() -> Result<()> {
    let (mut a, mut b) = (Graph::new()?, Graph::new()?);
    let (small, large) = (a.scalar_input(1.0)?, b.constant(shape("1000000"), 2.0)?);
    assert_eq!((a.scalar(small)?, values(&mut b, large)[0]), (1.0, 2.0));
    std::mem::swap(&mut *a, &mut *b);
    assert_eq!((b.scalar(small)?, values(&mut a, large)[999_999]), (1.0, 2.0));
    Ok(())
}
