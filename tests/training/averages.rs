//! Moving averages, on weights that fall by 1 at each update.

use dynet_rs::{Average, ErrorKind, Graph, Init, Method, Model, Parameter, Result, Trainer, TrainerOptions};

use crate::common::{assert_close, parameter, shape, values};

fn averaged(average: Average, period: u32) -> Result<(Model, Parameter, Trainer)> {
    let model = Model::new()?;
    let (weight, mut trainer) = (parameter(&model, "1", &[10.0]), Trainer::new(&model, Method::Sgd));
    trainer.set_options(TrainerOptions { learning_rate: 1.0, ..trainer.options() })?;
    trainer.start_average(average, period)?;
    Ok((model, weight, trainer))
}

fn descend(trainer: &mut Trainer, weight: &Parameter, steps: usize) -> Result<()> {
    (0..steps).try_for_each(|_| weight.write_gradient(0, &[1.0]).and(trainer.update()).map(drop))
}

#[test]
fn averages_swap_in_and_out() -> Result<()> {
    let cases = [
        (Average::Cumulative, 1, false, 7.5),
        (Average::Cumulative, 2, true, 8.0),
        (Average::Exponential(0.5), 2, false, 5.75),
        (Average::Exponential(0.5), 2, true, 5.75 / 0.75),
    ];
    for (average, period, correct_bias, expected) in cases {
        let (_, weight, mut trainer) = averaged(average, period)?;
        descend(&mut trainer, &weight, 4)?;
        let mut graph = Graph::new()?;
        let node = graph.parameter(&weight)?;
        graph.forward(node)?;
        for _ in 0..2 {
            trainer.swap_to_average(true, correct_bias)?;
            assert_close(&weight.values()?, &[expected]);
        }
        assert_eq!(values(&mut graph, node), [6.0]);
        trainer.swap_to_weights()?;
        assert_eq!(weight.values()?, [6.0]);
    }
    Ok(())
}

#[test]
fn an_update_while_swapped_changes_the_weights() -> Result<()> {
    let (_, weight, mut trainer) = averaged(Average::Cumulative, 1)?;
    descend(&mut trainer, &weight, 3)?;
    trainer.swap_to_average(true, false)?;
    let mut twin = trainer.try_clone()?;
    descend(&mut trainer, &weight, 1)?;
    assert_eq!(weight.values()?, [6.0]);
    twin.swap_to_weights()?;
    assert_eq!(weight.values()?, [7.0]);
    Ok(())
}

#[test]
fn a_late_parameter_is_not_averaged_with_zeros() -> Result<()> {
    for average in [Average::Cumulative, Average::Exponential(0.9)] {
        let (model, weight, mut trainer) = averaged(average, 1)?;
        descend(&mut trainer, &weight, 3)?;
        let late = parameter(&model, "1", &[4.0]);
        descend(&mut trainer, &weight, 2)?;
        let unsampled = parameter(&model, "1", &[5.0]);
        trainer.swap_to_average(true, true)?;
        assert_close(&[late.values()?[0], unsampled.values()?[0]], &[4.0, 5.0]);
    }
    Ok(())
}

#[test]
fn averages_see_the_decay_of_rows_that_were_not_looked_up() -> Result<()> {
    let (model, weight, mut trainer) = averaged(Average::Cumulative, 2)?;
    let table = model.add_lookup_table("", 2, shape("1"), Init::Constant(16.0))?;
    model.set_weight_decay(Some(0.5))?;
    descend(&mut trainer, &weight, 4)?;
    trainer.swap_to_average(true, false)?;
    assert_close(&table.values()?, &[5.0; 2]);
    trainer.swap_to_weights()?;
    assert_close(&table.values()?, &[1.0; 2]);
    Ok(())
}

#[test]
fn calls_out_of_turn_are_refused() -> Result<()> {
    let (model, weight, mut trainer) = averaged(Average::Cumulative, 1)?;
    let refused = |outcome: Result<()>, kind| assert_eq!(outcome.unwrap_err().kind(), kind);
    refused(Trainer::new(&model, Method::Sgd).swap_to_average(true, false), ErrorKind::InvalidState);
    refused(trainer.swap_to_average(true, false), ErrorKind::InvalidState);
    refused(trainer.start_average(Average::Cumulative, 0), ErrorKind::InvalidArgument);
    refused(trainer.start_average(Average::Exponential(1.0), 1), ErrorKind::InvalidArgument);
    descend(&mut trainer, &weight, 2)?;
    refused(trainer.start_average(Average::Cumulative, 1), ErrorKind::InvalidState);
    trainer.swap_to_average(false, false)?;
    refused(trainer.swap_to_weights(), ErrorKind::InvalidState);
    refused(descend(&mut trainer, &weight, 1), ErrorKind::InvalidState);
    assert_eq!(weight.values()?, [8.5]);
    Ok(())
}
