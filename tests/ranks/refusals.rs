//! What goes wrong on one rank is an error on all.

use std::fmt::Debug;

use dynet_rs::{Average, ErrorKind, Group, Init, Method, Model, Parameter, Result, Trainer, TrainerOptions};

use crate::common::{parameter, shape};
use crate::threads::on_ranks;

#[track_caller]
fn assert_fails(outcome: Result<impl Debug>, kind: ErrorKind, text: &str) {
    let error = outcome.unwrap_err();
    assert!(error.kind() == kind && error.to_string().contains(text), "{:?}: {error}", error.kind());
}

/// A joined model of one weight, which is 1, and a trainer with a rate of 1/4.
fn joined(group: &Group) -> (Model, Parameter, Trainer) {
    let model = Model::new().unwrap();
    let (weight, mut trainer) = (parameter(&model, "1", &[1.0]), Trainer::new(&model, Method::Sgd));
    trainer.set_options(TrainerOptions { learning_rate: 0.25, ..trainer.options() }).unwrap();
    group.join(&model).unwrap();
    (model, weight, trainer)
}

#[test]
fn different_models_name_the_first_difference() {
    let cases = [
        (
            ["2 3 4", "2 3 5", "2 6 4"],
            r#"/_1 of shape {3} with weight decay 0", and rank 2 has "parameter /_1 of shape {6}"#,
        ),
        (["2 3", "2", "2 3"], "and rank 1 has nothing more"),
        (["2", "2", "2 3"], r#"rank 0 has nothing more, and rank 2 has "parameter /_1"#),
    ];
    for (models, text) in cases {
        on_ranks(3, |group| {
            let (model, value) = (Model::new().unwrap(), group.rank() as f32);
            let add = |dims| model.add_parameter("", shape(dims), Init::Constant(value)).unwrap();
            let parameters: Vec<_> = models[group.rank()].split(' ').map(add).collect();
            assert_fails(group.join(&model), ErrorKind::InvalidArgument, text);
            assert_eq!(parameters[0].values().unwrap(), [value; 2]);
            joined(&group);
        });
    }
}

#[test]
fn a_table_is_not_a_matrix() {
    on_ranks(2, |group| {
        let model = Model::new().unwrap();
        match group.rank() {
            0 => model.add_lookup_table("e", 3, shape("2"), Init::default()).unwrap(),
            _ => model.add_parameter("e", shape("2,3"), Init::default()).unwrap(),
        };
        assert_fails(group.join(&model), ErrorKind::InvalidArgument, "rank 0 has \"table /e of shape {2,3}");
    });
}

#[test]
fn different_updates_are_refused_and_keep_the_gradient() {
    type Change = fn(&Model, &Parameter, &mut Trainer);
    let cases: [(Change, &str); 6] = [
        (|model, _, trainer| *trainer = Trainer::new(model, Method::Adam), "the method Adam"),
        (|model, _, trainer| *trainer = Trainer::new(model, Method::Sgd), "learning_rate: 0.1"),
        (|_, _, trainer| trainer.start_average(Average::Cumulative, 1).unwrap(), "the average Cumulative"),
        (|_, weight, _| weight.set_trainable(false), "frozen parameter /_0"),
        (|model, _, _| model.set_weight_decay(Some(0.5)).unwrap(), "weight decay 0.5"),
        (|_, weight, _| weight.scale(2.0).unwrap(), "values of /_0 with the checksum"),
    ];
    for (change, text) in cases {
        on_ranks(3, |group| {
            let (model, weight, mut trainer) = joined(&group);
            weight.add_to_gradient(0, &[0.5]).unwrap();
            if group.rank() == 1 {
                change(&model, &weight, &mut trainer);
            }
            for _ in 0..2 {
                assert_fails(trainer.update(), ErrorKind::InvalidArgument, text);
            }
            assert_eq!(weight.gradient().unwrap(), [0.5]);
        });
    }
}

#[test]
fn a_gradient_that_is_not_finite_is_refused_on_all() {
    for (gradients, text) in [([1.0, 1.0, f32::NAN], "on rank 2, the gradient's norm is NaN"), ([f32::MAX; 3], "inf")] {
        on_ranks(3, |group| {
            let (_, weight, mut trainer) = joined(&group);
            weight.add_to_gradient(0, &[gradients[group.rank()]]).unwrap();
            assert_fails(trainer.update(), ErrorKind::NotFinite, text);
            weight.add_to_gradient(0, &[1.0]).unwrap();
            assert_eq!((trainer.update().unwrap(), weight.values().unwrap()), (3.0, vec![0.25]));
        });
    }
}

#[test]
fn a_late_parameter_must_join() {
    on_ranks(2, |group| {
        let (model, _, mut trainer) = joined(&group);
        let late = parameter(&model, "1", &[group.rank() as f32 + 7.0]);
        assert_fails(trainer.update(), ErrorKind::InvalidState, "/_1 has not joined the group");
        group.join(&model).unwrap();
        trainer.update().unwrap();
        assert_eq!(late.values().unwrap(), [7.0]);
    });
}

#[test]
fn two_models_are_told_apart() {
    on_ranks(2, |group| {
        let mut trainers = [joined(&group).2, joined(&group).2];
        assert_fails(trainers[group.rank()].update(), ErrorKind::InvalidArgument, "the model of join 2");
    });
}

#[test]
fn a_rank_that_stops_early_ends_the_group() {
    on_ranks(3, |group| {
        let (model, weight, mut trainer) = joined(&group);
        weight.add_to_gradient(0, &[2.0]).unwrap();
        match group.rank() {
            1 => assert_fails(group.close(), ErrorKind::InvalidState, "rank 1 called close, and rank 0 update"),
            _ => assert_fails(trainer.update(), ErrorKind::InvalidState, "called update, and rank 1 close"),
        }
        assert_fails(trainer.update(), ErrorKind::InvalidState, "the group has ended");
        group.close().unwrap();
        group.leave(&model);
        assert_eq!((trainer.update().unwrap(), weight.values().unwrap()), (2.0, vec![0.5]));
    });
}

#[test]
fn a_lost_rank_leaves_the_weights_alone() {
    on_ranks(2, |group| {
        let (_, weight, mut trainer) = joined(&group);
        if group.rank() == 0 {
            weight.add_to_gradient(0, &[2.0]).unwrap();
            assert_fails(trainer.update(), ErrorKind::Callback, "a rank has gone");
            assert_fails(group.sum(&mut [1.0]), ErrorKind::InvalidState, "because communication failed");
            assert_eq!(weight.values().unwrap(), [1.0]);
        }
    });
}

#[test]
fn sums_must_have_one_length() {
    on_ranks(2, |group| assert_fails(group.sum(&mut [1.0; 2][group.rank()..]), ErrorKind::InvalidArgument, "1 to 2"));
}
