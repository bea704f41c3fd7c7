//! A table's lazy decay cannot be told from decaying every row at every update.

use dynet_rs::{Graph, Indices, Init, Method, Model, Result, Trainer, TrainerOptions};

use crate::common::{Random, assert_within, backward_from_sum, shape, values};

const ROWS: usize = 12;
const LEN: usize = 3;

#[test]
fn every_access_sees_the_decayed_values() -> Result<()> {
    for seed in 0..20 {
        let (model, random) = (Model::new()?, &mut Random(seed));
        let start = random.values(ROWS * LEN);
        let table = model.add_lookup_table("", ROWS, shape("3"), Init::Values(&start))?;
        let mut expected: Vec<f64> = start.iter().map(|&value| value.into()).collect();
        let (mut trainer, mut graph) = (Trainer::new(&model, Method::Sgd), Graph::new()?);
        trainer.set_options(TrainerOptions { clipping: false, ..trainer.options() })?;
        for _ in 0..60 {
            let (row, decay) = (random.below(ROWS), random.pick(&[0.0, 0.05, 0.1]));
            let (part, mut held) = (row * LEN..(row + 1) * LEN, None);
            let check =
                |found: &[f32], expected: &[f64]| assert_within(&format!("seed {seed}"), found, expected, 1e-5, 1.0);
            graph.clear();
            match random.below(12) {
                0 => check(&table.values()?, &expected),
                1 => {
                    let (mut found, start) = ([0.0; 4], random.below(ROWS * LEN - 3));
                    table.read_values(start, &mut found)?;
                    check(&found, &expected[start..start + 4]);
                }
                2 => {
                    table.write_values(part.start + 1, &[1.0])?;
                    expected[part.start + 1] = 1.0;
                }
                3 => {
                    table.clip(-0.3, 0.4)?;
                    expected.iter_mut().for_each(|value| *value = value.clamp(-0.3, 0.4));
                }
                4 => check(&[table.squared_norm()? as f32], &[expected.iter().map(|value| value * value).sum()]),
                5 => {
                    table.initialize(Init::Constant(0.5))?;
                    expected.fill(0.5);
                }
                choice @ (6 | 7) => {
                    let whole = graph.parameter(&table)?;
                    graph.forward(whole)?;
                    held = Some((whole, expected.clone()));
                    if choice == 7 {
                        backward_from_sum(&mut graph, whole);
                        expected.iter_mut().for_each(|value| *value -= 0.1);
                    }
                }
                8 => {
                    table.add_to_gradient(part.start, &[1.0; LEN])?;
                    expected[part].iter_mut().for_each(|value| *value -= 0.1);
                }
                _ => {
                    let twice = graph.lookup(&table, Indices::Fixed(&[row as u32; 2]))?;
                    check(&values(&mut graph, twice), &expected[part.clone()].repeat(2));
                    backward_from_sum(&mut graph, twice);
                    expected[part].iter_mut().for_each(|value| *value -= 0.2);
                }
            }
            model.set_weight_decay(Some(decay))?;
            trainer.update()?;
            expected.iter_mut().for_each(|value| *value *= 1.0 - f64::from(decay));
            held.into_iter().for_each(|(whole, before)| check(&values(&mut graph, whole), &before));
        }
    }
    Ok(())
}

#[test]
fn threads_that_look_up_the_same_rows_decay_them_once() -> Result<()> {
    let model = Model::new()?;
    let table = model.add_lookup_table("", 500, shape("20"), Init::Constant(1.0))?;
    let (mut trainer, rows) = (Trainer::new(&model, Method::Sgd), Vec::from_iter(0..500));
    model.set_weight_decay(Some(0.5))?;
    for round in 1..=10 {
        trainer.update()?;
        let look_up = || {
            let mut graph = Graph::new().unwrap();
            let all = graph.lookup(&table, Indices::Fixed(&rows)).unwrap();
            assert_eq!(values(&mut graph, all), [0.5f32.powi(round); 10_000]);
        };
        std::thread::scope(|scope| (0..3).for_each(|_| _ = scope.spawn(look_up)));
    }
    Ok(())
}

#[test]
fn a_subcollection_follows_its_parent_until_it_has_its_own_rate() -> Result<()> {
    let root = Model::new()?;
    let inner = root.add_subcollection("a")?.add_subcollection("b")?;
    root.set_weight_decay(Some(0.25))?;
    assert_eq!(inner.weight_decay(), 0.25);
    inner.set_weight_decay(Some(0.0))?;
    assert_eq!((root.weight_decay(), inner.weight_decay()), (0.25, 0.0));
    inner.set_weight_decay(None)?;
    assert!([-0.1, 1.0, f32::NAN].iter().all(|&bad| inner.set_weight_decay(Some(bad)).is_err()));
    assert_eq!(inner.weight_decay(), 0.25);
    Ok(())
}
