//! The planner changes no result, and finds the batches that it should.

mod common;

use common::{Random, assert_within, gradient, shape, values};
use dynet_rs::Indices::Fixed;
use dynet_rs::{Cell, Device, Expr, Graph, Init, Model, Result, Rnn, Shape};

const WIDTH: usize = 6;

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    Planned,
    /// Values are dropped, so the backward pass must bring them back.
    Inference,
    Literal,
}

/// Everything that can be read from one random graph. The choices depend on the seed alone.
fn run_random_graph(seed: u64, device: Device, mode: Mode) -> Result<Vec<Vec<f32>>> {
    let (random, model, g) = (&mut Random(seed), Model::on(device), &mut Graph::on(device));
    g.set_planning(mode != Mode::Literal);
    g.set_inference_only(mode == Mode::Inference);
    let table = model.add_lookup_table("", 5, shape("6"), Init::Values(&random.values(5 * WIDTH)))?;
    let mut weight = |dims| {
        let values: Vec<_> = random.values(shape(dims).size()).iter().map(|value| value * 0.5).collect();
        g.parameter(&model.add_parameter("", shape(dims), Init::Values(&values))?)
    };
    let (mut matrices, lstm) =
        (vec![weight("6,6")?, weight("6,6")?], [weight("24,6")?, weight("24,6")?, weight("24")?]);
    let mut pool = vec![weight("6")?, weight("6")?];
    let mut readings = Vec::new();
    for _ in 0..random.pick(&[8, 30, 150]) {
        // Half the arguments are recent nodes, which makes chains to fuse.
        let mut arg = || pool[pool.len() - 1 - if random.below(2) == 0 { 0 } else { random.below(pool.len()) }];
        let [x, y, z] = [arg(), arg(), arg()];
        let (w, index, batch) = (random.pick(&matrices), random.below(5) as u32, g.shape(x)?.batch());
        let node = match random.below(24) {
            0 => g.lookup(&table, Fixed(&[index]))?,
            1 => g.lookup(&table, Fixed(&[index, 1, index]))?,
            2 => g.input(shape("6X3"), &random.values(3 * WIDTH))?,
            3 | 4 => g.tanh(x)?,
            5 => g.logistic(x)?,
            6 => g.subtract(x, y)?,
            7 => g.tanh(y).and_then(|y| g.cmult(x, y))?,
            8 => g.scale(x, random.between(-1.0, 1.0))?,
            9 | 10 => g.matmul(w, x)?,
            11 => g.affine_transform(&[x, w, y])?,
            12 => g.affine_transform(&[x, w, y, matrices[0], z]).and_then(|sum| g.tanh(sum))?,
            13 => g.average(&[x, y, z])?,
            14 => g
                .concatenate(&[x, y], 0)
                .and_then(|both| g.pick_range(both, index as usize, index as usize + WIDTH, 0))?,
            15 => g.softmax(x, 0)?,
            16 => g.pickneglogsoftmax(x, Fixed(&[index; 3][..batch])).and_then(|loss| g.subtract(y, loss))?,
            17 => g.pick_batch_elems(x, Fixed(&[index % batch as u32]))?,
            18 => g.tanh(x).and_then(|x| g.dot_product(x, y)).and_then(|dot| g.add(dot, z))?,
            19 => g.select_rows(x, Fixed(&[index, 0, 5, 5, 2, 1]))?,
            20 => g.nobackprop(x)?,
            21 => {
                let mut state = [Expr::default(); 2];
                Rnn::new(Cell::VanillaLstm, 1, WIDTH, WIDTH).step(g, &lstm, &[], &[y, z], x, &mut state)?;
                random.pick(&state)
            }
            22 => {
                matrices.push(g.concatenate(&[x, y, z, x, y, z], 1).and_then(|columns| g.softmax(columns, 0))?);
                g.matmul(matrices[matrices.len() - 1], z)?
            }
            _ => {
                matrices.push(g.tanh(w)?);
                g.pick(w, Fixed(&[index]), 1)?
            }
        };
        pool.push(node);
        if seed.is_multiple_of(3) && random.below(8) == 0 {
            readings.push(values(g, random.pick(&pool)));
        }
    }
    let terms = (0..6).map(|term| g.tanh(if term == 0 { pool[pool.len() - 1] } else { random.pick(&pool) }));
    let terms = terms.collect::<Result<Vec<_>>>()?;
    let loss = g.sum(&terms).and_then(|sum| g.sum_elems(sum))?;
    if mode == Mode::Inference {
        assert!(g.backward(loss).is_err());
        g.incremental_forward(loss)?;
        g.forward(loss)?;
        g.set_inference_only(false);
    }
    g.backward(loss)?;
    readings.extend(model.parameters()?.iter().map(|parameter| parameter.gradient().unwrap()));
    readings.extend(pool.iter().flat_map(|&node| [values(g, node), gradient(g, node)]));
    Ok(readings)
}

#[test]
fn random_graphs_give_the_same_results_planned_as_node_by_node_on_the_cpu() {
    let devices = common::devices();
    for seed in 0..900 {
        let device = devices[seed as usize / 3 % devices.len()];
        let planned =
            run_random_graph(seed, device, if seed % 4 == 1 { Mode::Inference } else { Mode::Planned }).unwrap();
        let cpu = if device.is_gpu() { Device::cpu().unwrap() } else { device };
        let literal = run_random_graph(seed, cpu, Mode::Literal).unwrap();
        for (position, (planned, literal)) in planned.iter().zip(&literal).enumerate() {
            let scale = literal.iter().fold(1.0f32, |scale, value| scale.max(value.abs()));
            assert_within(&format!("seed {seed}, reading {position}"), planned, literal, 1e-5, scale.into());
        }
    }
}

#[test]
fn sentences_of_a_tagger_run_as_one_recurrence() -> Result<()> {
    let (model, g, rnn) = (Model::new()?, &mut Graph::new()?, Rnn::new(Cell::VanillaLstm, 1, 4, 3));
    let (layers, mut weights) = (rnn.add_parameters(&model)?, [Expr::default(); 3]);
    layers.load(g, true, &mut weights)?;
    let words = model.add_lookup_table("", 9, shape("4"), Init::default())?;
    let output = g.parameter(&model.add_parameter("", shape("5,3"), Init::default())?)?;
    let mut losses = Vec::new();
    for length in [3, 9, 1, 7, 9, 4] {
        let mut state = Vec::new();
        for word in 0..length {
            let (x, last) =
                (g.lookup(&words, Fixed(&[word]))?, std::mem::replace(&mut state, vec![Expr::default(); 2]));
            let h = rnn.step(g, &weights, &[], &last, x, &mut state)?;
            losses.push(g.matmul(output, h).and_then(|scores| g.pickneglogsoftmax(scores, Fixed(&[2])))?);
        }
    }
    let loss = g.sum(&losses)?;
    g.forward(loss)?;
    // Lookups, input products, first cells; a product and a cell for each later step; scores, losses, the sum.
    assert_eq!(g.work().batches, 3 + 2 * 8 + 3);
    Ok(())
}

#[test]
fn a_chain_of_element_wise_nodes_is_one_pass_and_its_values_can_still_be_read() -> Result<()> {
    let g = &mut Graph::new()?;
    let x = g.input(Shape::new(&[2])?, &[1.0, 2.0])?;
    let square = g.square(x)?;
    let result = g.negate(square).and_then(|negated| g.cmult(negated, x)).and_then(|cube| g.sum_elems(cube))?;
    assert_eq!((g.scalar(result)?, g.work().nodes), (-9.0, 2));
    assert_eq!(values(g, square), [1.0, 4.0]);
    Ok(())
}

#[test]
fn a_deep_chain_needs_no_deep_stack() -> Result<()> {
    let (model, g) = (Model::new()?, &mut Graph::new()?);
    let start = model.add_parameter("", shape("1"), Init::Constant(3.0))?;
    let first = g.parameter(&start)?;
    let last = (0..200_000).try_fold(first, |x, _| g.negate(x))?;
    g.backward(last)?;
    assert_eq!((g.scalar(last)?, start.gradient()?), (3.0, vec![1.0]));
    Ok(())
}

#[test]
fn an_inference_only_graph_drops_the_values_that_it_was_not_asked_to_keep() -> Result<()> {
    let g = &mut Graph::new()?;
    g.set_inference_only(true);
    let mut chain = vec![g.input(shape("2"), &[1.0, 2.0])?];
    for step in 0..100 {
        chain.push(g.select_rows(chain[step], Fixed(&[1, 0]))?);
    }
    g.keep(chain[50])?;
    assert_eq!((values(g, chain[100]), values(g, chain[50]), g.work().nodes), (vec![1.0, 2.0], vec![1.0, 2.0], 101));
    assert_eq!((values(g, chain[53]), g.work().nodes), (vec![2.0, 1.0], 104));

    // A value that was needed again stays, so each runs at most twice.
    for step in 100..300 {
        chain.push(g.select_rows(chain[step], Fixed(&[1, 0]))?);
    }
    for (step, &link) in chain.iter().enumerate().rev() {
        assert_eq!(values(g, link)[step % 2], 1.0);
    }
    assert!(g.work().nodes <= 2 * chain.len(), "{:?}", g.work());
    Ok(())
}
