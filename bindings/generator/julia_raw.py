"""Writes Julia's raw layer: one function for each export, under its C name."""

import re

from header import FUNCTION_POINTER, Function, Header, Struct, Type
from julia_text import NOTICE, docstring, local
from scalars import SCALARS


def julia_type(of: Type) -> str:
    if of == FUNCTION_POINTER:
        return "Ptr{Cvoid}"
    name = "Cvoid" if of.base == "void" else SCALARS[of.base].julia if of.base in SCALARS else of.base
    name = "Ptr{" * of.pointers + name + "}" * of.pointers
    return f"NTuple{{{of.length},{name}}}" if of.length else name


def struct(of: Struct) -> str:
    if not of.fields:
        return docstring(of.doc) + f"abstract type {of.name} end\n"
    fields = [docstring(f.doc, indent="    ") + f"    {local(f.name)}::{julia_type(f.type)}\n" for f in of.fields]
    return docstring(of.doc) + f"struct {of.name}\n{''.join(fields)}end\n"


def function(header: Header, of: Function) -> str:
    names = ", ".join(local(param.name) for param in of.params)
    typed = ", ".join(f"{local(param.name)}::{julia_type(param.type)}" for param in of.params)
    # A call that may run long or wait for a lock must not hold up other threads' collections.
    option = "" if header.only_adds_nodes(of) else "gc_safe=true "
    call = f"@ccall {option}library.{of.name}({typed})::{julia_type(of.result)}"
    return docstring(of.doc) + f"{of.name}({names}) =\n    {call}\n"


def write(header: Header) -> str:
    parts = [NOTICE]
    for constant in header.constants:
        value = re.sub(r"(?i)(?<=\d)u?l*\b", "", constant.value)
        parts.append(docstring(constant.doc) + f"const {constant.name} = {value}\n")
    parts += [docstring(a.doc) + f"const {a.name} = {julia_type(a.type)}\n" for a in header.aliases.values()]
    for enum in header.enums.values():
        members = "".join(f"    {member.name} = {member.value}\n" for member in enum.members)
        parts.append(docstring(enum.doc) + f"@enum {enum.name}::Int32 begin\n{members}end\n")
    parts += [struct(of) for of in header.structs.values()]
    return "\n".join(parts + [function(header, of) for of in header.functions])
