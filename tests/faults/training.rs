//! Weight decay, trainers and initialisers.

use dynet_rs::{ErrorKind, Graph, Indices, Init, Method, Model, Parameter, Progress, Result, Trainer, TrainerOptions};

use crate::common::{assert_close, parameter, shape};

fn trainer(model: &Model, method: Method, learning_rate: f32) -> Trainer {
    let mut trainer = Trainer::new(model, method);
    trainer.set_options(TrainerOptions { learning_rate, ..trainer.options() }).unwrap();
    trainer
}

/// A parameter and a table of one row, which both hold 1.
fn ones(model: &Model) -> Result<[Parameter; 2]> {
    Ok([parameter(model, "1", &[1.0]), model.add_lookup_table("", 1, shape("1"), Init::Constant(1.0))?])
}

fn halving() -> Result<(Model, Trainer, [Parameter; 2])> {
    let model = Model::new()?;
    model.set_weight_decay(Some(0.5))?;
    Ok((model.clone(), Trainer::new(&model, Method::Sgd), ones(&model)?))
}

#[track_caller]
fn expect_in_graph([p, table]: &[Parameter; 2], expected: f32) -> Result<()> {
    let mut g = Graph::new()?;
    let (whole, row) = (g.parameter(p)?, g.lookup(table, Indices::Fixed(&[0]))?);
    assert_eq!([g.scalar(whole)?, g.scalar(row)?], [expected; 2]);
    Ok(())
}

/// Adds the gradient of `factor * p`.
fn backward(p: &Parameter, factor: f32) -> Result<()> {
    let mut g = Graph::new()?;
    let node = g.parameter(p)?;
    g.backward_from(node, &[factor])
}

#[test]
fn wd_set_value() -> Result<()> {
    let (_, mut trainer, both) = halving()?;
    trainer.update()?;
    both.iter().try_for_each(|p| p.write_values(0, &[8.0]))?;
    expect_in_graph(&both, 8.0)
}

#[test]
fn wd_populate() -> Result<()> {
    let (model, mut trainer, both) = halving()?;
    let saved = model.to_bytes(dynet_rs::Format::Text)?;
    trainer.update()?;
    model.populate_from_bytes(&saved)?;
    expect_in_graph(&both, 1.0)
}

#[test]
fn wd_frozen() -> Result<()> {
    let (_, mut trainer, both) = halving()?;
    both.iter().for_each(|p| p.set_trainable(false));
    (0..4).try_for_each(|_| trainer.update().and_then(|_| expect_in_graph(&both, 1.0)))
}

#[test]
fn wd_subcollection() -> Result<()> {
    let (model, _, outside) = halving()?;
    let inner = model.add_subcollection("")?;
    let (both, mut trainer) = (ones(&inner)?, Trainer::new(&inner, Method::Sgd));
    for expected in [0.5, 0.25, 0.125, 0.0625] {
        trainer.update()?;
        expect_in_graph(&both, expected)?;
    }
    expect_in_graph(&outside, 1.0)
}

#[test]
fn wd_read_values() -> Result<()> {
    let (_, mut trainer, [p, table]) = halving()?;
    trainer.update()?;
    assert_eq!([p.values()?, table.values()?], [[0.5]; 2]);
    Ok(())
}

#[test]
fn wd_subcollection_own() -> Result<()> {
    let root = Model::new()?;
    let inner = root.add_subcollection("")?;
    inner.set_weight_decay(Some(0.5))?;
    let (outside, both) = (ones(&root)?, ones(&inner)?);
    Trainer::new(&root, Method::Sgd).update()?;
    expect_in_graph(&both, 0.5).and(expect_in_graph(&outside, 1.0))
}

#[test]
fn frozen_grad_clips() -> Result<()> {
    let model = Model::new()?;
    let ([frozen, p], mut trainer) =
        ([0; 2].map(|_| parameter(&model, "1", &[0.0])), trainer(&model, Method::Sgd, 1.0));
    frozen.set_trainable(false);
    for expected in [-1.0, -2.0, -3.0, -4.0] {
        backward(&frozen, 3.0).and(backward(&p, 1.0)).and(trainer.update())?;
        assert_eq!(p.values()?, [expected]);
    }
    Ok(())
}

#[test]
fn clip_overflow() -> Result<()> {
    let model = Model::new()?;
    let p = parameter(&model, "1", &[0.0]);
    backward(&p, 1e20).and(trainer(&model, Method::Sgd, 0.1).update())?;
    assert_close(&p.values()?, &[-0.5]);
    Ok(())
}

#[test]
fn adam_restart() -> Result<()> {
    for method in [Method::Adam, Method::Amsgrad] {
        let model = Model::new()?;
        let (p, mut trainer) = (parameter(&model, "1", &[0.0]), trainer(&model, method, 0.1));
        (0..10).try_for_each(|_| backward(&p, 1.0).and(trainer.update()).map(drop))?;
        trainer.restart().and(p.write_values(0, &[0.0])).and(backward(&p, 1.0)).and(trainer.update())?;
        assert_close(&p.values()?, &[-0.1]);
    }
    Ok(())
}

#[test]
fn nan_gradient_sticks() -> Result<()> {
    let (model, mut g) = (Model::new()?, Graph::new()?);
    let (p, mut trainer) = (parameter(&model, "1", &[0.0]), trainer(&model, Method::Sgd, 0.1));
    let node = g.parameter(&p)?;
    let root = g.sqrt(node)?;
    g.backward(root)?;
    assert_eq!(trainer.update().unwrap_err().kind(), ErrorKind::NotFinite);
    backward(&p, 1.0).and(trainer.update())?;
    assert_close(&p.values()?, &[-0.1]);
    Ok(())
}

#[test]
fn revert_frees_optimiser() -> Result<()> {
    let (model, mut g) = (Model::new()?, Graph::new()?);
    let (p, mut trainer) = (parameter(&model, "1", &[1.0]), trainer(&model, Method::Momentum, 0.1));
    let loss = g.parameter(&p)?;
    g.checkpoint().and(g.backward(loss)).and(trainer.update()).and(g.revert())?;
    let r = parameter(&model, "1", &[7.0]);
    g.backward(loss).and(trainer.update())?;
    assert_close(&[p.values()?[0], r.values()?[0]], &[0.71, 7.0]);
    Ok(())
}

#[test]
fn update_count_passes_two_to_the_24th() -> Result<()> {
    let mut trainer = Trainer::new(&Model::new()?, Method::Adam);
    trainer.set_progress(Progress { updates: 1 << 24, ..Progress::default() });
    trainer.update()?;
    assert_eq!(trainer.progress().updates, (1 << 24) + 1);
    Ok(())
}

#[test]
fn init_missing_file_and_init_long_file() -> Result<()> {
    let (model, folder) = (Model::new()?, tempfile::tempdir().unwrap());
    let path = folder.path().join("values");
    let add = || model.add_parameter("", shape("2"), Init::File(&path));
    assert_eq!(add().err().map(|error| error.kind()), Some(ErrorKind::File));
    std::fs::write(&path, "\u{feff}1.5\r\n\r\n\t-2e0").unwrap();
    let p = add()?;
    for (text, cause) in [(&*"7 ".repeat(10), "found more"), ("7", "found 1"), ("7\n7,5", "line 2: \"7,5\"")] {
        std::fs::write(&path, text).unwrap();
        for error in [add().err().unwrap(), p.initialize(Init::File(&path)).unwrap_err()] {
            assert!(error.to_string().contains(cause), "{error}");
        }
    }
    assert_eq!((p.values()?, p.gradient()?, model.parameter_count()), (vec![1.5, -2.0], vec![0.0; 2], 1));
    Ok(())
}
