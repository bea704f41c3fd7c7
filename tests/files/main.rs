//! Model files, dictionaries and pretrained embeddings.

#[path = "../common/mod.rs"]
mod common;

mod binary;
mod collections;
mod replacing;
mod text;
mod words;

use common::shape;
use dynet_rs::{ErrorKind, Format, Init, Model, Result};

const FORMATS: [Format; 2] = [Format::Text, Format::Safetensors];

/// A model of parameters with these names and values.
fn vectors(parameters: &[(&str, &[f32])]) -> Model {
    let model = Model::new().unwrap();
    for (name, values) in parameters {
        model.add_parameter(name, shape(&values.len().to_string()), Init::Values(values)).unwrap();
    }
    model
}

/// The model of the files in data/, holding nines.
fn blank_sample() -> Model {
    let (model, nines) = (Model::new().unwrap(), Init::Constant(9.0));
    model.add_lookup_table("words", 3, shape("2"), nines).unwrap();
    model.add_parameter("w", shape("2,3"), nines).unwrap();
    let inner = model.add_subcollection("inner").unwrap();
    inner.add_parameter("", shape("2"), nines).unwrap();
    inner.add_parameter("cube", shape("2,3,2"), nines).unwrap();
    inner.add_lookup_table("maps", 2, shape("2,3"), nines).unwrap();
    model
}

/// The same with the values in those files: 0.5, 1.5 and so on in storage order, and two gradients.
fn sample() -> Model {
    let (model, mut next) = (blank_sample(), (0..).map(|count| count as f32 + 0.5));
    let parameters = model.parameters().unwrap();
    for parameter in &parameters {
        parameter.write_values(0, &next.by_ref().take(parameter.shape().size()).collect::<Vec<_>>()).unwrap();
    }
    parameters[0].write_gradient(2, &[-1.0, -2.0]).unwrap();
    parameters[1].write_gradient(0, &[0.1, 0.2, 0.3, 0.4, 0.5, 0.6]).unwrap();
    model
}

fn values(model: &Model) -> Vec<Vec<f32>> {
    model.parameters().unwrap().iter().map(|parameter| parameter.values().unwrap()).collect()
}

fn gradients(model: &Model) -> Vec<Vec<f32>> {
    model.parameters().unwrap().iter().map(|parameter| parameter.gradient().unwrap()).collect()
}

#[track_caller]
fn assert_same(found: &Model, expected: &Model) {
    assert_eq!((values(found), gradients(found)), (values(expected), gradients(expected)));
}

#[track_caller]
fn assert_refused<T>(result: Result<T>, kind: ErrorKind, part_of_message: &str) {
    let error = result.err().unwrap_or_else(|| panic!("accepted, instead of: {part_of_message}"));
    assert!(error.kind() == kind && error.to_string().contains(part_of_message), "{:?}: {error}", error.kind());
}
