//! The table of operations: small graphs, each checked on every instruction set, planned and node by node.

mod check;
#[path = "../common/mod.rs"]
mod common;
mod reference;

macro_rules! families {
    ($($family:ident),* $(,)?) => {
        $(#[test]
        fn $family() {
            $family::rows().iter().for_each(check::Row::check);
        })*

        fn all_rows() -> Vec<check::Row> {
            [$($family::rows()),*].into_iter().flatten().collect()
        }
    };
}

mod arithmetic;
mod builders;
mod convolution;
mod custom;
mod functions;
mod linear;
mod losses;
mod lstm;
mod moments;
mod pooling;
mod products;
mod random;
mod reductions;
mod selection;
mod simplex;
mod tails;

families!(
    arithmetic,
    builders,
    convolution,
    custom,
    functions,
    linear,
    losses,
    lstm,
    moments,
    pooling,
    products,
    reductions,
    selection,
    simplex
);

/// Exports that make an expression from no other, or from chance, and so have tests of their own.
const NOT_IN_THE_TABLE: &str = "graph_expr_at input scalar_input parameter const_parameter lookup lookup_batch \
    const_lookup random_normal random_uniform random_bernoulli random_gumbel noise dropout dropout_dim dropout_batch \
    block_dropout";

#[test]
fn every_exported_operation_has_a_row() {
    let rows = all_rows();
    let covered: Vec<_> =
        rows.iter().map(|row| row.name).chain([NOT_IN_THE_TABLE]).flat_map(str::split_whitespace).collect();
    let declarations =
        include_str!("../../include/dynet_rs.h").lines().filter_map(|line| line.strip_prefix("dy_expr dy_"));
    let exports: Vec<_> = declarations.filter_map(|line| line.split_once('(')).map(|(name, _)| name).collect();
    assert!(exports.len() > 50);
    let missing: Vec<_> = exports.iter().filter(|name| !covered.contains(name)).collect();
    assert!(missing.is_empty(), "no row for {missing:?}");
}
