//! Ranks get the weights that one process gets on the joined batch, and keep the same bits as each other.

use dynet_rs::{Average, Device, Graph, Group, Indices, Init, Method, Model, Parameter, Trainer, TrainerOptions};

use crate::common::{Random, assert_within, parameter, shape};
use crate::threads::on_ranks;

const ROWS: usize = 40;
const STEPS: usize = 12;

struct Network {
    device: Device,
    model: Model,
    table: Parameter,
    heads: [Parameter; 2],
    frozen: Parameter,
    trainer: Trainer,
}

impl Network {
    fn new(device: Device, seed: usize, method: Method) -> Self {
        let (model, mut random) = (Model::on(device), Random(seed as u64));
        let table = model.add_lookup_table("", ROWS, shape("20"), Init::Values(&random.values(20 * ROWS))).unwrap();
        let heads = [0, 1].map(|_| parameter(&model, "3,20", &random.values(60)));
        let frozen = parameter(&model, "3", &random.values(3));
        frozen.set_trainable(false);
        let mut trainer = Trainer::new(&model, method);
        trainer.set_options(TrainerOptions { clip_threshold: 20.0, epsilon: 1e-4, ..trainer.options() }).unwrap();
        Self { device, model, table, heads, frozen, trainer }
    }

    /// Adds the gradient of one rank's share of a step, which may be empty. Once, rank 1 uses the table as a matrix.
    fn learn(&self, step: usize, rank: usize) {
        let (mut random, mut g) = (Random((100 * step + rank) as u64), Graph::on(self.device));
        for _ in 0..if step == 3 { 0 } else { (step + rank) % 4 } {
            let mut x = g.lookup(&self.table, Indices::Fixed(&[random.below(ROWS) as u32])).unwrap();
            if (step, rank) == (5, 1) {
                let whole = g.parameter(&self.table).unwrap();
                x = g.sum_cols(whole).and_then(|sum| g.scale(sum, 0.1)).unwrap();
            }
            let [head, bias] = [&self.heads[rank % 2], &self.frozen].map(|weights| g.parameter(weights).unwrap());
            let y = g.affine_transform(&[bias, head, x]).unwrap();
            let loss = g.squared_norm(y).unwrap();
            g.backward(loss).unwrap();
        }
    }

    fn weights(&self) -> Vec<f32> {
        self.model.parameters().unwrap().iter().flat_map(|weights| weights.values().unwrap()).collect()
    }

    /// The weights, and the trainer's state as text.
    fn outcome(&self) -> (Vec<f32>, Vec<u8>) {
        (self.weights(), self.trainer.to_bytes().unwrap())
    }
}

fn network(seed: usize, method: Method) -> Network {
    Network::new(Device::by_default().unwrap(), seed, method)
}

/// `set_up` prepares each network, and `between` runs on each rank after each step. Returns the steps that clipped.
fn check(
    size: usize,
    method: Method,
    set_up: impl Fn(&mut Network) + Sync,
    between: impl Fn(&mut Network, &Group, usize) + Sync,
) -> u64 {
    let mut alone = network(0, method);
    set_up(&mut alone);
    let norms: Vec<_> = (0..STEPS)
        .map(|step| {
            (0..size).for_each(|rank| alone.learn(step, rank));
            alone.trainer.update().unwrap()
        })
        .collect();
    let outcomes = on_ranks(size, |group| {
        let mut network = network(group.rank(), method);
        set_up(&mut network);
        group.join(&network.model).unwrap();
        for (step, norm) in norms.iter().enumerate() {
            network.learn(step, group.rank());
            assert_within("norm", &[network.trainer.update().unwrap() as f32], &[*norm], 1e-4, 1.0);
            between(&mut network, &group, step);
        }
        network.outcome()
    });
    assert!(outcomes.iter().all(|outcome| *outcome == outcomes[0]), "{method:?} on {size} ranks: they differ");
    assert_within(&format!("{method:?} on {size} ranks"), &outcomes[0].0, &alone.weights(), 2e-5, 1.0);
    alone.trainer.progress().clips
}

#[test]
fn every_method_matches_one_process() {
    for size in 1..=4 {
        let clips = Method::ALL.map(|method| check(size, method, |_| {}, |_, _, _| {}));
        assert!(clips.iter().any(|clips| (1..STEPS as u64 - 1).contains(clips)), "some steps clip and some do not");
    }
}

#[test]
fn dense_updates_of_a_table_match() {
    let dense = |Network { trainer, .. }: &mut Network| {
        trainer.set_options(TrainerOptions { sparse_updates: false, ..trainer.options() }).unwrap();
    };
    check(3, Method::Adam, dense, |_, _, _| {});
}

#[test]
fn reading_decayed_rows_on_one_rank_changes_no_bit() {
    let decay = |network: &mut Network| network.model.set_weight_decay(Some(0.013)).unwrap();
    check(3, Method::AdamW, decay, |network, group, step| match (group.rank(), step) {
        (0, 2 | 9) => drop(network.weights()),
        (2, _) => network.table.read_values(20 * step, &mut [0.0; 200]).unwrap(),
        _ => {}
    });
}

#[test]
fn one_rank_may_swap_in_its_averages() {
    let average = |network: &mut Network| network.trainer.start_average(Average::Exponential(0.9), 2).unwrap();
    check(2, Method::Momentum, average, |network, group, step| match (group.rank(), step) {
        // The next step has no data, and its update puts the weights back.
        (0, 2) => network.trainer.swap_to_average(true, true).unwrap(),
        (1, 4) | (_, 8) => {
            network.trainer.swap_to_average(true, true).unwrap();
            network.trainer.swap_to_weights().unwrap();
        }
        _ => {}
    });
}

#[test]
fn ranks_resume_from_the_state_of_rank_0() {
    check(
        3,
        Method::Adam,
        |_| {},
        |old, group, step| {
            if step == 6 {
                if group.rank() > 0 {
                    *old = network(99, Method::Adam);
                }
                let state = group.broadcast(&old.trainer.to_bytes().unwrap()).unwrap();
                old.trainer.load_bytes(&state).unwrap();
                group.join(&old.model).unwrap();
            }
        },
    );
}

#[test]
fn vector_instruction_sets_keep_the_same_bits() {
    let mut devices = Device::cpu_variants().unwrap();
    // Portable code has no fused multiply-add.
    devices.retain(|device| !device.to_string().contains("portable"));
    for method in Method::ALL.into_iter().filter(|&method| method != Method::ExponentiatedGradient) {
        let outcomes = on_ranks(devices.len(), |group| {
            let mut network = Network::new(devices[group.rank()], 0, method);
            group.join(&network.model).unwrap();
            for step in 0..STEPS {
                network.learn(step, group.rank());
                network.trainer.update().unwrap();
            }
            network.outcome()
        });
        assert!(outcomes.iter().all(|outcome| *outcome == outcomes[0]), "{method:?}");
    }
}

#[test]
fn only_touched_rows_travel() {
    on_ranks(2, |group| {
        let model = Model::new().unwrap();
        let table = model.add_lookup_table("", 1000, shape("8"), Init::Constant(0.0)).unwrap();
        let mut trainer = Trainer::new(&model, Method::Sgd);
        parameter(&model, "5", &[0.0; 5]);
        group.join(&model).unwrap();
        for _ in 0..2 {
            let before = group.traffic().summed;
            [7, 500 + group.rank()].iter().for_each(|row| table.add_to_gradient(8 * row, &[0.25; 8]).unwrap());
            assert_eq!(trainer.update().unwrap(), 3f64.sqrt());
            assert_eq!(group.traffic().summed - before, 4 * (3 * 8 + 5));
        }
    });
}

#[test]
fn a_parameter_may_span_buckets() {
    const LEN: usize = (1 << 22) + 1000;
    let ramp = |len: usize, factor: f32| (0..len).map(|at| (at % 1021) as f32 * factor).collect::<Vec<_>>();
    on_ranks(2, |group| {
        let (model, factor) = (Model::new().unwrap(), group.rank() as f32 + 1.0);
        let parameters = [3, LEN, 5].map(|len| parameter(&model, &len.to_string(), &ramp(len, factor)));
        let mut trainer = Trainer::new(&model, Method::Sgd);
        trainer.set_options(TrainerOptions { learning_rate: 1.0, clipping: false, ..trainer.options() }).unwrap();
        group.join(&model).unwrap();
        parameters.iter().for_each(|next| next.write_gradient(0, &ramp(next.shape().size(), factor)).unwrap());
        trainer.update().unwrap();
        assert!(parameters.iter().all(|next| next.values().unwrap() == ramp(next.shape().size(), -2.0)));
    });
}

#[test]
fn numbers_and_bytes_reach_every_rank() {
    on_ranks(3, |group| {
        let mut values = [group.rank() as f64, 1e-300];
        group.sum(&mut values).unwrap();
        assert_eq!(values, [3.0, 3.0 * 1e-300]);
        group.sum(&mut []).unwrap();
        assert_eq!(group.broadcast(&b"first"[group.rank()..]).unwrap(), b"first");
        assert_eq!(group.broadcast(&b"first"[..group.rank()]).unwrap(), b"");
        group.close().unwrap();
    });
}
