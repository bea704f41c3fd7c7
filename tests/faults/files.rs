//! Saving and loading. `io-write-failure` needs a process of its own, and is in tests/cpp/files.cc.

use dynet_rs::{ErrorKind, Format, Graph, Indices, Init, Loader, Model};

use crate::common::{backward_from_sum, shape};

const FORMATS: [Format; 2] = [Format::Text, Format::Safetensors];

fn model(parameters: &[(&str, &[f32])]) -> Model {
    let model = Model::new().unwrap();
    for (name, values) in parameters {
        model.add_parameter(name, shape(&values.len().to_string()), Init::Values(values)).unwrap();
    }
    model
}

fn a_and_b(a: &[f32], b: &[f32]) -> Model {
    model(&[("a", a), ("b", b)])
}

fn text(a: &[f32], b: &[f32]) -> String {
    String::from_utf8(a_and_b(a, b).to_bytes(Format::Text).unwrap()).unwrap()
}

fn all_values(model: &Model) -> Vec<f32> {
    model.parameters().unwrap().iter().flat_map(|parameter| parameter.values().unwrap()).collect()
}

fn only_b(text: &str) -> Vec<f32> {
    Loader::from_bytes(text.as_bytes()).unwrap().load_parameter(&Model::new().unwrap(), "/b").unwrap().values().unwrap()
}

#[track_caller]
fn assert_refused_whole(file: &[u8], b: &[f32]) {
    let target = a_and_b(&[9.0; 3], b);
    assert_eq!(target.populate_from_bytes(file).unwrap_err().kind(), ErrorKind::File);
    assert_eq!(all_values(&target), [&[9.0; 3], b].concat());
}

#[test]
fn io_inf_value() {
    for format in FORMATS {
        let (saved, target) = (a_and_b(&[1.0, f32::NEG_INFINITY, 3.0], &[4.0, 5.0]), a_and_b(&[0.0; 3], &[0.0; 2]));
        target.populate_from_bytes(&saved.to_bytes(format).unwrap()).unwrap();
        assert_eq!(all_values(&target), [1.0, f32::NEG_INFINITY, 3.0, 4.0, 5.0]);
    }
}

#[test]
fn io_nan_skip() {
    assert_eq!(only_b(&text(&[1.0, f32::NAN, 3.0], &[4.0, 5.0])), [4.0, 5.0]);
}

#[test]
fn io_crlf_key() {
    assert_eq!(only_b(&text(&[1.0, 2.0, 3.0], &[4.0, 5.0]).replace('\n', "\r\n")), [4.0, 5.0]);
}

#[test]
fn io_hand_edited() {
    let text = text(&[1.0, 2.0, 3.0], &[4.0, 5.0]);
    assert_eq!(only_b(&text.replace(text.lines().nth(1).unwrap(), "1 2 3")), [4.0, 5.0]);
}

#[test]
fn io_truncated() {
    for format in FORMATS {
        let file = a_and_b(&[1.0, 2.0, 3.0], &[4.0, 5.0]).to_bytes(format).unwrap();
        assert_refused_whole(&file[..file.len() - 17], &[9.0; 2]);
    }
}

#[test]
fn io_decimal_comma() {
    assert_refused_whole(text(&[1.5, 2.5, 3.5], &[4.5, 5.5]).replace('.', ",").as_bytes(), &[9.0; 2]);
}

#[test]
fn io_space_in_name() {
    for format in FORMATS {
        let target = model(&[("my w", &[0.0; 2])]);
        target.populate_from_bytes(&model(&[("my w", &[1.0, 2.0])]).to_bytes(format).unwrap()).unwrap();
        assert_eq!(all_values(&target), [1.0, 2.0]);
    }
}

#[test]
fn io_batched_lookup_grad() {
    let (saved, mut graph) = (Model::new().unwrap(), Graph::new().unwrap());
    let table = saved.add_lookup_table("t", 2, shape("1"), Init::default()).unwrap();
    let rows = graph.lookup(&table, Indices::Fixed(&[0, 1])).unwrap();
    backward_from_sum(&mut graph, rows);
    for format in FORMATS {
        let mut loader = Loader::from_bytes(saved.to_bytes(format).unwrap()).unwrap();
        assert_eq!(loader.load_lookup_table(&Model::new().unwrap(), "/t").unwrap().gradient().unwrap(), [1.0, 1.0]);
    }
}

#[test]
fn io_order_not_name() {
    for format in FORMATS {
        let target = model(&[("b", &[0.0]), ("a", &[0.0])]);
        target.populate_from_bytes(&a_and_b(&[1.0], &[2.0]).to_bytes(format).unwrap()).unwrap();
        assert_eq!(all_values(&target), [2.0, 1.0]);
    }
}

#[test]
fn io_half_loaded() {
    for format in FORMATS {
        assert_refused_whole(&a_and_b(&[1.0, 2.0, 3.0], &[4.0, 5.0]).to_bytes(format).unwrap(), &[9.0]);
    }
}
