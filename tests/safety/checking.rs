//! The checking mode.

use dynet_rs::Indices::Fixed;
use dynet_rs::{ErrorKind, Graph, MAX_LABEL, Method, Model, Result, Trainer};

use crate::common::{assert_close, assert_within, gradient, input, parameter, values};
use crate::layers;

fn checking_graph() -> Result<Graph> {
    Graph::new().map(|mut graph| (graph.set_checking(true), graph).1)
}

#[track_caller]
fn not_finite<T: std::fmt::Debug>(outcome: Result<T>) -> String {
    let error = outcome.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::NotFinite, "{error}");
    error.to_string()
}

#[test]
fn the_first_bad_value_is_named_even_if_it_would_be_fused_and_hidden() -> Result<()> {
    let g = &mut checking_graph()?;
    let x = input(g, "2", &[1.0, 100.0]);
    let overflow = g.exp(x)?;
    let hidden = g.tanh(overflow)?;
    g.set_label(x, "scores")?;
    g.set_label(overflow, "weights")?;
    assert_eq!(
        not_finite(g.forward(hidden)),
        r#"exp: NaN or Inf detected in the value of node 1 {2} "weights", which reads input node 0 {2} "scores""#
    );
    assert_eq!(values(g, overflow)[1], f32::INFINITY);
    g.set_checking(false);
    g.forward(hidden)
}

#[test]
fn a_bad_parameter_goes_by_its_name() -> Result<()> {
    let (model, g) = (Model::new()?, &mut checking_graph()?);
    let w = parameter(&model, "2", &[1.0, f32::NAN]);
    let sum = g.parameter(&w).and_then(|w| g.sum_elems(w))?;
    assert_eq!(not_finite(g.scalar(sum)), r#"parameter: NaN or Inf detected in the value of node 0 {2} "/_0""#);
    Ok(())
}

#[test]
fn minus_infinity_passes_only_where_it_is_meant() -> Result<()> {
    let (model, g) = (Model::new()?, &mut checking_graph()?);
    let w = parameter(&model, "3", &[0.0; 3]);
    let (scores, mask) = (g.parameter(&w)?, input(g, "3", &[0.0, f32::NEG_INFINITY, 0.0]));
    let masked = g.add(scores, mask).and_then(|x| g.log_softmax(x))?;
    let restricted = g.restricted_log_softmax(scores, &[0, 1])?;
    let loss = g.add(masked, restricted).and_then(|both| g.pick(both, Fixed(&[0]), 0))?;
    g.backward(loss)?;
    assert_close(&w.gradient()?, &[1.0, -0.5, -0.5]);

    let log_of_zero = g.log(scores)?;
    assert!(not_finite(g.value(log_of_zero)).starts_with("log: "));
    let infinity_times_zero = g.cmult(mask, scores)?;
    assert!(not_finite(g.value(infinity_times_zero)).starts_with("cmult: "));
    Ok(())
}

#[test]
fn a_mask_that_passed_vouches_for_nothing_after_new_inputs_or_a_revert() -> Result<()> {
    let g = &mut Graph::new()?;
    let x = g.scalar_input(f32::NEG_INFINITY)?;
    g.checkpoint()?;
    let doubled = g.add(x, x)?;
    let again = g.add(doubled, doubled)?;
    g.check_value(doubled).and_then(|()| g.check_value(again))?;
    g.set_input(x, &[f32::MIN])?;
    g.forward(again)?;
    not_finite(g.check_value(again));

    g.set_input(x, &[f32::NEG_INFINITY])?;
    g.forward(again).and_then(|()| g.check_value(doubled))?;
    g.revert()?;
    let zero = g.exp(x)?;
    let overflow = g.log(zero)?;
    not_finite(g.add(overflow, overflow).and_then(|sum| g.check_value(sum)));
    Ok(())
}

#[test]
fn a_bad_gradient_is_named_and_kept_from_the_model() -> Result<()> {
    let (model, g) = (Model::new()?, &mut checking_graph()?);
    let p = parameter(&model, "2", &[4.0, 0.0]);
    let variance = g.parameter(&p).and_then(|w| g.abs(w))?;
    let deviation = g.sqrt(variance)?;
    let loss = g.sum_elems(deviation)?;
    g.set_label(variance, "variance")?;
    assert_eq!(
        not_finite(g.backward(loss)),
        r#"abs: NaN or Inf detected in the gradient of node 1 {2} "variance", which is read by sqrt node 2 {2}"#
    );
    assert_eq!((p.gradient()?, gradient(g, variance)), (vec![0.0; 2], vec![0.25, f32::INFINITY]));
    Ok(())
}

#[test]
fn without_checking_the_update_is_refused_and_training_goes_on() -> Result<()> {
    let (model, g) = (Model::new()?, &mut Graph::new()?);
    let (p, mut trainer) = (parameter(&model, "2", &[4.0, 0.0]), Trainer::new(&model, Method::Adam));
    let w = g.parameter(&p)?;
    g.sqrt(w).and_then(|x| g.sum_elems(x)).and_then(|loss| g.backward(loss))?;
    not_finite(trainer.update());
    assert_eq!(p.values()?, [4.0, 0.0]);
    assert!(not_finite(g.check_gradients()).ends_with("which is read by sqrt node 1 {2}"));
    g.sum_elems(w).and_then(|loss| g.backward(loss))?;
    trainer.update()?;
    // Adam's first step is its learning rate, so no moment saw the bad gradient.
    assert_within("weights", &p.values()?, &[3.999, -0.001], 1e-5, 0.0);
    Ok(())
}

#[test]
fn checking_changes_no_result() -> Result<()> {
    let run = |mut g: Graph| -> Result<_> {
        let w = parameter(&Model::new()?, "2,2", &[0.5, -1.0, 0.25, -0.75]);
        let loss = layers(&mut g, &w, 40, "")?;
        g.backward(loss)?;
        Ok([vec![g.scalar(loss)?], w.gradient()?].concat())
    };
    assert_within("results", &run(checking_graph()?)?, &run(Graph::new()?)?, 1e-5, 0.0);
    Ok(())
}

#[test]
fn a_label_ends_with_its_node() -> Result<()> {
    let g = &mut checking_graph()?;
    g.checkpoint()?;
    let old = g.scalar_input(1.0)?;
    g.set_label(old, "old")?;
    assert!(g.set_label(old, &"x".repeat(MAX_LABEL + 1)).is_err());
    g.revert()?;
    let new = g.scalar_input(f32::NAN)?;
    assert_eq!(g.set_label(old, "stale").unwrap_err().kind(), ErrorKind::StaleExpression);
    assert_eq!(not_finite(g.scalar(new)), "input: NaN or Inf detected in the value of node 0 {1}");
    Ok(())
}
