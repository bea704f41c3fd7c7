//! Saving a trainer's state, and resuming from it.

use dynet_rs::{Average, ErrorKind, Init, Method, Model, Progress, Result, Trainer, TrainerOptions};

use crate::common::{Random, parameter, shape};

fn start(method: Method) -> Result<(Model, Trainer)> {
    let model = Model::new()?;
    model.set_weight_decay(Some(0.01))?;
    model.add_lookup_table("", 3, shape("2"), Init::Constant(0.5))?;
    parameter(&model, "2", &[0.25, 0.75]);
    let mut trainer = Trainer::new(&model, method);
    trainer.set_options(TrainerOptions { cycle_steps: 3.0, ..trainer.options() })?;
    Ok((model, trainer))
}

fn train(model: &Model, trainer: &mut Trainer, seed: u64) -> Result<()> {
    let random = &mut Random(seed);
    for _ in 0..3 {
        for parameter in model.parameters()? {
            parameter.write_gradient(2 * random.below(parameter.rows().unwrap_or(1)), &random.values(2))?;
        }
        trainer.update()?;
    }
    Ok(())
}

fn all_values(model: &Model) -> Result<Vec<Vec<f32>>> {
    model.parameters()?.iter().map(|parameter| parameter.values()).collect()
}

#[test]
fn training_resumes_to_the_same_bits() -> Result<()> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("state");
    for (method, case) in Method::ALL.into_iter().flat_map(|method| (0..4).map(move |case| (method, case))) {
        let ((model, mut trainer), (resumed_model, mut resumed)) = (start(method)?, start(method)?);
        let cyclical = method == Method::CyclicalSgd || (method == Method::ExponentiatedGradient && case > 1);
        let (beta1, beta2, epsilon, weight_decay) = (0.7, 0.6, 1e-3, 0.3);
        trainer.set_options(TrainerOptions {
            beta1,
            beta2,
            epsilon,
            weight_decay,
            cyclical,
            clip_threshold: 1.0,
            ..trainer.options()
        })?;
        if case > 0 {
            trainer.start_average([Average::Cumulative, Average::Exponential(0.8)][case % 2], 2)?;
        }
        train(&model, &mut trainer, 1)?;
        if case == 2 {
            trainer.restart()?;
        }
        train(&model, &mut trainer, 2)?;
        if case == 3 {
            trainer.swap_to_average(true, true)?;
        }
        // The file lacks this parameter, so the state that the second trainer has for it must go.
        for owner in [&model, &resumed_model] {
            parameter(owner, "2", &[0.5, 0.5]);
        }
        train(&resumed_model, &mut resumed, 3)?;
        trainer.save(&path)?;
        resumed.load(&path)?;
        resumed_model.parameters()?.iter().zip(model.parameters()?).try_for_each(|(to, from)| to.copy_from(&from))?;

        train(&model, &mut trainer, 4).and(train(&resumed_model, &mut resumed, 4))?;
        assert_eq!(all_values(&resumed_model)?, all_values(&model)?, "{method:?}, case {case}");
        assert_eq!(resumed.to_bytes()?, trainer.to_bytes()?, "{method:?}, case {case}");
    }
    Ok(())
}

const MOMENTUM: &str = "\
#Trainer# 1 1
+5.00000000e-01 +1 +5.00000000e+00 +1.00000000e+00 +0.00000000e+00 None +0 +0 1 0
[MA:FALSE]
#MomentumSGDTrainer# 1 1
#Parameter# 2 -5.00000000e-01 +1.00000000e+00\x20
#LookupParameter# 6 +0.00000000e+00 +0.00000000e+00 +0.00000000e+00 -1.50000000e+00 +0.00000000e+00 +0.00000000e+00\x20
+2.50000000e-01
";

#[test]
fn the_text_is_dynets() -> Result<()> {
    let (model, mut trainer) = start(Method::Momentum)?;
    trainer.set_options(TrainerOptions { learning_rate: 0.5, beta1: 0.25, ..trainer.options() })?;
    model.parameters()?[0].write_gradient(3, &[3.0])?;
    model.parameters()?[1].write_gradient(0, &[1.0, -2.0])?;
    trainer.update()?;
    assert_eq!(String::from_utf8(trainer.to_bytes()?).unwrap(), MOMENTUM);

    let typed = MOMENTUM.replace("00000000e+00", "").replace('\n', "\r\n\r\n").replace(" +", "\t");
    let (_, mut loaded) = start(Method::Momentum)?;
    loaded.load_bytes(typed.trim_end().as_bytes())?;
    assert_eq!(loaded.to_bytes()?, MOMENTUM.as_bytes());
    Ok(())
}

#[test]
fn a_bad_file_names_its_line_and_changes_nothing() -> Result<()> {
    let (model, mut trainer) = start(Method::Momentum)?;
    train(&model, &mut trainer, 1)?;
    let before = trainer.to_bytes()?;
    for (from, to, message) in [
        ("#Trainer# 1", "#Trainer# 99999999999", "line 1: it covers 99999999999 parameters, and the model has 1"),
        ("None", "Some", "line 2: expected None, Cumulative or Exponential"),
        ("+1 +5", "+2 +5", "line 2: expected 0 or 1"),
        ("1 0\n", "1 0 2 0\n", "line 2: the restart"),
        ("MomentumSGD", "Adam", "line 4: expected #MomentumSGDTrainer#"),
        ("# 2 ", "# 3 ", "line 5: expected the size 2 for /_1"),
        ("# 2 ", "# 2 7 ", "line 5: /_1: expected 2 numbers, found 3"),
        ("-1.50000000e+00", "nan", "line 6: /_0: a moment is NaN"),
        ("-1.5", "-1,5", "line 6: /_0:"),
        ("+2.50000000e-01", "7", "a decay or momentum must be from 0 to 1, not 7"),
        ("e-01\n", "e-01\n1\n", "line 8: expected the end"),
    ] {
        let error = trainer.load_bytes(MOMENTUM.replace(from, to).as_bytes()).unwrap_err();
        assert!(error.kind() == ErrorKind::File && error.to_string().contains(message), "{error}");
    }
    for len in 0..MOMENTUM.len() - 1 {
        assert!(trainer.load_bytes(&MOMENTUM.as_bytes()[..len]).is_err(), "the first {len} bytes");
    }
    assert_eq!(trainer.to_bytes()?, before);
    assert!(start(Method::Sgd)?.1.load_bytes(MOMENTUM.as_bytes()).is_err());
    let negative = start(Method::Adagrad)?.1.load_bytes(MOMENTUM.replace("MomentumSGD", "Adagrad").as_bytes());
    assert!(negative.unwrap_err().to_string().contains("line 5: /_1: a sum of squares is negative"));
    Ok(())
}

#[test]
fn counts_beyond_a_float_are_exact() -> Result<()> {
    let ((_, mut trainer), (_, mut loaded)) = (start(Method::CyclicalSgd)?, start(Method::CyclicalSgd)?);
    let progress = Progress { updates: (1 << 60) + 1, restarted_at: 0, cycle_position: (1 << 24) + 1, clips: 0 };
    trainer.set_progress(progress);
    loaded.load_bytes(&trainer.to_bytes()?)?;
    assert_eq!(loaded.progress(), progress);
    Ok(())
}
