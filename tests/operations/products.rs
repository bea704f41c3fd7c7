//! Matrix products and affine transforms.

use crate::check::{Row, row};
use crate::reference::matmul;

pub fn rows() -> Vec<Row> {
    let products = [
        "1 1 -> 1",
        "3 1,4 -> 3,4",
        "5,7 7 -> 5",
        "5,7 7,1 -> 5,1",
        "1,20 20X3 -> 1X3",
        "37,9 9,7X2 -> 37,7X2",
        "18,17X2 17,2 -> 18,2X2",
        "4,3X3 3X3 -> 4X3",
    ];
    let affine = [
        "5 5,3 3 -> 5",
        "5 5,3 3,1X2 -> 5X2",
        "17X2 17,3 3,4 -> 17,4X2",
        "4,2 4,3X2 3,2 -> 4,2X2",
        "5 5,3 3X2 5,2X2 2 5,1 1 -> 5X2",
        "2,3X2 -> 2,3X2",
    ];
    let mut rows = vec![row("matmul", "4,4 -> 4,4", |g, x| g.matmul(x[0], x[0]), |x| matmul(&x[0], &x[0]))];
    rows.extend(products.map(|shapes| row("matmul", shapes, |g, x| g.matmul(x[0], x[1]), |x| matmul(&x[0], &x[1]))));
    rows.extend(affine.map(|shapes| {
        row(
            "affine_transform",
            shapes,
            |g, x| g.affine_transform(x),
            |x| x[1..].chunks(2).fold(x[0].clone(), |sum, term| sum + matmul(&term[0], &term[1])),
        )
    }));
    rows
}
