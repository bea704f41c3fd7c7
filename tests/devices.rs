//! Choosing devices, and a GPU against the CPU at sizes that the table of operations does not reach.
//!
//! The ignored tests need a GPU: `make test-cuda` runs them.

mod common;

use common::{Random, assert_within, shape, values};
use dynet_rs::Indices::Fixed;
use dynet_rs::{Cell, Device, ErrorKind, Expr, Graph, Init, Method, Model, Result, Rnn, Shape, Trainer};

/// A model and a graph on one device, with the same weights and inputs as on any other.
struct Bench {
    model: Model,
    g: Graph,
    random: Random,
}

impl Bench {
    fn new(device: Device) -> Self {
        Self { model: Model::on(device), g: Graph::on(device), random: Random(7) }
    }

    fn weight(&mut self, dims: &[usize]) -> Result<Expr> {
        let (shape, scale) = (Shape::new(dims)?, (*dims.get(1).unwrap_or(&1) as f32).sqrt().recip());
        let values: Vec<_> = self.random.values(shape.size()).iter().map(|value| value * scale).collect();
        self.g.parameter(&self.model.add_parameter("", shape, Init::Values(&values))?)
    }

    fn batch(&mut self, len: usize, count: usize) -> Result<Expr> {
        let columns = self.weight(&[len * count])?;
        self.g.reshape(columns, Shape::batched(&[len], count)?)
    }

    /// The values of `result`, and the gradients of a random mix of them.
    fn readings(mut self, result: Expr) -> Result<Vec<Vec<f32>>> {
        let found = values(&mut self.g, result);
        self.g.backward_from(result, &self.random.values(found.len()))?;
        self.model.parameters()?.iter().map(|parameter| parameter.gradient()).chain([Ok(found)]).collect()
    }
}

#[track_caller]
fn assert_agree(what: &str, [found, expected]: [Vec<Vec<f32>>; 2]) {
    for (position, (found, expected)) in found.iter().zip(&expected).enumerate() {
        let scale = expected.iter().fold(1e-3f32, |scale, value| scale.max(value.abs()));
        assert_within(&format!("{what}, reading {position}"), found, expected, 5e-5, scale.into());
    }
}

#[track_caller]
fn check(what: &str, build: impl Fn(&mut Bench) -> Result<Expr>) {
    let readings = [Device::gpu(0), Device::cpu()].map(|device| {
        let mut bench = Bench::new(device.unwrap());
        let result = build(&mut bench).unwrap();
        bench.readings(result).unwrap()
    });
    assert_agree(what, readings);
}

#[test]
fn a_missing_or_misspelt_device_is_an_error() {
    let missing = Device::named("CPU,GPU:200").unwrap_err();
    assert!(missing.kind() == ErrorKind::Device && missing.to_string().starts_with("GPU:200: "), "{missing}");
    for name in ["", "gpu", "GPU:", "GPU:-1", "GPU:0,TPU"] {
        assert!(Device::named(name).unwrap_err().to_string().contains("CPU or GPU:N"), "{name}");
    }
    assert_eq!([Device::named("CPU").unwrap().name(), Device::names().remove(0)], ["CPU", "CPU"]);
}

#[test]
#[ignore = "it needs a GPU"]
fn ragged_recurrences() {
    for (cell, width, lengths) in [
        (Cell::VanillaLstm, 50, (0..70).map(|i| 1 + i * 7 % 13).collect()),
        (Cell::VanillaLstm, 301, vec![4, 2, 3]),
        (Cell::VanillaLstm, 8, vec![90, 100]),
        (Cell::Gru, 37, vec![5, 9, 2, 9]),
    ] {
        check(&format!("{cell:?} of {width}"), |bench| {
            let mut outputs = Vec::new();
            for _direction in 0..2 {
                let (rnn, g) = (Rnn::new(cell, 2, 19, width), &mut bench.g);
                let layers = rnn.add_parameters(&bench.model)?;
                for parameter in bench.model.parameters()? {
                    let noise = bench.random.values(parameter.shape().size());
                    parameter.write_values(0, &noise.iter().map(|value| value * 0.1).collect::<Vec<_>>())?;
                }
                let mut weights = vec![Expr::default(); rnn.weight_count()];
                layers.load(g, true, &mut weights)?;
                for &length in &lengths {
                    let mut state = Vec::new();
                    for _ in 0..length {
                        let x = g.input(shape("19"), &bench.random.values(19))?;
                        let last = std::mem::replace(&mut state, vec![Expr::default(); rnn.state_count()]);
                        outputs.push(rnn.step(g, &weights, &[], &last, x, &mut state)?);
                    }
                }
            }
            bench.g.concatenate(&outputs, 0)
        });
    }
}

#[test]
#[ignore = "it needs a GPU"]
fn products_large_enough_for_cublas() {
    check("a matrix times a batch", |bench| {
        let [w, b, x] = [bench.weight(&[701, 403])?, bench.weight(&[701])?, bench.batch(403, 500)?];
        bench.g.affine_transform(&[b, w, x])
    });
    check("columns that lie apart, and are used twice", |bench| {
        let ([w, v], mut results) = ([bench.weight(&[1030, 517])?, bench.weight(&[1030, 517])?], Vec::new());
        let xs: Vec<_> = (0..150).map(|_| bench.weight(&[517])).collect::<Result<_>>()?;
        let b = bench.weight(&[1030])?;
        for position in 0..300 {
            let sum = bench.g.affine_transform(&[b, w, xs[position * 7 % 150], v, xs[position / 2]])?;
            results.push(bench.g.tanh(sum)?);
        }
        bench.g.concatenate(&results, 0)
    });
}

#[test]
#[ignore = "it needs a GPU"]
fn long_columns_and_many_columns() {
    type Operation = fn(&mut Graph, Expr) -> Result<Expr>;
    let operations: [(&str, Operation); 10] = [
        ("softmax", |g, x| g.softmax(x, 0)),
        ("log_softmax", |g, x| g.log_softmax(x)),
        ("loss", |g, x| {
            let rows: Vec<_> = (0..g.shape(x)?.batch() as u32).map(|column| column % 3).collect();
            g.pickneglogsoftmax(x, Fixed(&rows))
        }),
        ("logsumexp", |g, x| g.logsumexp_dim(x, 0)),
        ("sparsemax", |g, x| g.sparsemax(x)),
        ("squared_norm", |g, x| g.squared_norm(x)),
        ("broadcast", |g, x| g.squared_norm(x).and_then(|norm| g.cmult(x, norm))),
        ("cumsum", |g, x| g.cumsum(x, 0)),
        ("max", |g, x| g.max_dim(x, 0)),
        ("kmax", |g, x| g.kmax_pooling(x, 3, 0)),
    ];
    for (name, operation) in operations {
        for (len, count) in [(20_011, 2), (700, 5), (300, 150), (3, 5000)] {
            check(&format!("{name} of {len} x {count}"), |bench| {
                let x = bench.batch(len, count)?;
                operation(&mut bench.g, x)
            });
        }
    }
}

#[test]
#[ignore = "it needs a GPU"]
fn training_keeps_step_with_the_cpu() {
    let train = |device: Result<Device>| -> Result<_> {
        let Bench { model, mut g, mut random } = Bench::new(device?);
        model.set_weight_decay(Some(0.01))?;
        let table = model.add_lookup_table("", 300, shape("70"), Init::Values(&random.values(300 * 70)))?;
        let matrix = model.add_parameter("", shape("900,70"), Init::Values(&random.values(900 * 70)))?;
        let mut trainer = Trainer::new(&model, Method::Momentum);
        let mut norms = Vec::new();
        for _ in 0..5 {
            g.clear();
            let rows: Vec<_> = (0..40).map(|_| random.below(300) as u32).collect();
            let (w, x) = (g.parameter(&matrix)?, g.lookup(&table, Fixed(&rows))?);
            let loss = g.matmul(w, x).and_then(|scores| g.pickneglogsoftmax(scores, Fixed(&rows)))?;
            g.backward(loss)?;
            norms.push(trainer.update()? as f32);
        }
        Ok(vec![table.values()?, matrix.values()?, norms])
    };
    assert_agree("training", [Device::gpu(0), Device::cpu()].map(|device| train(device).unwrap()));
}

#[test]
fn large_inputs_can_be_set_and_reverted() -> Result<()> {
    let (g, dims) = (&mut Graph::new()?, shape("300X100"));
    let kept = g.input(dims, &[1.0; 30_000])?;
    g.checkpoint()?;
    g.input(dims, &[5.0; 30_000])?;
    g.revert()?;
    let other = g.input(dims, &[2.0; 30_000])?;
    let sum = g.add(kept, other)?;
    assert_eq!(values(g, sum), [3.0; 30_000]);
    g.set_input(kept, &[4.0; 30_000])?;
    assert_eq!(values(g, kept), [1.0; 30_000]);
    g.forward(sum)?;
    assert_eq!(values(g, sum), [6.0; 30_000]);
    Ok(())
}

#[test]
#[ignore = "it needs a GPU"]
fn a_parameter_on_another_device_is_refused() -> Result<()> {
    let [mut gpu, cpu] = [Device::gpu(0)?, Device::cpu()?].map(Bench::new);
    let table = cpu.model.add_lookup_table("words", 3, shape("2"), Init::default())?;
    for refused in [gpu.g.parameter(&table), gpu.g.lookup(&table, Fixed(&[1]))] {
        assert!(refused.unwrap_err().to_string().contains("/words is on CPU but the graph is on GPU:0"));
    }
    let x = gpu.g.scalar_input(2.0)?;
    assert_eq!(gpu.g.scalar(x)?, 2.0);
    Ok(())
}

#[test]
#[ignore = "it needs a GPU"]
fn after_running_out_of_memory_a_smaller_graph_works() -> Result<()> {
    let g = &mut Graph::on(Device::gpu(0)?);
    let parts = (0..400).map(|_| g.ones(shape("1024,1024,1024"))).collect::<Result<Vec<_>>>()?;
    let error = g.forward(parts[399]).unwrap_err();
    assert!(error.kind() == ErrorKind::OutOfMemory && error.to_string().contains("GPU"), "{error}");
    g.clear();
    let sum = g.ones(shape("1024,1024")).and_then(|ones| g.sum_elems(ones))?;
    assert_eq!(g.scalar(sum)?, 1024.0 * 1024.0);
    Ok(())
}
