//! Dictionaries and pretrained embeddings.

use dynet_rs::{Dict, Embeddings, ErrorKind, Init, Model};

use super::assert_refused;
use super::common::shape;

fn read(text: &str) -> (Vec<String>, usize, Vec<f32>) {
    let mut dict = Dict::new();
    let found = Embeddings::from_bytes(text.as_bytes(), &mut dict).unwrap();
    let words = found.ids().iter().map(|&id| String::from_utf8(dict.word(id).unwrap().to_vec()).unwrap());
    (words.collect(), found.width(), found.values().to_vec())
}

#[test]
fn a_frozen_dictionary_refuses_new_words_until_it_has_an_unknown_one() {
    let mut dict = Dict::new();
    assert_eq!(dict.convert_sentence(b" \xff\0 a\t\xff\0\r\n").unwrap(), [0, 1, 0]);
    assert_refused(dict.set_unknown("?"), ErrorKind::InvalidState, "after the dictionary is frozen");
    dict.freeze();
    assert_refused(dict.convert("b"), ErrorKind::InvalidState, "\"b\" is not in the frozen dictionary");
    assert_eq!((dict.set_unknown("?").unwrap(), dict.convert("b").unwrap(), dict.find("b")), (2, 2, None));
    assert_refused(dict.set_unknown("!"), ErrorKind::InvalidState, "set once");
    assert_eq!(dict.words().collect::<Vec<_>>(), [&b"\xff\0"[..], b"a", b"?"]);
    assert_refused(dict.word(3), ErrorKind::InvalidArgument, "has no id 3");
}

#[test]
fn both_forms_give_the_same_vectors() {
    let expected = (vec!["#".to_owned(), "7".to_owned()], 2, vec![1.0, 2.0, 0.5, -4.0]);
    for text in ["# 1 2\n7 0.5 -4\n", "\u{feff}2 2\r\n# 1 2 \r\n\r\n7\t.5\t-4e0", "# 9 9\n7 0.5 -4\n# 1 2\n"] {
        assert_eq!(read(text), expected);
    }
    assert_eq!(read("5 3\nb 4\n"), (vec!["5".to_owned(), "b".to_owned()], 1, vec![3.0, 4.0]));
    assert_eq!(read("a 1\n. . . 2\n\u{feff} 3\n").0, ["a", ". . .", "\u{feff}"]);
}

#[test]
fn a_bad_line_is_named_and_adds_no_words() {
    let cases = [
        ("a 1 2\nb 3\n", "line 2: \"b\": expected 2 numbers, found 1"),
        ("a 1 2\nb 3 4 5\n", "line 2: \"b\": expected 2 numbers, found 3"),
        ("a 1 2\nb 3 x\n", "line 2: \"b\": \"x\" is not a number"),
        ("a 0,5 1,5\n", "write decimals with a point"),
        ("3 2\na 1 2\nb 3 4\n", "promises 3 vectors, but 2 follow"),
        ("1 99999999999\na 1 2\n", "expected 99999999999 numbers, found 2"),
        ("a\n", "line 1: expected a word and its numbers"),
        ("\n", "there are no vectors"),
    ];
    let mut dict = Dict::new();
    for (text, message) in cases {
        assert_refused(Embeddings::from_bytes(text.as_bytes(), &mut dict), ErrorKind::File, message);
        assert_eq!((dict.len(), dict.find("a")), (0, None));
    }
}

#[test]
fn a_table_takes_the_vectors_of_known_words_and_saves_them_exactly() {
    let (model, mut dict) = (Model::new().unwrap(), Dict::new());
    dict.convert_sentence("a b c").unwrap();
    dict.freeze();
    let found = Embeddings::from_bytes(b"c 0.1 1e-30\nz 5 6\nz z 7 8\na 3 4\n", &mut dict).unwrap();
    let table = |rows, row| model.add_lookup_table("", rows, shape(row), Init::Constant(9.0)).unwrap();
    assert_refused(found.copy_to(&table(2, "2")), ErrorKind::InvalidArgument, "the words take 3 rows");
    assert_refused(found.copy_to(&table(3, "3")), ErrorKind::InvalidArgument, "vectors of 2 are not rows");
    let table = table(3, "2");
    found.copy_to(&table).unwrap();
    assert_eq!(table.values().unwrap(), [3.0, 4.0, 9.0, 9.0, 0.1, 1e-30]);

    let file = tempfile::NamedTempFile::new().unwrap();
    Embeddings::save(&file, &dict, &table).unwrap();
    let mut spaced = Dict::new();
    spaced.convert(" ").unwrap();
    assert_refused(Embeddings::save(&file, &spaced, &table), ErrorKind::InvalidArgument, "the word \" \"");
    assert_eq!(Embeddings::read(&file, &mut Dict::new()).unwrap().values(), table.values().unwrap());
}
