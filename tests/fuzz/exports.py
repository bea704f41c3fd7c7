"""Prints the table of calls that calls.cc chooses from: each export whose arguments `Call` can make up."""

import re
import sys
from pathlib import Path

import header
from header import Function, Variable

NUMBERS = {
    "bool": "flag",
    "float": "real",
    "int32_t": "option",
    "uint32_t": "number",
    "uint64_t": "number",
    "size_t": "number",
    "dy_expr": "expr",
    "dy_read": "reader",
}
LISTS = ("float", "uint32_t", "size_t", "dy_expr", "char", "void")
STRUCTS = (
    "dy_shape",
    "dy_init",
    "dy_rnn",
    "dy_rnn_dropout",
    "dy_tree_lstm",
    "dy_custom_node",
    "dy_trainer_options",
    "dy_trainer_progress",
    "uint64_t",
)
HANDLES = re.findall(r"operator\(\)\((\w+)\*", Path(__file__).with_name("handles.h").read_text("utf-8"))


def may_be_list(param: Variable) -> bool:
    return (param.type.base in LISTS and param.type.pointers == 1) or param.type.matches("dy_param", 2)


def length_of(params: list[Variable]) -> Variable | None:
    """The parameter that counts the first of these. Lists in a row share one."""
    after = next((param for param in params if not may_be_list(param)), params[0])
    is_length = after.type.matches("size_t") and re.search(r"(count|length|size|capacity)$", after.name)
    return after if is_length and after is not params[0] else None


def choice(param: Variable, length: Variable | None) -> str | None:
    """The call on `Call` that makes up an argument."""
    base, pointers, is_const = param.type.base, param.type.pointers, param.type.is_const
    if pointers == 0:
        return f"{NUMBERS[base]}()" if base in NUMBERS else None
    if length and is_const:
        kinds = {"dy_expr": "exprs", "dy_param": "params", "float": "reals", "uint32_t": "indices"}
        return f"{kinds.get(base, 'bytes')}({length.name})"
    if base in HANDLES:
        return f"handle<{base}>()" if pointers == 1 else f"new_handles<{base}>({length.name if length else 1})"
    if base == "dy_expr":
        return f"new_exprs({length.name if length else 1})"
    if is_const and pointers == 1:
        if base == "char":
            return "device()" if param.name == "device" else "name()"
        return f"some<{base}>()" if base in STRUCTS else None
    pointee = "char" if base == "void" else "const " * is_const + base + "*" * (pointers - 1)
    return f"room<{pointee}>({length.name if length else 1})"


def entry(function: Function, opaque: set[str]) -> str | None:
    params, result = function.params, function.result
    # Left out: what frees a handle, touches a file, acts on the whole process, or lifts the limit on memory.
    if result.matches("void") or function.name == "dy_graph_set_memory_limit":
        return None
    if any(param.name == "path" for param in params) or function.name.startswith("dy_graph_new"):
        return None
    if not any(param.type.base in (*HANDLES, *STRUCTS, "float") and param.type.pointers for param in params):
        return None
    if any(param.type.base in opaque and param.type.base not in HANDLES for param in params):
        return None
    lines: dict[str, str] = {}
    for position, param in enumerate(params):
        if length := length_of(params[position:]):
            lines.setdefault(length.name, "length()")
        if param.name not in lines:
            if (made := choice(param, length)) is None:
                return None
            lines[param.name] = made
    body = "".join(f"auto {name} = call.{made}; " for name, made in lines.items())
    outcome = f"{function.name}({', '.join(param.name for param in params)})"
    if result.matches("dy_expr"):
        outcome = f"call.end({params[0].name}, {outcome})"
    elif result.matches("dy_error", 1):
        outcome = f"call.end({outcome})"
    return f'{{"{function.name}", [](Call& call) {{ {body}{outcome}; }}}},'


if __name__ == "__main__":
    api = header.parse(Path(sys.argv[1]).read_text("utf-8"))
    opaque = {name for name, struct in api.structs.items() if not struct.fields}
    print("\n".join(filter(None, (entry(function, opaque) for function in api.functions))))
