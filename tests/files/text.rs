//! DyNet's text format.

use dynet_rs::{ErrorKind, Format, Loader, Model};

use super::{assert_refused, assert_same, blank_sample, gradients, sample, values, vectors};

/// Never rewrite this file: every release must load it.
const SAVED: &str = include_str!("data/sample.model");

#[test]
fn the_sample_is_written_and_read_to_the_same_bytes() {
    assert_eq!(String::from_utf8(sample().to_bytes(Format::Text).unwrap()).unwrap(), SAVED);
    let model = blank_sample();
    model.populate_from_bytes(SAVED.as_bytes()).unwrap();
    assert_same(&model, &sample());
    assert_eq!(model.to_bytes(Format::Text).unwrap(), SAVED.as_bytes());
}

#[test]
fn line_ends_spaces_and_spellings_do_not_matter() {
    let variants = [
        SAVED.replace('\n', "\r\n"),
        SAVED.replace('\n', "\r"),
        format!("\u{feff}\n{}", SAVED.replace('\n', "\n \n\n")),
        SAVED.replace(" \n", "\n").trim_end().to_owned(),
        SAVED.replace(' ', " \t"),
        SAVED.replace("0000e", "e").replace("e+0", "E+00").replace(" +", " "),
    ];
    for variant in variants {
        let model = blank_sample();
        model.populate_from_bytes(variant.as_bytes()).unwrap();
        assert_same(&model, &sample());
    }
}

#[test]
fn files_of_version_2_0_always_have_gradients() {
    let model = vectors(&[("a", &[9.0; 2]), ("b", &[9.0])]);
    model.populate_from_bytes(b"#Parameter# /a {2} 16\n0.25 -1e-3 \n0 0 \n#Parameter# /b {1} 6\n7 \n2 \n").unwrap();
    assert_eq!(values(&model), [vec![0.25, -0.001], vec![7.0]]);
    assert_eq!(gradients(&model), [vec![0.0, 0.0], vec![2.0]]);
    let mut cut = Loader::from_bytes(&b"#Parameter# /b {1} 10\n7 \n0.12"[..]).unwrap();
    assert_refused(cut.load_parameter(&model, "/b"), ErrorKind::File, "line 3: /b: the last number is cut short");
}

#[test]
fn a_byte_count_that_leads_past_an_entry_hides_nothing() {
    // Each NaN is 11 bytes short, so the count of a leads exactly to the header of c.
    let hidden = "bbbbbbb";
    let saved = vectors(&[("a", &[f32::NAN; 5]), (hidden, &[4.0]), ("c", &[5.0])]).to_bytes(Format::Text).unwrap();
    let header = b"#Parameter# /a {5} 81 ZERO_GRAD\n";
    assert!(saved.starts_with(header) && saved[header.len() + 81..].starts_with(b"#Parameter# /c"));
    let loader = || Loader::from_bytes(&saved).unwrap();
    assert_eq!(loader().load_parameter(&Model::new().unwrap(), "/bbbbbbb").unwrap().values().unwrap(), [4.0]);
    assert_eq!(loader().entries().unwrap().len(), 3);
    let without = vectors(&[("a", &[0.0; 5]), ("c", &[0.0])]);
    assert_refused(loader().populate_model(&without, ""), ErrorKind::File, "the number of parameters is 3");
}

#[test]
fn a_bad_entry_is_refused_by_name_and_line() {
    let cases = [
        ("#Parameter# /b {2} 33 ZERO_GRAD\n4\n", "line 4: /b: the shape {2} takes 2 numbers"),
        ("#Parameter# /b {2} 33 ZERO_GRAD\n4.000\n", "line 5: /b: expected 2 numbers, found 1"),
        ("#Parameter# /b {2} 33 ZERO_GRAD\n4 5 6\n", "line 5: /b: expected 2 numbers, found 3"),
        ("#Parameter# /b {2} 33 ZERO_GRAD\n4 five\n", "line 5: /b: \"five\" is not a number"),
        ("#Parameter# /b {2} 33 ZERO_GRAD\n4 1e39\n", "line 5: /b: \"1e39\" is too large"),
        ("#Parameter# /b {2} 33 ZERO_GRAD\n4 5\n6 7\n", "line 6: /b: this line is one too many"),
        ("#Parameter# /b {2} 66 FULL_GRAD\n4 5\n", "the gradient of /b: a line of 2 numbers is missing"),
        ("#Parameter# /b {1,2} 33 ZERO_GRAD\n4 5\n", "/b on line 4 has the shape {1,2}, but the model's /b has {2}"),
        ("#Parameter# /b {2X2} 33 ZERO_GRAD\n4 5\n", "line 4: /b: \"2X2\" is not a list of sizes"),
        ("#Parameter# /b {2} 33 SOME_GRAD\n4 5\n", "line 4: the header"),
        ("#LookupParameter# /b {2} 33 ZERO_GRAD\n4 5\n", "nothing is left for /b"),
        ("#Parameter# /b {2} 1 ZERO_GRAD\n4 5\n#Parameter# /c {1} 1\n", "there is no place for /c on line 6"),
        ("#Trainer# 1 0\n", "line 4: this is a trainer's state"),
    ];
    let model = vectors(&[("a", &[9.0]), ("b", &[9.0; 2])]);
    for (entry, message) in cases {
        let text = format!("\n#Parameter# /a {{1}} 17 ZERO_GRAD\n+1.00000000e+00 \n{entry}");
        assert_refused(model.populate_from_bytes(text.as_bytes()), ErrorKind::File, message);
        assert_eq!(values(&model), [vec![9.0], vec![9.0; 2]]);
    }
}

#[test]
fn other_kinds_of_file_are_named() {
    let model = blank_sample();
    assert_refused(model.populate_from_bytes(b"22 serialization::archive 14 0"), ErrorKind::File, "DyNet 1.x");
    assert_refused(model.populate_from_bytes(b"\xff\xfe#\0P\0"), ErrorKind::File, "UTF-16");
    assert_refused(model.populate_from_bytes(b"version 1"), ErrorKind::File, "line 1: expected a #Parameter#");
}

#[test]
fn an_absurd_size_is_refused_without_allocating() {
    let model = Model::new().unwrap();
    for sizes in ["1000000,1000000", "4294967295,4294967295", "99999999999999999999", "0", "-1", "1,1,1,1,1,1,1,1"] {
        let text = format!("#Parameter# /a {{{sizes}}} 16000000000001 ZERO_GRAD\n1 \n");
        let loaded = Loader::from_bytes(text.as_bytes()).and_then(|mut loader| loader.load_parameter(&model, "/a"));
        assert_refused(loaded, ErrorKind::File, "line 1: /a: ");
    }
    assert_eq!(model.parameter_count(), 0);
}

#[test]
fn no_cut_gives_wrong_values() {
    let model = blank_sample();
    for len in 0..SAVED.trim_end().len() {
        assert_refused(model.populate_from_bytes(&SAVED.as_bytes()[..len]), ErrorKind::File, "");
    }
    assert_same(&model, &blank_sample());
}
