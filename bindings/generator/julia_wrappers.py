"""Writes the generated part of Julia's idiomatic layer."""

import re
import textwrap
from dataclasses import dataclass

from header import Header
from julia_text import NOTICE, docstring, local
from scalars import SCALARS
from wrappers import Argument, Result, Role, Wrapper, select

HANDLES = {
    "dy_graph": "Graph",
    "dy_model": "Model",
    "dy_param": "Parameter",
    "dy_trainer": "Trainer",
    "dy_softmax_layer": "SoftmaxLayer",
}
# The numbers that name a place, which Julia counts from 1. Every list of integers does, but for AMOUNTS.
PLACES = ("index", "axis", "start", "position", "row", "col", "id", "answer", "cluster")
# Julia's last place is C's end, so `to` needs no shift.
AMOUNTS = ("counts", "strides", "sizes", "lengths", "to")
# The arguments that become keywords, by name and type. So do flags, but for a setter's.
DEFAULTS = {
    ("axis", "size_t"): "1",
    ("alpha", "float"): "1",
    ("beta", "float"): "1",
    ("margin", "float"): "1",
    ("threshold", "float"): "1.345",
    ("divisor", "uint32_t"): "0",
    ("row_stride", "size_t"): "1",
    ("col_stride", "size_t"): "1",
    ("weight_noise", "float"): "0",
    ("forget_bias", "float"): "1",
    ("is_valid", "bool"): "true",
    ("learns", "bool"): "true",
    ("keep_weights", "bool"): "true",
}


@dataclass(frozen=True)
class Passing:
    """An argument's name and type in Julia, what the raw function gets, and whether it counts from 1."""

    name: str
    type: str
    passed: str
    is_place: bool = False


def passing(argument: Argument) -> Passing:
    name = "dims" if argument.name == "axis" else local(argument.name)
    base = argument.type.base
    match argument.role:
        case Role.EXPR:
            return Passing(name, "Expression", f"{name}.id")
        case Role.OPTIONAL_EXPR:
            return Passing(name, "Union{Expression,Nothing}", f"to_id({name})")
        case Role.EXPRS:
            return Passing(name, "Expressions", f"counted(to_ids({name}))...")
        case Role.INDICES:
            is_place = argument.name not in AMOUNTS
            return Passing(name, "Integers", f"counted(to_list(:{name}, {name}, {int(is_place)}))...", is_place)
        case Role.FLOATS:
            return Passing(name, "AbstractArray{<:Real}", f"counted(to_floats({name}))...")
        case Role.SHAPE:
            return Passing(name, "Sizes", f"Ref(to_shape({name}, batch))")
        case Role.HANDLE:
            return Passing(name, HANDLES[base], name)
        case Role.TEXT:
            return Passing(name, "AbstractString", f"to_text({name})")
        case Role.NUMBER if base == "bool":
            return Passing(name, "Bool", name)
        case Role.NUMBER if base in ("float", "double"):
            return Passing(name, "Real", f"{SCALARS[base].julia}({name})")
        case Role.NUMBER:
            is_place = argument.name in PLACES
            passed = f"to_integer({SCALARS[base].julia}, :{name}, {name}, {int(is_place)})"
            return Passing(name, "Integer", passed, is_place)


def name_of(wrapper: Wrapper) -> str:
    changes = wrapper.result in (Result.STATUS, Result.OUTPUT) and not wrapper.owner.type.is_const
    return wrapper.name + "!" if changes and not wrapper.name.startswith("check_") else local(wrapper.name)


def default_of(wrapper: Wrapper, argument: Argument) -> str | None:
    is_flag = argument.type.matches("bool") and not wrapper.name.startswith("set_")
    fallback = "false" if is_flag else "nothing" if argument.role == Role.OPTIONAL_EXPR else None
    is_operation = wrapper.result == Result.NODE
    return DEFAULTS.get((argument.name, argument.type.base), fallback) if is_flag or is_operation else fallback


def signature(wrapper: Wrapper, is_typed: bool) -> str:
    def declare(name: str, of: str) -> str:
        return f"{name}::{of}" if is_typed else name

    owner = declare(local(wrapper.owner.name), HANDLES[wrapper.owner.type.base])
    positional, keywords = [] if wrapper.source_of_graph() else [owner], []
    for argument in wrapper.arguments:
        how, default = passing(argument), default_of(wrapper, argument)
        if default:
            keywords.append(f"{declare(how.name, how.type)}={default}")
        else:
            positional.append(declare(how.name, how.type))
    if any(argument.role == Role.SHAPE for argument in wrapper.arguments):
        keywords.append(declare("batch", "Integer") + "=1")
    return f"{name_of(wrapper)}({', '.join(positional)}{'; ' if keywords else ''}{', '.join(keywords)})"


def doc_of(wrapper: Wrapper, names: dict[str, str]) -> str:
    doc = re.sub(r"`(dy_\w+)`", lambda found: f"`{names.get(found[1], 'Raw.' + found[1])}`", wrapper.doc())
    doc = re.sub(r"\baxis (\d)", lambda found: f"axis {int(found[1]) + 1}", doc)
    for c_words, julia_words in {
        "`axis`": "`dims`",
        "`end - 1`": "`stop`",
        "up to but not including `to": "up to `to",
        "unless that is 0": "unless that is `nothing`",
        "pass 0 for": "pass `nothing` for",
    }.items():
        doc = doc.replace(c_words, julia_words)
    places = [f"`{how.name}`" for how in map(passing, wrapper.arguments) if how.is_place]
    return doc + (f" Counted from 1: {', '.join(places)}." if places else "")


def function(wrapper: Wrapper, names: dict[str, str]) -> str:
    source, hows = wrapper.source_of_graph(), [passing(argument) for argument in wrapper.arguments]
    owner = f"graph_of({local(source.name)})" if source else local(wrapper.owner.name)
    call = ", ".join([f"Raw.{wrapper.function.name}", owner, *(how.passed for how in hows)])
    number = SCALARS[wrapper.number].julia if wrapper.number else ""
    body = {
        Result.NODE: f"add_node({call}{'; has_places=true' if any(how.is_place for how in hows) else ''})",
        Result.STATUS: f"attempt({call})",
        Result.OUTPUT: f"from_c(fetch_output({number}, {call}))",
        Result.NUMBER: f"from_c(invoke_held({call}))",
    }[wrapper.result]
    return f"{docstring(doc_of(wrapper, names), signature(wrapper, False))}{signature(wrapper, True)} =\n    {body}\n"


def choose(header: Header, by_hand: str) -> list[Wrapper]:
    return select(header, set(re.findall(r"\bRaw\.(dy_\w+)", by_hand)))


def write(header: Header, by_hand: str) -> str:
    wrappers = choose(header, by_hand)
    names = {wrapper.function.name: name_of(wrapper) for wrapper in wrappers}
    listed = textwrap.fill(" ".join(f":{name}," for name in sorted(set(names.values()))), 116)
    declaration = f"const GENERATED = [\n{textwrap.indent(listed, '    ')}\n]\nforeach(extend_or_export, GENERATED)\n"
    return "\n".join([NOTICE, declaration, *(function(wrapper, names) for wrapper in wrappers)])
