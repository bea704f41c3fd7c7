//! Recurrent layers and softmax layers.

use dynet_rs::{
    Cell, Clusters, Dict, Dropout, ErrorKind, Expr, Factoring, Graph, Method, Model, Result, Rnn, SoftmaxLayer,
    Trainer, Tree, TreeLstm,
};

use crate::common::{Random, assert_within, backward_from_sum, input, parameter, shape, values};

/// One layer of one unit, with the weights that the expected values assume.
fn lstm(cell: Cell) -> (Graph, Rnn, [Expr; 3]) {
    let (mut g, model) = (Graph::new().unwrap(), Model::new().unwrap());
    let weights = [[0.1, 0.2, 0.3, 0.4], [0.5, 0.6, 0.7, 0.8], [0.0; 4]];
    let weights = weights.map(|values| g.parameter(&parameter(&model, "4", &values)).unwrap());
    (g, Rnn::new(cell, 1, 1, 1), weights)
}

/// The state after these inputs.
fn run(g: &mut Graph, rnn: Rnn, weights: &[Expr], xs: &[Expr]) -> Vec<Expr> {
    xs.iter().fold(Vec::new(), |last, &x| {
        let mut next = nulls(rnn.state_count());
        rnn.step(g, weights, &[], &last, x, &mut next).unwrap();
        next
    })
}

fn nulls(count: usize) -> Vec<Expr> {
    vec![Expr::default(); count]
}

/// Layers with parameters of their own.
fn loaded(g: &mut Graph, rnn: Rnn) -> Vec<Expr> {
    let (parameters, mut weights) =
        (rnn.add_parameter_list(&Model::new().unwrap()).unwrap().1, nulls(rnn.weight_count()));
    rnn.load(g, &parameters, true, &mut weights).unwrap();
    weights
}

#[track_caller]
fn expect(g: &mut Graph, expr: Expr, expected: &[f64]) {
    assert_within("result", &values(g, expr), expected, 1e-5, 1e-30);
}

#[test]
fn ab_compact_lstm_depth() -> Result<()> {
    let (mut g, rnn, weights) = lstm(Cell::CompactLstm);
    let plain = [1.0, 2.0, 3.0].map(|x| g.scalar_input(x).unwrap());
    let scaled = plain.map(|x| g.scale(x, 1.0).unwrap());
    let outputs = [plain, scaled].map(|xs| run(&mut g, rnn, &weights, &xs)[1]);
    let both = g.concatenate(&outputs, 0)?;
    expect(&mut g, both, &[0.5881315; 2]);
    Ok(())
}

#[test]
fn rnn_set_h_branch() -> Result<()> {
    let (mut g, rnn, weights) = lstm(Cell::VanillaLstm);
    let [one, five, zero] = [1.0, 5.0, 0.0].map(|x| g.scalar_input(x).unwrap());
    let (first, mut next) = (run(&mut g, rnn, &weights, &[one]), nulls(2));
    rnn.step(&mut g, &weights, &[], &first, five, &mut next)?;
    assert_eq!(rnn.set_outputs(&mut g, &first, &[zero], &mut next)?, zero);
    expect(&mut g, next[0], &[0.1994653]);
    assert_eq!(rnn.set_state(&mut g, &first, &[zero], &mut next)?, first[1]);
    Ok(())
}

#[test]
fn rnn_set_h_empty() {
    let g = &mut Graph::new().unwrap();
    for rnn in [Cell::VanillaLstm, Cell::Gru].map(|cell| Rnn::new(cell, 1, 1, 1)) {
        let next = &mut nulls(rnn.state_count());
        let error = rnn.set_outputs(g, &[], &[], next).unwrap_err();
        assert_eq!(error.to_string(), "rnn_set_outputs: it takes 1 outputs, not 0");
        assert_eq!(rnn.set_state(g, &[], &[], next).unwrap_err().kind(), ErrorKind::InvalidArgument);
    }
}

#[test]
fn rnn_masks_before_rate() -> Result<()> {
    let (mut g, rnn, weights) = lstm(Cell::VanillaLstm);
    let (x, masks) = (g.scalar_input(1.0)?, &mut nulls(2));
    rnn.draw_masks(&mut g, [0.0; 3], 64, masks)?;
    let mut dropout = Dropout { rates: [0.5; 3], masks, batch: Some(64) };
    let h = rnn.step_with_dropout(&mut g, &weights, &mut dropout, &[], x, &mut nulls(2))?;
    let kept: Vec<_> = values(&mut g, masks[0]).iter().map(|&mask| f64::from(mask) / 2.0 * 0.2257906).collect();
    assert!(kept.contains(&0.0) && kept.contains(&0.2257906));
    expect(&mut g, h, &kept);
    Ok(())
}

#[test]
fn rnn_dropout_one() -> Result<()> {
    let g = &mut Graph::new()?;
    for cell in [Cell::VanillaLstm, Cell::SparseLstm, Cell::CoupledLstm, Cell::Gru, Cell::Simple] {
        let rnn = Rnn::new(cell, 2, 1, 1);
        let (weights, x, next) = (loaded(g, rnn), g.scalar_input(1.0)?, &mut nulls(rnn.state_count()));
        let mut dropout = Dropout { rates: [1.0; 3], masks: &mut nulls(rnn.mask_count()), batch: None };
        let h = rnn.step_with_dropout(g, &weights, &mut dropout, &[], x, next)?;
        assert_eq!(values(g, h), [0.0], "{cell:?}");
    }
    Ok(())
}

#[test]
fn rnn_mask_batch_reuse() -> Result<()> {
    let (g, rnn) = (&mut Graph::new()?, Rnn::new(Cell::VanillaLstm, 1, 40, 1));
    let weights = loaded(g, rnn);
    let mut dropout = Dropout { rates: [0.5; 3], masks: &mut nulls(2), batch: None };
    let outputs = [2, 1, 5, 3].map(|batch| {
        let x = g.constant(shape(&format!("40X{batch}")), 1.0).unwrap();
        let h = rnn.step_with_dropout(g, &weights, &mut dropout, &[], x, &mut nulls(2)).unwrap();
        assert_eq!(g.shape(h).unwrap().batch(), batch);
        values(g, h)
    });
    // Each batch element keeps a mask of its own.
    outputs.iter().for_each(|output| assert_within("h", output, &outputs[2][..output.len()], 1e-5, 1.0));
    assert_ne!(outputs[2][0], outputs[2][4]);
    Ok(())
}

#[test]
fn rnn_compact_unbatched_start() -> Result<()> {
    let (mut g, rnn, weights) = lstm(Cell::CompactLstm);
    let (zero, x) = (g.scalar_input(0.0)?, input(&mut g, "1X2", &[1.0, 2.0]));
    let h = rnn.step(&mut g, &weights, &[], &[zero, zero], x, &mut nulls(2))?;
    expect(&mut g, h, &[0.1130856, 0.2257906]);
    Ok(())
}

#[test]
fn a_refused_step_keeps_the_graph_and_the_masks() -> Result<()> {
    let (mut g, rnn, weights) = lstm(Cell::VanillaLstm);
    let (x, masks) = (input(&mut g, "2", &[1.0, 2.0]), &mut nulls(2));
    let (count, mut dropout) = (g.node_count(), Dropout { rates: [0.5; 3], masks, batch: None });
    let error = rnn.step_with_dropout(&mut g, &weights, &mut dropout, &[], x, &mut nulls(2)).unwrap_err();
    assert_eq!(error.to_string(), "rnn_step({2}): a mask of shape {1} does not fit {2}");
    assert_eq!((g.node_count(), &*masks), (count, &nulls(2)));
    Ok(())
}

#[test]
fn pruning_masks_the_smallest_weights_and_training_leaves_the_masks() -> Result<()> {
    let (model, g, rnn) = (Model::new()?, &mut Graph::new()?, Rnn::new(Cell::SparseLstm, 1, 1, 1));
    model.set_weight_decay(Some(0.5))?;
    let (parameters, mut weights) = (rnn.add_parameter_list(&model)?.1, nulls(3));
    parameters[0].write_values(0, &[0.1, -0.8, 0.3, 0.4])?;
    parameters[1].write_values(0, &[-0.2, 0.6, 0.7, 0.4])?;
    rnn.set_sparsity(&parameters, 0.5)?;
    rnn.load(g, &parameters, true, &mut weights)?;
    expect(g, weights[0], &[0.0, -0.8, 0.0, 0.0]);
    backward_from_sum(g, weights[1]);
    assert_eq!(parameters[1].gradient()?, [0.0, 1.0, 1.0, 1.0]);
    Trainer::new(&model, Method::Sgd).update()?;
    assert_eq!(parameters[4].values()?, [0.0, 1.0, 1.0, 1.0]);
    assert!(rnn.set_sparsity(&parameters, 50.0).is_err());
    Ok(())
}

#[test]
fn a_tree_without_learning_gives_its_tables_no_gradient() -> Result<()> {
    let (g, lstm) = (&mut Graph::new()?, TreeLstm { tree: Tree::Nary(3), layers: 2, input_size: 2, hidden_size: 2 });
    let parameters = lstm.add_parameters(&Model::new()?)?.1;
    for learns in [false, true] {
        let (x, mut weights) = (g.parameter(&parameter(&Model::new()?, "2", &[1.0, 2.0]))?, nulls(lstm.weight_count()));
        lstm.load(g, &parameters, learns, 1, &mut weights)?;
        let h = lstm.step(g, &weights, &[x; 4], &[], x, &mut nulls(4))?;
        backward_from_sum(g, h);
        assert!(parameters.iter().all(|p| p.gradient().unwrap().iter().any(|&value| value != 0.0) == learns));
    }
    Ok(())
}

fn factored(text: &str, factoring: Factoring, dict: &mut Dict) -> Result<(Model, SoftmaxLayer)> {
    let clusters = Clusters::parse(text.as_bytes(), factoring)?;
    SoftmaxLayer::factored(&Model::new()?, 1, &clusters, &clusters.ids(dict)?, true)
}

#[test]
fn cfsm_distribution() -> Result<()> {
    let (g, (model, layer)) = (&mut Graph::new()?, factored("0 a\n0 b\n1 c", Factoring::Classes, &mut Dict::new())?);
    model.parameters()?.iter().try_for_each(|p| p.write_values(0, &vec![0.0; p.shape().size()]))?;
    let x = g.scalar_input(1.0)?;
    let chances = layer.log_distribution(g, true, x).and_then(|logs| g.exp(logs))?;
    expect(g, chances, &[0.25, 0.25, 0.5]);
    Ok(())
}

/// The share of each id among seeded draws.
fn shares(layer: &SoftmaxLayer, ids: usize, draws: u64) -> Vec<f32> {
    let (g, mut shares) = (&mut Graph::new().unwrap(), vec![0.0; ids]);
    let x = g.scalar_input(1.0).unwrap();
    (0..draws).for_each(|seed| shares[layer.sample(g, x, Some(seed)).unwrap() as usize] += 1.0 / draws as f32);
    shares
}

#[test]
fn softmax_sample_no_bias() -> Result<()> {
    let layer = SoftmaxLayer::from_parameters(parameter(&Model::new()?, "2,1", &[1.0, 1.0]), None);
    assert_within("shares", &shares(&layer, 2, 300), &[0.5, 0.5], 0.1, 1.0);
    Ok(())
}

#[test]
fn samples_follow_the_distribution() -> Result<()> {
    for factoring in [Factoring::Classes, Factoring::Hierarchy] {
        let mut dict = Dict::new();
        dict.convert_sentence("f absent b")?;
        let path = if factoring == Factoring::Classes { "" } else { "w " };
        let (model, layer) =
            factored(&format!("x\ta\n{path}y\tb\n{path}z\tc\nx\td\nx\te\n{path}z\tf"), factoring, &mut dict)?;
        let (g, mut random) = (&mut Graph::new()?, Random(1));
        model.parameters()?.iter().try_for_each(|p| p.write_values(0, &random.values(p.shape().size())))?;
        let x = g.scalar_input(1.0)?;
        let chances = layer.log_distribution(g, true, x).and_then(|logs| g.exp(logs))?;
        assert_within("shares", &shares(&layer, 7, 3000), &values(g, chances), 0.03, 1.0);
        assert_eq!(
            layer.loss(g, true, x, &[1]).unwrap_err().to_string(),
            "softmax_layer_loss({1}): no cluster holds id 1"
        );
        let nan = g.scalar_input(f32::NAN)?;
        assert_eq!(layer.sample(g, nan, None).unwrap_err().kind(), ErrorKind::NotFinite);
    }
    Ok(())
}

#[test]
fn a_confident_binary_cluster_has_a_finite_loss() -> Result<()> {
    let (g, (model, layer)) = (&mut Graph::new()?, factored("0\ta\n1\tb", Factoring::Hierarchy, &mut Dict::new())?);
    model.parameters()?[0].write_values(0, &[30.0])?;
    let x = input(g, "1X2", &[1.0, 1.0]);
    let losses = layer.loss(g, true, x, &[0, 1])?;
    expect(g, losses, &[9.357623e-14, 30.0]);
    Ok(())
}

#[test]
fn cluster_files_are_read_in_any_spelling_or_refused_by_line() -> Result<()> {
    let tidy = Clusters::parse(b"\xef\xbb\xbf 0  1 \t a\t7\r\n\r\n0 0\tb \r0 1\tc", Factoring::Hierarchy)?;
    assert_eq!(tidy.words().words().collect::<Vec<_>>(), [b"a", b"b", b"c"]);
    for (text, factoring, message) in [
        ("0 a\n1", Factoring::Classes, "line 2: expected a class and a word, found \"1\""),
        ("0 a\n\n1 a", Factoring::Classes, "line 3: \"a\" is also on line 1"),
        ("class word count", Factoring::Classes, "line 1: only a count may follow a class and a word, not \"count\""),
        ("0 1 a", Factoring::Hierarchy, "line 1: expected a path, a tab and a word"),
        ("0\ta\n0 1\tb", Factoring::Hierarchy, "line 2: this path begins another"),
        ("0 1\ta\n0\tb", Factoring::Hierarchy, "line 2: this path begins another"),
        ("", Factoring::Classes, "there are no words"),
    ] {
        let error = Clusters::parse(text.as_bytes(), factoring).unwrap_err();
        assert!(error.kind() == ErrorKind::File && error.to_string().contains(message), "{error}");
    }
    let mut dict = Dict::new();
    dict.freeze();
    dict.set_unknown("?")?;
    let error = factored("0 a\n1 b", Factoring::Classes, &mut dict).err().unwrap();
    assert!(error.to_string().contains("\"a\" and \"b\" both have id 0"), "{error}");
    Ok(())
}
