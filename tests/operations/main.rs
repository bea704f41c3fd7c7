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
    block_dropout to_device";

/// The names in the declarations that begin with `prefix`.
fn declared<'a>(header: &'a str, prefix: &str) -> Vec<&'a str> {
    let declarations = header.lines().filter_map(|line| line.strip_prefix(prefix)?.split_once('('));
    let names: Vec<_> = declarations.map(|(name, _)| name).collect();
    assert!(names.len() > 40, "only {} declarations begin with {prefix:?}", names.len());
    names
}

fn exports() -> Vec<&'static str> {
    declared(include_str!("../../include/dynet_rs.h"), "dy_expr dy_")
}

#[test]
fn every_exported_operation_has_a_row() {
    let (rows, exports) = (all_rows(), exports());
    let covered: Vec<_> =
        rows.iter().map(|row| row.name).chain([NOT_IN_THE_TABLE]).flat_map(str::split_whitespace).collect();
    let missing: Vec<_> = exports.iter().filter(|name| !covered.contains(name)).collect();
    assert!(missing.is_empty(), "no row for {missing:?}");
}

#[test]
fn every_operation_is_documented() {
    let page = include_str!("../../docs/operations.md");
    let cpp_headers = [
        include_str!("../../bindings/cpp/dynet/detail/expr-math.h"),
        include_str!("../../bindings/cpp/dynet/detail/expr-structure.h"),
    ];
    let cpp_names = cpp_headers.into_iter().flat_map(|header| declared(header, "inline Expression "));
    let cpp_names = cpp_names.filter(|name| !name.starts_with("operator")).map(str::to_owned);
    let names = exports().into_iter().map(|name| format!("dy_{name}")).chain(cpp_names);
    let missing: Vec<_> = names.filter(|name| !page.contains(&format!("`{name}`"))).collect();
    assert!(missing.is_empty(), "docs/operations.md lacks {missing:?}");
}
