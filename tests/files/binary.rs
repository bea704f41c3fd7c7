//! The safetensors format.

use dynet_rs::{ErrorKind, Format, Init, Loader, Model, Saver};
use safetensors::SafeTensors;
use safetensors::tensor::{Dtype, TensorView};

use super::common::shape;
use super::{assert_refused, assert_same, blank_sample, sample, values, vectors};

/// Never rewrite this file: every release must load it.
const VERSION_1: &[u8] = include_bytes!("data/version-1.safetensors");

fn tensor(file: &[u8], name: &str) -> (Vec<usize>, Vec<f32>) {
    let view = SafeTensors::deserialize(file).unwrap().tensor(name).unwrap();
    (view.shape().to_vec(), view.data().as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes)).collect())
}

#[test]
fn version_1_loads_and_is_what_is_written() {
    let model = blank_sample();
    model.populate_from_bytes(VERSION_1).unwrap();
    assert_same(&model, &sample());
    assert_eq!(sample().to_bytes(Format::Safetensors).unwrap(), VERSION_1);
}

#[test]
fn other_tools_see_rows_first() {
    assert_eq!(tensor(VERSION_1, "/words"), (vec![3, 2], vec![0.5, 1.5, 2.5, 3.5, 4.5, 5.5]));
    assert_eq!(tensor(VERSION_1, "/w"), (vec![2, 3], vec![6.5, 8.5, 10.5, 7.5, 9.5, 11.5]));
    assert_eq!(tensor(VERSION_1, "/w#gradient"), (vec![2, 3], vec![0.1, 0.3, 0.5, 0.2, 0.4, 0.6]));
    let cube = [0, 6, 2, 8, 4, 10, 1, 7, 3, 9, 5, 11].map(|position| 14.5 + position as f32);
    assert_eq!(tensor(VERSION_1, "/inner/cube"), (vec![2, 3, 2], cube.to_vec()));
    let maps = [0, 2, 4, 1, 3, 5, 6, 8, 10, 7, 9, 11].map(|position| 26.5 + position as f32);
    assert_eq!(tensor(VERSION_1, "/inner/maps"), (vec![2, 2, 3], maps.to_vec()));
}

#[test]
fn a_matrix_of_many_tiles_is_transposed() {
    let (model, counts) = (Model::new().unwrap(), (0..301 * 259).map(|count| count as f32).collect::<Vec<_>>());
    let matrix = model.add_parameter("m", shape("301,259"), Init::Values(&counts)).unwrap();
    let saved = model.to_bytes(Format::Safetensors).unwrap();
    assert!(tensor(&saved, "/m").1.iter().enumerate().all(|(at, &value)| value == (at % 259 * 301 + at / 259) as f32));
    matrix.write_values(0, &vec![0.0; counts.len()]).unwrap();
    model.populate_from_bytes(&saved).unwrap();
    assert_eq!(matrix.values().unwrap(), counts);
}

#[test]
fn tensors_from_other_tools_load_by_name() {
    let doubles = [1.0f64, 2.0, 3.0, 4.0, 5.0, 6.0].map(f64::to_le_bytes);
    let view = |dtype| TensorView::new(dtype, vec![2, 3], doubles.as_flattened()).unwrap();
    let file = safetensors::serialize([("table", view(Dtype::F64)), ("matrix", view(Dtype::F64))], None).unwrap();
    let model = Model::new().unwrap();
    model.add_lookup_table("table", 2, shape("3"), Init::default()).unwrap();
    model.add_parameter("matrix", shape("2,3"), Init::default()).unwrap();
    model.populate_from_bytes(&file).unwrap();
    assert_eq!(values(&model), [[1.0, 2.0, 3.0, 4.0, 5.0, 6.0], [1.0, 4.0, 2.0, 5.0, 3.0, 6.0]]);

    let renamed = vectors(&[("table", &[0.0]), ("weight", &[0.0])]);
    assert_refused(renamed.populate_from_bytes(&file), ErrorKind::File, "none is named for /weight");
    let counts = safetensors::serialize([("counts", view(Dtype::I64))], None).unwrap();
    assert_refused(Loader::from_bytes(counts).unwrap().load_parameter(&model, "counts"), ErrorKind::File, "holds I64");
}

#[test]
fn damaged_and_later_files_are_refused() {
    let model = blank_sample();
    let edited = |from: &[u8], to: &[u8]| {
        let start = VERSION_1.windows(from.len()).position(|window| window == from).unwrap();
        model.populate_from_bytes(&[&VERSION_1[..start], to, &VERSION_1[start + from.len()..]].concat())
    };
    assert_refused(edited(br#"version\":1"#, br#"version\":2"#), ErrorKind::File, "format version 2");
    assert_refused(edited(&VERSION_1[..8], &[0xff; 8]), ErrorKind::File, "the header claims 18446744073709551615");
    assert_refused(edited(b"[2,3]", b"[9,9]"), ErrorKind::File, "the safetensors header is malformed");
    assert_refused(edited(br#""/w":"#, br#""/x":"#), ErrorKind::File, "/w is in the metadata but has no tensor");
    assert_refused(model.populate_from_bytes(&[VERSION_1, b"\0"].concat()), ErrorKind::File, "bytes of values");
    for len in 0..VERSION_1.len() {
        assert_refused(model.populate_from_bytes(&VERSION_1[..len]), ErrorKind::File, "");
    }
    assert_same(&model, &blank_sample());
}

#[test]
fn a_name_is_saved_only_once() {
    let (model, mut saver) = (sample(), Saver::in_memory(Format::Safetensors));
    saver.save_model(&model, "").unwrap();
    assert_refused(saver.save_model(&model, ""), ErrorKind::InvalidArgument, "the name /w is taken");
    saver.save_model(&model, "/again").unwrap();
    assert_eq!(Loader::from_bytes(saver.into_bytes().unwrap()).unwrap().entries().unwrap().len(), 10);
}
