//! Results are the same bits on any number of threads. The setting is the whole process's, hence a program of its own.

mod common;

use common::{Random, shape};
use dynet_rs::Indices::Fixed;
use dynet_rs::{Cell, Expr, Graph, Init, Method, Model, Result, Rnn, Trainer, set_seed, set_threads};

/// Trains a language model that is large enough for each kind of work to be shared, and returns its weights.
fn train(batch: usize) -> Result<Vec<Vec<f32>>> {
    set_seed(3);
    let (model, random, rnn) = (Model::new()?, &mut Random(1), Rnn::new(Cell::VanillaLstm, 1, 70, 250));
    let (layers, words) = (rnn.add_parameters(&model)?, model.add_lookup_table("", 900, shape("70"), Init::default())?);
    let output = model.add_parameter("", shape("900,250"), Init::default())?;
    let (mut trainer, g) = (Trainer::new(&model, Method::Adam), &mut Graph::new()?);
    for _ in 0..3 {
        g.clear();
        let (mut weights, mut state, mut losses) = ([Expr::default(); 3], Vec::new(), Vec::new());
        layers.load(g, true, &mut weights)?;
        let output = g.parameter(&output)?;
        for _ in 0..9 {
            let ids: Vec<_> = (0..batch).map(|_| random.below(900) as u32).collect();
            let (x, last) = (g.lookup(&words, Fixed(&ids))?, std::mem::replace(&mut state, vec![Expr::default(); 2]));
            let h = rnn.step(g, &weights, &[], &last, x, &mut state).and_then(|h| g.softsign(h))?;
            losses.push(g.matmul(output, h).and_then(|scores| g.pickneglogsoftmax(scores, Fixed(&ids)))?);
        }
        g.sum(&losses).and_then(|loss| g.backward(loss))?;
        trainer.update()?;
    }
    model.parameters()?.iter().map(|parameter| parameter.values()).collect()
}

#[test]
fn training_gives_the_same_bits_on_any_number_of_threads() -> Result<()> {
    for batch in [1, 20] {
        set_threads(1)?;
        let alone = train(batch)?;
        for threads in [2, 3, 7] {
            set_threads(threads)?;
            assert!(train(batch)? == alone, "batch {batch} on {threads} threads");
        }
    }
    assert!(set_threads(65).is_err());
    Ok(())
}
