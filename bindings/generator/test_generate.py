"""Checks the committed files against the header, and the generator against exports that it has never seen."""

import re
import unittest

import generate

HEADER = (generate.ROOT / "include/dynet_rs.h").read_text("utf-8")
NEW_EXPORTS = """
// Costs $5, or "less".
dy_expr dy_new_op(struct dy_graph *graph, dy_expr x, size_t axis, const uint32_t *range, size_t count, bool end);

// Its list has no length.
dy_expr dy_odd_op(struct dy_graph *graph, const uint32_t *indices);

// Its name is taken.
struct dy_error *dy_graph_close(struct dy_graph *graph);

struct dy_shape dy_by_value(struct dy_shape shape, int (*visit)(void *data, int type), void **out);
"""


def generated(header: str) -> list[str]:
    return list(generate.generate(header).values())


class Generator(unittest.TestCase):
    def test_the_committed_files_are_current(self) -> None:
        for path, text in generate.generate(HEADER).items():
            self.assertTrue(path.read_text("utf-8") == text, f"{path.name} is out of date: run `make bindings`")

    def test_every_export_has_a_raw_binding(self) -> None:
        header = HEADER + NEW_EXPORTS
        go, _, julia, _ = generated(header)
        exports = set(re.findall(r"\b(dy_\w+)\(", re.sub(r"//.*", "", header)))
        self.assertEqual(exports - set(re.findall(r"\bC\.(dy_\w+)\(", go)), set())
        self.assertEqual(set(re.findall(r"\blibrary\.(dy_\w+)\(", julia)), exports)

    def test_a_new_operation_gets_wrappers_if_its_types_explain_it(self) -> None:
        _, go, _, julia = generated(HEADER + NEW_EXPORTS)
        self.assertIn("func (x Expr) NewOp(axis int, rangeArg []int, end bool) Expr {", go)
        self.assertIn("new_op(x::Expression, range::Integers; dims::Integer=1, stop::Bool=false) =", julia)
        self.assertIn(r"Costs \$5, or \"less\". Counted from 1: `dims`, `range`.", julia)
        self.assertNotIn("OddOp", go)
        self.assertNotIn("odd_op", julia)
        self.assertNotIn("GraphClose", go)

    def test_calls_that_may_call_back_are_not_marked_otherwise(self) -> None:
        quick = re.findall(r"#cgo nocallback (\w+)", generated(HEADER)[0])
        self.assertIn("dy_tanh", quick)
        self.assertFalse({"dy_custom", "dy_value", "dy_graph_clear", "dy_graph_free"} & set(quick))


if __name__ == "__main__":
    unittest.main()
