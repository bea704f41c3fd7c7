//! Every method against the same formulas in float64.

use dynet_rs::{Device, ErrorKind, Init, Method, Model, Parameter, Result, Trainer, TrainerOptions};

use crate::common::{Random, assert_within, parameter, shape};

/// A parameter, with its float64 twin.
struct Twin {
    parameter: Parameter,
    weights: Vec<f64>,
    gradient: Vec<f64>,
    moments: Vec<[f64; 3]>,
}

impl Twin {
    fn add(model: &Model, random: &mut Random, len: usize, rows: Option<usize>) -> Result<Self> {
        let values: Vec<_> = (0..len * rows.unwrap_or(1)).map(|_| random.between(0.1, 1.0)).collect();
        let (dims, init) = (shape(&len.to_string()), Init::Values(&values));
        let parameter = match rows {
            Some(rows) => model.add_lookup_table("", rows, dims, init)?,
            None => model.add_parameter("", dims, init)?,
        };
        let weights = values.iter().map(|&value| value.into()).collect();
        Ok(Self { parameter, weights, gradient: Vec::new(), moments: vec![[0.0; 3]; values.len()] })
    }

    fn row_len(&self) -> usize {
        self.weights.len() / self.parameter.rows().unwrap_or(1)
    }

    /// Some rows get none.
    fn draw_gradient(&mut self, random: &mut Random, size: f32) -> Result<()> {
        let len = self.row_len();
        self.gradient = vec![0.0; self.weights.len()];
        for start in (0..self.weights.len()).step_by(len) {
            if random.below(3) > 0 {
                let values: Vec<_> = (0..len).map(|_| random.between(-size, size)).collect();
                self.parameter.add_to_gradient(start, &values)?;
                self.gradient[start..].iter_mut().zip(values).for_each(|(to, from)| *to = from.into());
            }
        }
        Ok(())
    }

    fn update(&mut self, method: Method, options: &TrainerOptions, rate: f64, clip: f64, count: i32) {
        let (len, is_sparse) = (self.row_len(), options.sparse_updates && self.parameter.rows().is_some());
        let own_decay = if method == Method::AdamW { rate * f64::from(options.weight_decay) } else { 0.0 };
        let rows = self.weights.chunks_mut(len).zip(self.gradient.chunks(len)).zip(self.moments.chunks_mut(len));
        for ((weights, gradient), moments) in rows {
            weights.iter_mut().for_each(|weight| *weight *= 1.0 - own_decay);
            if !is_sparse || gradient.iter().any(|&g| g != 0.0) {
                let steps = gradient.iter().zip(moments).map(|(g, m)| step(method, options, rate, count, g * clip, m));
                if method == Method::ExponentiatedGradient {
                    weights.iter_mut().zip(steps).for_each(|(weight, step)| *weight *= step.exp());
                    let sum: f64 = weights.iter().sum();
                    weights.iter_mut().for_each(|weight| *weight /= sum);
                } else {
                    weights.iter_mut().zip(steps).for_each(|(weight, step)| *weight += step);
                }
            }
            weights.iter_mut().for_each(|weight| *weight *= 1.0 - f64::from(self.parameter.weight_decay()));
        }
    }
}

fn step(method: Method, options: &TrainerOptions, rate: f64, count: i32, g: f64, [a, b, c]: &mut [f64; 3]) -> f64 {
    let [beta1, beta2, epsilon] = [options.beta1, options.beta2, options.epsilon].map(f64::from);
    match method {
        Method::Sgd | Method::CyclicalSgd => -rate * g,
        Method::Momentum | Method::ExponentiatedGradient => {
            *a = beta1 * *a - rate * g;
            *a
        }
        Method::Adagrad => {
            *a += g * g;
            -rate * g / (*a + epsilon).sqrt()
        }
        Method::RmsProp => {
            *a = beta2 * *a + (1.0 - beta2) * g * g;
            -rate * g / (*a + epsilon).sqrt()
        }
        Method::Adadelta => {
            *a = beta2 * *a + (1.0 - beta2) * g * g;
            let step = -g * (*b + epsilon).sqrt() / (*a + epsilon).sqrt();
            *b = beta2 * *b + (1.0 - beta2) * step * step;
            step
        }
        Method::Adam | Method::AdamW | Method::Amsgrad => {
            *a = beta1 * *a + (1.0 - beta1) * g;
            *b = beta2 * *b + (1.0 - beta2) * g * g;
            *c = if method == Method::Amsgrad { c.max(*b) } else { *b };
            -rate * (1.0 - beta2.powi(count)).sqrt() / (1.0 - beta1.powi(count)) * *a / (c.sqrt() + epsilon)
        }
    }
}

fn check(device: Device, method: Method, sparse_updates: bool, decay: f32) -> Result<()> {
    const CYCLE: [f64; 12] = [0.0, 0.0, 0.5, 1.0, 0.5, 0.0, 0.5, 1.0, 0.5, 0.0, 0.5, 1.0];
    let (model, random) = (Model::on(device), &mut Random(7));
    model.set_weight_decay(Some(decay))?;
    let mut trainer = Trainer::new(&model, method);
    let mut options = TrainerOptions { sparse_updates, beta1: 0.8, beta2: 0.7, weight_decay: 0.5, ..trainer.options() };
    (options.learning_rate, options.cycle_steps, options.cycle_gamma) = (0.01, 2.0, 0.9);
    trainer.set_options(options)?;
    let mut twins = Vec::new();
    for (len, rows) in [(37, None), (3, None), (19, Some(6)), (5, Some(2))] {
        twins.push(Twin::add(&model, random, len, rows)?);
    }
    let mut count = 0;
    for (round, height) in CYCLE.into_iter().enumerate() {
        [1, 3].into_iter().for_each(|frozen| twins[frozen].parameter.set_trainable(!(2..5).contains(&round)));
        match round {
            3 => twins.extend([Twin::add(&model, random, 16, None)?, Twin::add(&model, random, 2, Some(9))?]),
            8 => {
                trainer.restart()?;
                twins.iter_mut().for_each(|twin| twin.moments.fill([0.0; 3]));
                count = 0;
            }
            _ => {}
        }
        count += 1;
        twins.iter_mut().try_for_each(|twin| twin.draw_gradient(random, [0.2, 3.0][round % 2]))?;
        let mut trainable: Vec<_> = twins.iter_mut().filter(|twin| twin.parameter.is_trainable()).collect();
        let norm = trainable.iter().flat_map(|twin| &twin.gradient).map(|g| g * g).sum::<f64>().sqrt();
        let rate = 0.01 + if options.cyclical { 0.09 * height * 0.9f64.powi(round as i32 - 1) } else { 0.0 };
        let clip = (5.0 / norm).min(1.0);
        trainable.iter_mut().for_each(|twin| twin.update(method, &options, rate, clip, count));
        assert_within("clip and norm", &[trainer.clip_factor()?, trainer.update()? as f32], &[clip, norm], 1e-6, 0.0);

        // Between these, rows go unread for several updates.
        for twin in twins.iter().filter(|_| round % 4 == 3) {
            let what = format!("{method:?} on {device}, sparse {sparse_updates}, decay {decay}, round {round}");
            assert_within(&what, &twin.parameter.values()?, &twin.weights, 1e-5, 0.1);
            assert!(twin.parameter.gradient()?.iter().all(|&g| g == 0.0), "{what}");
        }
    }
    assert_eq!((trainer.progress().updates, trainer.progress().clips), (12, 6));
    Ok(())
}

#[test]
fn every_method_agrees_with_float64() -> Result<()> {
    for device in crate::common::devices() {
        for method in Method::ALL {
            for (is_sparse, decay) in [(true, 0.0), (false, 0.0), (true, 0.02), (false, 0.02)] {
                check(device, method, is_sparse, decay)?;
            }
        }
    }
    Ok(())
}

#[test]
fn exponentiated_gradient_keeps_zeros_and_signs_through_huge_steps() -> Result<()> {
    for device in crate::common::devices() {
        let model = Model::on(device);
        let (mixed, zeros) = (parameter(&model, "4", &[0.0, 0.25, -0.75, 1.0]), parameter(&model, "2", &[0.0; 2]));
        let mut trainer = Trainer::new(&model, Method::ExponentiatedGradient);
        trainer.set_options(TrainerOptions { clipping: false, ..trainer.options() })?;
        mixed.write_gradient(0, &[-1e9, -1e6, -1e6, 1e6])?;
        trainer.update()?;
        assert_eq!((mixed.values()?, zeros.values()?), (vec![0.0, 0.25, -0.75, 0.0], vec![0.0; 2]));
    }
    Ok(())
}

#[test]
fn exponentiated_gradient_normalises_a_large_parameter_whole_on_many_threads() -> Result<()> {
    dynet_rs::set_threads(3)?;
    let model = Model::new()?;
    let large = model.add_parameter("", shape("1024,1024"), Init::Constant(1.0))?;
    Trainer::new(&model, Method::ExponentiatedGradient).update()?;
    assert!(large.values()?.iter().all(|&value| value == 0.5f32.powi(20)));
    Ok(())
}

#[test]
fn settings_out_of_range_are_refused_and_not_kept() -> Result<()> {
    let mut trainer = Trainer::new(&Model::new()?, Method::AdamW);
    let good = trainer.options();
    let cyclical = TrainerOptions { cyclical: true, ..good };
    for bad in [
        TrainerOptions { learning_rate: f32::NAN, ..good },
        TrainerOptions { learning_rate: 100.0, weight_decay: 0.5, ..good },
        TrainerOptions { weight_decay: -1.0, ..good },
        TrainerOptions { beta1: 1.0, ..good },
        TrainerOptions { beta2: -0.1, ..good },
        TrainerOptions { epsilon: 0.0, ..good },
        TrainerOptions { clip_threshold: -1.0, ..good },
        TrainerOptions { cycle_steps: 0.0, ..cyclical },
        TrainerOptions { cycle_gamma: 2.0, ..cyclical },
        TrainerOptions { cycle_max: f32::INFINITY, ..cyclical },
    ] {
        assert_eq!(trainer.set_options(bad).unwrap_err().kind(), ErrorKind::InvalidArgument, "{bad:?}");
        assert_eq!(trainer.options(), good);
    }
    Ok(())
}
