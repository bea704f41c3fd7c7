//! Joining, selecting and rearranging.

use dynet_rs::Indices::{Deferred, Fixed};

use crate::check::{Row, row};
use crate::common::shape;
use crate::reference::{BATCH, join, pick_each, select, slice};

pub fn rows() -> Vec<Row> {
    let mut rows = vec![
        row(
            "concatenate",
            "3X2 -> 6X2",
            |g, x| g.concatenate(&[x[0]; 2], 0),
            |x| join(&[x[0].clone(), x[0].clone()], 0),
        ),
        row("concatenate_to_batch", "2,3X2 2,3 2,3X3 -> 2,3X6", |g, x| g.concatenate_to_batch(x), |x| join(x, BATCH)),
        row("select_rows", "5 -> 3", |g, x| g.select_rows(x[0], Fixed(&[4, 0, 4])), |x| select(&x[0], 0, &[4, 0, 4])),
        row(
            "select_rows",
            "3,2,1,1,2X2 -> 2,2,1,1,2X2",
            |g, x| g.select_rows(x[0], Fixed(&[2, 1])),
            |x| select(&x[0], 0, &[2, 1]),
        ),
        row(
            "select_cols",
            "17,3,2X2 -> 17,4,2X2",
            |g, x| g.select_cols(x[0], Fixed(&[2, 0, 2, 1])),
            |x| select(&x[0], 1, &[2, 0, 2, 1]),
        ),
        row("pick", "5X2 -> 1X2", |g, x| g.pick(x[0], Fixed(&[3]), 0), |x| select(&x[0], 0, &[3])),
        row("pick", "4,3X2 -> 4X2", |g, x| g.pick(x[0], Fixed(&[2]), 1), |x| select(&x[0], 1, &[2])),
        row("pick", "2,3,1,2X2 -> 2,1,2X2", |g, x| g.pick(x[0], Fixed(&[1]), 1), |x| select(&x[0], 1, &[1])),
        row(
            "pick_batch",
            "4,3X3 -> 3X3",
            |g, x| g.pick(x[0], Fixed(&[3, 0, 3]), 0),
            |x| pick_each(&x[0], 0, &[3, 0, 3]),
        ),
        row("pick_batch", "4,3 -> 4X3", |g, x| g.pick(x[0], Fixed(&[2, 0, 2]), 1), |x| pick_each(&x[0], 1, &[2, 0, 2])),
        row(
            "pick_batch",
            "4X2 -> 1X2",
            |g, x| g.pick(x[0], Deferred(1), 0).and_then(|y| g.set_indices(y, &[2]).map(|()| y)),
            |x| select(&x[0], 0, &[2]),
        ),
        row("pick_range", "9X2 -> 4X2", |g, x| g.pick_range(x[0], 2, 6, 0), |x| slice(&x[0], 0, 2, 6, 1)),
        row("pick_range", "5,3X2 -> 2,3X2", |g, x| g.pick_range(x[0], 1, 3, 0), |x| slice(&x[0], 0, 1, 3, 1)),
        row("pick_range", "2,4,3,2 -> 2,2,3,2", |g, x| g.pick_range(x[0], 2, 4, 1), |x| slice(&x[0], 1, 2, 4, 1)),
        row(
            "pick_batch_elems",
            "2,3X3 -> 2,3",
            |g, x| g.pick_batch_elems(x[0], Fixed(&[2])),
            |x| select(&x[0], BATCH, &[2]),
        ),
        row(
            "pick_batch_elems",
            "5X3 -> 5X4",
            |g, x| g.pick_batch_elems(x[0], Fixed(&[2, 0, 2, 1])),
            |x| select(&x[0], BATCH, &[2, 0, 2, 1]),
        ),
        row("strided_select", "3,2 -> 3,2", |g, x| g.strided_select(x[0], &[], &[], &[]), |x| x[0].clone()),
        row(
            "strided_select",
            "5,4,3X4 -> 2,2,2X2",
            |g, x| g.strided_select(x[0], &[2, 3, 1, 2], &[1, 0, 1, 1], &[4]),
            |x| slice(&slice(&slice(&slice(&x[0], 0, 1, 4, 2), 1, 0, 4, 3), 2, 1, 3, 1), BATCH, 1, 4, 2),
        ),
        row("transpose", "4X2 -> 1,4X2", |g, x| g.transpose(x[0], &[1, 0]), |x| x[0].clone()),
        row(
            "transpose",
            "5,19X2 -> 19,5X2",
            |g, x| g.transpose(x[0], &[1, 0]),
            |x| x[0].clone().permuted_axes(vec![1, 0, 2, 3, 4, 5, 6, 7]),
        ),
        row(
            "transpose",
            "2,3,4,2 -> 4,2,2,3",
            |g, x| g.transpose(x[0], &[2, 0, 3, 1]),
            |x| x[0].clone().permuted_axes(vec![2, 0, 3, 1, 4, 5, 6, 7]),
        ),
    ];
    let joins = [
        (0, "2X2 17 3X2 -> 22X2"),
        (0, "2,3 1,3 -> 3,3"),
        (1, "3 3,2X2 -> 3,3X2"),
        (1, "2,1,2 2,3,2 -> 2,4,2"),
        (2, "2 2 -> 2,1,2"),
        (6, "2,1,2 2,1,2X2 -> 2,1,2,1,1,1,2X2"),
    ];
    rows.extend(
        joins.map(|(axis, shapes)| {
            row("concatenate", shapes, move |g, x| g.concatenate(x, axis), move |x| join(x, axis))
        }),
    );
    for (to, shapes) in [("3,2", "6X2 -> 3,2X2"), ("3,4", "6X2 -> 3,4"), ("2X6", "6X2 -> 2X6")] {
        rows.push(row("reshape", shapes, move |g, x| g.reshape(x[0], shape(to)), |x| x[0].clone()));
    }
    rows
}
