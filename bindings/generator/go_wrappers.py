"""Writes the generated part of Go's idiomatic layer."""

import re
from dataclasses import dataclass

from go_text import NOTICE, block, comment, exported, local
from header import Enum, Header
from scalars import SCALARS
from wrappers import Argument, Result, Role, Wrapper, select

# For each enum, its Go type, and what replaces the start of its members' names.
ENUMS = {
    "dy_error_kinds": ("ErrorKind", "Err"),
    "dy_formats": ("Format", ""),
    "dy_methods": ("Method", ""),
    "dy_cells": ("Cell", ""),
    "dy_trees": ("Tree", ""),
    "dy_factorings": ("Factoring", ""),
}
SIZES = {"uint32_t": "uint32", "size_t": "size"}


@dataclass(frozen=True)
class Passing:
    """An argument's Go type, the checked conversion if it needs one, and what the raw function gets."""

    type: str
    conversion: str = ""
    passed: str = "{}"


def number_type(base: str) -> str:
    return "int" if base in SIZES else SCALARS[base].go


def passing(argument: Argument) -> Passing:
    name, base, as_list = local(argument.name), argument.type.base, "listStart({0}), listCount({0})"
    match argument.role:
        case Role.EXPR | Role.OPTIONAL_EXPR:
            return Passing("Expr", f"call.expr({name})")
        case Role.EXPRS:
            return Passing("[]Expr", f"call.exprs(new([shortList]raw.Expr), {name})", as_list)
        case Role.INDICES:
            return Passing("[]int", f'call.indices(new([shortList]uint32), "{name}", {name})', as_list)
        case Role.FLOATS:
            return Passing("[]float32", "", as_list)
        case Role.SHAPE:
            return Passing("Shape", f"call.shape({name})", "&{}")
        case Role.HANDLE:
            return Passing(f"*{exported(base)}", f"{name}.hold(&call)")
        case Role.TEXT:
            return Passing("string", f"call.text({name})")
        case Role.NUMBER:
            return Passing(number_type(base), f'call.{SIZES[base]}("{name}", {name})' if base in SIZES else "")


def receiver_of(wrapper: Wrapper) -> tuple[str, str]:
    """The name and type of the receiver. A function of a list of expressions has none."""
    source = wrapper.source_of_graph()
    if source is None:
        return local(wrapper.owner.name), "*" + exported(wrapper.owner.type.base)
    return (local(source.name), "Expr") if source.role == Role.EXPR else ("", "")


def signature(wrapper: Wrapper) -> str:
    receiver, receiver_type = receiver_of(wrapper)
    params = [(local(a.name), passing(a).type) for a in wrapper.arguments if local(a.name) != receiver]
    if not receiver and sum("Expr" in of for _, of in params) == 1:
        params = [(name, of.replace("[]Expr", "...Expr")) for name, of in params]
        params.sort(key=lambda param: param[1] == "...Expr")
    results = {Result.NODE: "Expr", Result.STATUS: "error"}
    result = results.get(wrapper.result) or f"({number_type(wrapper.number)}, error)"
    head = f"({receiver} {receiver_type}) " if receiver else ""
    return f"func {head}{exported(wrapper.name)}({', '.join(f'{name} {of}' for name, of in params)}) {result}"


def body(wrapper: Wrapper) -> list[str]:
    source, owner = wrapper.source_of_graph(), local(wrapper.owner.name)
    lines = [f'call := call{{name: "{wrapper.name}"}}']
    if source:
        graph = f"{local(source.name)}.graph" if source.role == Role.EXPR else f"call.graphOf({local(source.name)})"
    take = "borrow" if wrapper.result == Result.NODE else "hold"
    lines.append(f"{owner}C := {graph if source else owner}.{take}(&call)")
    passed = [f"{owner}C"]
    for argument in wrapper.arguments:
        how, value = passing(argument), local(argument.name)
        if how.conversion:
            value += "C"
            lines.append(f"{value} := {how.conversion}")
        passed.append(how.passed.format(value))
    passed += ["&outcome"] if wrapper.result == Result.OUTPUT else []
    raw = f"raw.{exported(wrapper.function.name)}({', '.join(passed)})"
    if wrapper.result == Result.NODE:
        return [*lines, "if call.ok() {", f"\tcall.add({raw})", "}", "return call.endNode()"]
    action = f"outcome = {raw}" if wrapper.result == Result.NUMBER else f"call.check({raw})"
    if wrapper.result == Result.STATUS:
        return [*lines, "if call.ok() {", f"\t{action}", "}", "return call.end()"]
    outcome = "int(outcome)" if wrapper.number in SIZES else "outcome"
    lines.append(f"var outcome {SCALARS[wrapper.number].go}")
    return [*lines, "if call.ok() {", f"\t{action}", "}", f"return {outcome}, call.end()"]


def function(wrapper: Wrapper, names: dict[str, str]) -> str:
    doc = re.sub(r"`(dy_\w+)`", lambda found: names.get(found[1], found[0]), wrapper.doc())
    doc = doc.replace("unless that is 0", "unless that is Expr{}").replace("pass 0 for", "pass Expr{} for")
    statements = "".join(f"\t{line}\n" for line in body(wrapper))
    return f"{comment(f'{exported(wrapper.name)}: {doc}')}{signature(wrapper)} {{\n{statements}}}\n"


def enum(of: Enum) -> str:
    name, prefix = ENUMS[of.name]
    members = [(m.doc, f"{prefix}{exported(m.name)} {name} = raw.{m.name}") for m in of.members if m.name != "DY_OK"]
    return comment(f"{name}: {of.doc}") + f"type {name} int32\n\n" + block("const", members)


def choose(header: Header, by_hand: str) -> list[Wrapper]:
    """Leaves out the exports that the code written by hand calls, and those whose name it has taken."""
    called = set(re.findall(r"\braw\.(\w+)", by_hand))
    taken = set(re.findall(r"(?m)^(?:func|type) (?:\(\w+ (\*?\w+)\) )?(\w+)", by_hand))
    chosen = []
    for wrapper in select(header, {f.name for f in header.functions if exported(f.name) in called}):
        name = (receiver_of(wrapper)[1], exported(wrapper.name))
        chosen += [] if name in taken else [wrapper]
        taken.add(name)
    return chosen


def write(header: Header, by_hand: str) -> str:
    wrappers = choose(header, by_hand)
    names = {wrapper.function.name: exported(wrapper.name) for wrapper in wrappers}
    parts = [NOTICE, "package dynet\n", 'import "dynet-rs/dynet/raw"\n']
    parts += [enum(header.enums[name]) for name in ENUMS]
    return "\n".join(parts + [function(wrapper, names) for wrapper in wrappers])
