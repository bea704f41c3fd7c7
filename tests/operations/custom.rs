//! Nodes defined by the user.

use std::sync::{Arc, mpsc};
use std::thread;

use dynet_rs::{CustomNode, CustomResult, ErrorKind, Expr, Graph, Model, Result, Tensor};

use crate::check::{Row, row};
use crate::common::{input, parameter, shape, values};

/// `exp(x) * y`, where `y` may be unbatched. It keeps the exponentials for its backward pass.
#[derive(Default)]
struct ExpTimes(Vec<f32>);

impl CustomNode for ExpTimes {
    fn forward(&mut self, args: &[Tensor<'_>], result: &mut [f32]) -> CustomResult {
        self.0 = args[0].values.iter().map(|x| x.exp()).collect();
        (0..result.len()).for_each(|i| result[i] += self.0[i] * args[1].values[i % args[1].shape.size()]);
        Ok(())
    }

    fn backward(&mut self, _: &[Tensor<'_>], y: Tensor<'_>, g: &[f32], arg: usize, to: &mut [f32]) -> CustomResult {
        (0..g.len()).for_each(|i| to[i % to.len()] += g[i] * [y.values, &self.0][arg][i]);
        Ok(())
    }
}

fn exp_times(graph: &mut Graph, x: Expr, y: Expr) -> Result<Expr> {
    let shape = graph.shape(x)?;
    graph.custom(ExpTimes::default(), &[x, y], shape)
}

pub fn rows() -> Vec<Row> {
    let mut rows = vec![row("custom", "5X2 -> 5X2", |g, x| exp_times(g, x[0], x[0]), |x| x[0].exp() * &x[0])];
    for shapes in ["3 3 -> 3", "2,9X3 2,9X3 -> 2,9X3", "4X2 4 -> 4X2"] {
        rows.push(row("custom", shapes, |g, x| exp_times(g, x[0], x[1]), |x| x[0].exp() * &x[1]));
    }
    rows
}

/// The identity on one value. It first calls its function, with whether the pass is the backward one.
struct Hook<F>(F);

impl<F: FnMut(bool) -> CustomResult + Send> CustomNode for Hook<F> {
    fn name(&self) -> &str {
        "hook"
    }

    fn forward(&mut self, args: &[Tensor<'_>], result: &mut [f32]) -> CustomResult {
        self.0(false).map(|()| result[0] = args[0].values[0])
    }

    fn backward(&mut self, _: &[Tensor<'_>], _: Tensor<'_>, g: &[f32], _: usize, to: &mut [f32]) -> CustomResult {
        self.0(true).map(|()| to[0] += g[0])
    }
}

fn hook(graph: &mut Graph, x: Expr, function: impl FnMut(bool) -> CustomResult + Send + 'static) -> Expr {
    graph.custom(Hook(function), &[x], shape("1")).unwrap()
}

#[test]
fn a_failed_forward_pass_spares_the_other_nodes_and_can_be_tried_again() {
    let (graph, mut failures) = (&mut Graph::new().unwrap(), 0..2);
    let x = input(graph, "1", &[3.0]);
    let y = hook(graph, x, move |_| match failures.next() {
        Some(0) => Err("not yet".into()),
        Some(_) => panic!("nor now"),
        None => Ok(()),
    });
    let (dependent, unrelated) = (graph.square(y).unwrap(), graph.scale(x, 2.0).unwrap());
    let error = graph.scalar(dependent).unwrap_err();
    assert_eq!((error.kind(), &*error.to_string()), (ErrorKind::Callback, "forward of hook({1}): not yet"));
    assert_eq!(values(graph, unrelated), [6.0]);
    assert_eq!(graph.scalar(dependent).unwrap_err().to_string(), "forward of hook({1}): it panicked: nor now");
    assert_eq!(values(graph, dependent), [9.0]);
}

#[test]
fn a_failed_backward_pass_adds_nothing_to_the_model() {
    let (graph, model, mut failures) = (&mut Graph::new().unwrap(), Model::new().unwrap(), 0..1);
    let p = parameter(&model, "1", &[3.0]);
    let x = graph.parameter(&p).unwrap();
    let y = hook(graph, x, move |back| if back && failures.next().is_some() { Err("no".into()) } else { Ok(()) });
    let loss = graph.dot_product(x, y).unwrap();
    assert_eq!(graph.backward(loss).unwrap_err().to_string(), "backward of hook({1}): no");
    assert_eq!(p.gradient().unwrap(), [0.0]);
    graph.backward(loss).unwrap();
    assert_eq!(p.gradient().unwrap(), [6.0]);
}

#[test]
fn the_users_value_is_dropped_with_its_node() {
    let (graph, token) = (&mut Graph::new().unwrap(), Arc::new(()));
    let holder = || {
        let token = token.clone();
        Hook(move |_| Ok(_ = Arc::strong_count(&token)))
    };
    let x = input(graph, "1", &[1.0]);
    graph.custom(holder(), &[x], shape("1")).unwrap();
    graph.checkpoint().unwrap();
    graph.custom(holder(), &[x], shape("1")).unwrap();
    graph.custom(holder(), &[Expr::default()], shape("1")).unwrap_err();
    assert_eq!(Arc::strong_count(&token), 3);
    graph.revert().unwrap();
    assert_eq!(Arc::strong_count(&token), 2);
    graph.clear();
    assert_eq!(Arc::strong_count(&token), 1);
}

#[test]
fn a_node_reads_its_model_while_a_writer_waits_and_cannot_write_it() {
    let (graph, model) = (&mut Graph::new().unwrap(), Model::new().unwrap());
    let (p, (go, wait)) = (parameter(&model, "1", &[3.0]), mpsc::channel());
    let (x, inner) = (graph.parameter(&p).unwrap(), p.clone());
    let y = hook(graph, x, move |_| {
        go.send(())?;
        for _ in 0..200 {
            thread::yield_now();
            let mut nested = Graph::new()?;
            let x = nested.parameter(&inner)?;
            assert_eq!((nested.scalar(x)?, inner.values()?[0]), (3.0, 3.0));
        }
        assert_eq!(inner.write_values(0, &[4.0]).unwrap_err().kind(), ErrorKind::InvalidState);
        Ok(())
    });
    thread::scope(|scope| {
        let p = &p;
        scope.spawn(move || wait.recv().map(|()| p.write_values(0, &[5.0]).unwrap()));
        assert_eq!(values(graph, y), [3.0]);
    });
    assert_eq!(p.values().unwrap(), [5.0]);
    p.write_values(0, &[6.0]).unwrap();
}
