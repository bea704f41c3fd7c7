//! Initialisers, and arithmetic on parameters and collections.

use dynet_rs::{Graph, Init, Model, Result};

use crate::common::{assert_close, assert_within, parameter, shape, values};

#[test]
fn values_are_scaled_clipped_and_copied_behind_a_graph() -> Result<()> {
    let (model, mut graph) = (Model::new()?, Graph::new()?);
    let (p, q) = (parameter(&model, "3", &[1.0, -2.0, 3.0]), parameter(&Model::new()?, "3", &[7.0, f32::NAN, 0.0]));
    let changes: [(&dyn Fn() -> Result<()>, _); 4] = [
        (&|| p.scale(2.0), [2.0, -4.0, 6.0]),
        (&|| p.clip(-1.0, 5.0), [2.0, -1.0, 5.0]),
        (&|| p.copy_from(&p), [2.0, -1.0, 5.0]),
        (&|| p.initialize(Init::Constant(0.0)), [0.0; 3]),
    ];
    for (change, expected) in changes {
        let (node, before) = (graph.parameter(&p)?, p.values()?);
        graph.forward(node)?;
        change()?;
        assert_eq!((p.values()?, values(&mut graph, node)), (expected.to_vec(), before));
    }
    p.copy_from(&q)?;
    p.clip(1.0, 2.0)?;
    assert_eq!(format!("{:?}", p.values()?), "[2.0, NaN, 1.0]");
    assert!(p.clip(2.0, 1.0).is_err() && p.copy_from(&parameter(&model, "1,3", &[0.0; 3])).is_err());
    Ok(())
}

#[test]
fn gradients_are_added_scaled_measured_and_cleared() -> Result<()> {
    let model = Model::new()?;
    let (p, table) = (parameter(&model, "1", &[0.0]), model.add_lookup_table("", 4, shape("2"), Init::default())?);
    table.add_to_gradient(3, &[])?;
    assert!(!table.has_gradient() && table.add_to_gradient(7, &[1.0; 2]).is_err());
    table.add_to_gradient(6, &[1.0, 2.0])?;
    table.add_to_gradient(5, &[2.0, -1.0])?;
    table.scale_gradient(2.0)?;
    p.add_to_gradient(0, &[7.0])?;
    p.set_trainable(false);
    assert_eq!(table.gradient()?, [0.0, 0.0, 0.0, 0.0, 0.0, 4.0, 0.0, 4.0]);
    assert_eq!((table.touched_rows()?, table.has_dense_gradient(), p.has_dense_gradient()), (vec![3, 2], false, true));
    assert_eq!((table.squared_gradient_norm()?, model.gradient_norm()?), (32.0, 9.0));
    model.clear_gradients()?;
    assert_eq!((table.gradient()?, p.gradient()?), (vec![0.0; 8], vec![0.0]));
    assert!(!table.has_gradient() && !p.has_gradient());
    Ok(())
}

#[test]
fn projection_scales_the_trainable_weights_together() -> Result<()> {
    let model = Model::new()?;
    let all = [3e20, 4e20, 9.0].map(|value| parameter(&model, "1", &[value]));
    all[2].set_trainable(false);
    model.project_weights(10.0)?;
    assert_close(&all.map(|p| p.values().unwrap()[0]), &[6.0, 8.0, 9.0]);
    assert!(model.project_weights(-1.0).is_err());
    Ok(())
}

fn filled(init: Init<'_>, dims: &str, is_table: bool) -> Result<Vec<f32>> {
    let mut values = vec![f32::NAN; shape(dims).size()];
    init.fill(shape(dims), is_table, &mut values).map(|()| values)
}

#[test]
fn identity_needs_a_square() -> Result<()> {
    assert_eq!(filled(Init::Identity, "3,3", false)?, [1.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0]);
    assert!(["2,3", "4", "2,2,2", "2,2X2"].iter().all(|dims| filled(Init::Identity, dims, false).is_err()));
    Ok(())
}

#[test]
fn orthogonal_matrices_of_any_proportions() -> Result<()> {
    for (rows, cols) in [(1, 1), (40, 40), (9, 4), (4, 9)] {
        let p = Model::new()?.add_parameter("", shape(&format!("{rows},{cols}")), Init::Orthogonal(2.0))?;
        let transposed = ndarray::Array2::from_shape_vec((cols, rows), p.values()?).unwrap();
        let tall = if rows >= cols { transposed.t() } else { transposed.view() };
        let (products, expected) = (tall.t().dot(&tall), ndarray::Array2::<f64>::eye(rows.min(cols)) * 4.0);
        assert_within("products", &Vec::from_iter(products), &Vec::from_iter(expected), 1e-6, 4.0);
    }
    assert_ne!(filled(Init::Orthogonal(1.0), "3,3", false)?, filled(Init::Orthogonal(1.0), "3,3", false)?);
    assert!(filled(Init::Orthogonal(1.0), "2,2,2", false).is_err());
    Ok(())
}

#[test]
fn glorot_leaves_out_the_rows_of_a_table() -> Result<()> {
    for (dims, is_table, variance) in
        [("12,2000", true, 1.0 / 12.0), ("12,2000", false, 2.0 / 2012.0), ("3,3,50,60", false, 2.0 / 990.0)]
    {
        let largest = filled(Init::Glorot(2.0), dims, is_table)?.into_iter().map(f32::abs).fold(0.0, f32::max);
        assert_within(dims, &[largest], &[2.0 * f64::sqrt(3.0 * variance)], 2e-3, 0.0);
    }
    Ok(())
}
