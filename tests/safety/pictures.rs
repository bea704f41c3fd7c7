//! Graphviz output.

use dynet_rs::{Graph, Model, Result};

use crate::common::parameter;
use crate::{AWKWARD, layers};

#[test]
fn the_boxes_are_the_batches_that_run() -> Result<()> {
    let (w, g) = (parameter(&Model::new()?, "2,2", &[0.5; 4]), &mut Graph::new()?);
    let loss = layers(g, &w, 30, "")?;
    let picture = g.to_graphviz()?;
    let boxes: Vec<_> = picture.split("label=\"step ").skip(1).filter_map(|rest| rest.split('"').next()).collect();
    assert_eq!(boxes, ["0: 30 x input", "1: 30 x matmul", "2: 30 x tanh"]);
    // Each exp is fused into its tanh.
    assert_eq!((picture.matches("dashed").count(), picture.matches("cluster_2 { N").count()), (30, 60));
    assert_eq!(g.work().nodes, 0);
    g.forward(loss)?;
    assert_eq!((g.work().nodes, g.work().batches), (3 * 30 + 2, 3 + 2));
    Ok(())
}

#[test]
fn a_label_stays_text() -> Result<()> {
    let g = &mut Graph::new()?;
    assert!(!g.to_graphviz()?.contains("N0"));
    g.scalar_input(1.0).and_then(|x| g.set_label(x, AWKWARD))?;
    let node = r#"  N0 [label="v0 = input {1}\n\"]; N0 -> N0; \\N &amp;lt;<b>\n é\\"];"#;
    assert_eq!(g.to_graphviz()?.lines().skip(3).collect::<Vec<_>>(), [node, "}"]);
    Ok(())
}
