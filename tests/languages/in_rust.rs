//! The model of compare.py, in Rust.

use dynet_rs::Indices::Fixed;
use dynet_rs::{Cell, Expr, Format, Graph, Init, Method, Model, Result, Rnn, Shape, Trainer};

const SENTENCE: [u32; 6] = [0, 3, 1, 4, 1, 2];

fn main() -> Result<()> {
    let args: Vec<_> = std::env::args().collect();
    let (model, rnn) = (Model::new()?, Rnn::new(Cell::VanillaLstm, 1, 3, 4));
    let layer = rnn.add_parameters(&model)?;
    let words = model.add_lookup_table("words", 5, Shape::new(&[3])?, Init::default())?;
    let output = model.add_parameter("output", Shape::new(&[5, 4])?, Init::default())?;
    let bias = model.add_parameter("bias", Shape::new(&[5])?, Init::default())?;
    for file in &args[2..] {
        model.populate(file)?;
        let mut trainer = Trainer::new(&model, Method::Adam);
        for _ in 0..3 {
            let g = &mut Graph::new()?;
            let (mut weights, mut state, mut losses) = ([Expr::default(); 3], Vec::new(), Vec::new());
            layer.load(g, true, &mut weights)?;
            for pair in SENTENCE.windows(2) {
                let x = g.lookup(&words, Fixed(&pair[..1]))?;
                let last = std::mem::replace(&mut state, vec![Expr::default(); 2]);
                let h = rnn.step(g, &weights, &[], &last, x, &mut state)?;
                let terms = [g.parameter(&bias)?, g.parameter(&output)?, h];
                let scores = g.affine_transform(&terms)?;
                losses.push(g.pickneglogsoftmax(scores, Fixed(&pair[1..]))?);
            }
            let loss = g.sum(&losses)?;
            print!("{} ", f64::from(g.scalar(loss)?));
            g.backward(loss)?;
            trainer.update()?;
        }
        println!();
    }
    model.save(format!("{}.txt", args[1]), Format::Text)?;
    model.save(format!("{}.safetensors", args[1]), Format::Safetensors)
}
