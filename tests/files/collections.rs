//! Keys, matching, and what a load does to a model, in both formats.

use dynet_rs::{ErrorKind, Graph, Init, Loader, Model, Saver};

use super::common::{self, shape};
use super::{FORMATS, assert_refused, assert_same, blank_sample, gradients, sample, values, vectors};

#[test]
fn keys_name_collections_and_single_parameters() {
    for format in FORMATS {
        let (small, mut saver) = (vectors(&[("a", &[1.0])]), Saver::in_memory(format));
        saver.save_model(&sample(), "/first").unwrap();
        saver.save_model(&small, "/first-not/").unwrap();
        saver.save_parameter(&small.parameter_at(0).unwrap(), "single").unwrap();
        let mut loader = Loader::from_bytes(saver.into_bytes().unwrap()).unwrap();
        let names: Vec<_> = loader.entries().unwrap().iter().map(|entry| entry.name()).collect();
        let first = ["/first/w", "/first/inner/_0", "/first/inner/cube", "/first/words", "/first/inner/maps"];
        assert_eq!(names, [&first[..], &["/first-not/a", "single"]].concat());

        let (model, other) = (blank_sample(), vectors(&[("b", &[0.0])]));
        loader.populate_model(&model, "/first").unwrap();
        assert_same(&model, &sample());
        loader.populate_parameter(&other.parameter_at(0).unwrap(), "single").unwrap();
        assert_same(&other, &small);

        let table = loader.load_lookup_table(&other, "/first/inner/maps").unwrap();
        assert_eq!((table.name(), table.rows(), table.row_shape()), ("/first/inner/maps", Some(2), Some(shape("2,3"))));
        assert_eq!(table.values().unwrap(), values(&model)[4]);

        assert_refused(loader.populate_model(&model, "/second"), ErrorKind::File, "no entry is under the key /second");
        assert_refused(loader.load_parameter(&other, "/first/words"), ErrorKind::File, "is not a parameter");
        assert_refused(loader.load_parameter(&other, "/first"), ErrorKind::File, "could not find the key /first");
        assert_refused(loader.load_parameter(&other, ""), ErrorKind::InvalidArgument, "needs a key");
        // The table took the number 0, as it does in DyNet, and the failures took none.
        assert_eq!(other.add_parameter("", shape("1"), Init::default()).unwrap().name(), "/_1");
    }
}

#[test]
fn names_decide_under_a_key_too_and_order_where_they_differ() {
    for format in FORMATS {
        let mut saver = Saver::in_memory(format);
        saver.save_model(&vectors(&[("b", &[1.0]), ("a", &[2.0])]), "/model").unwrap();
        let saved = saver.into_bytes().unwrap();
        for (names, expected) in [(["a", "b"], [[2.0], [1.0]]), (["a", "c"], [[1.0], [2.0]])] {
            let model = vectors(&names.map(|name| (name, &[0.0][..])));
            model.populate_from_bytes(&saved).unwrap();
            assert_eq!(values(&model), expected);
        }
    }
}

#[test]
fn numbered_names_that_changed_kind_go_by_order() {
    let (saved, model) = (Model::new().unwrap(), Model::new().unwrap());
    saved.add_parameter("", shape("1,1"), Init::Constant(1.0)).unwrap();
    saved.add_lookup_table("", 1, shape("1"), Init::Constant(2.0)).unwrap();
    model.add_lookup_table("", 1, shape("1"), Init::default()).unwrap();
    model.add_parameter("", shape("1,1"), Init::default()).unwrap();
    for format in FORMATS {
        model.populate_from_bytes(&saved.to_bytes(format).unwrap()).unwrap();
        assert_eq!(values(&model), [[2.0], [1.0]]);
    }
}

#[test]
fn a_load_clears_old_gradients_and_leaves_a_graph_its_values() {
    for format in FORMATS {
        let (model, mut graph) = (vectors(&[("a", &[3.0])]), Graph::new().unwrap());
        let a = graph.parameter(&model.parameter_at(0).unwrap()).unwrap();
        common::backward_from_sum(&mut graph, a);
        model.populate_from_bytes(&vectors(&[("a", &[7.0])]).to_bytes(format).unwrap()).unwrap();
        assert_eq!((values(&model), gradients(&model)), (vec![vec![7.0]], vec![vec![0.0]]));
        assert_eq!(common::values(&mut graph, a), [3.0]);
    }
}

#[test]
fn a_save_never_sees_half_a_load() {
    let models = [1.0, 2.0].map(|value| vectors(&[("a", &[value; 64]), ("b", &[value; 64])]));
    let files = models.each_ref().map(|model| model.to_bytes(FORMATS[1]).unwrap());
    std::thread::scope(|scope| {
        scope.spawn(|| (0..300).for_each(|turn| models[0].populate_from_bytes(&files[turn % 2]).unwrap()));
        (0..300).for_each(|_| assert!(files.contains(&models[0].to_bytes(FORMATS[1]).unwrap())));
    });
}
