"""Writes Go's raw layer: one function for each export, with Go's types."""

from go_text import NOTICE, block, comment, exported, local
from header import FUNCTION_POINTER, Function, Header, Struct, Type
from scalars import SCALARS


def go_type(of: Type) -> str:
    length = f"[{of.length}]" if of.length else ""
    if of == FUNCTION_POINTER:
        return "unsafe.Pointer"
    if of.base == "void":
        return length + "*" * (of.pointers - 1) + "unsafe.Pointer" if of.pointers else ""
    return length + "*" * of.pointers + (SCALARS[of.base].go if of.base in SCALARS else exported(of.base))


def to_c(header: Header, of: Type, value: str) -> str:
    if of == FUNCTION_POINTER:
        return f"(*[0]byte)({value})"
    if of.base == "void":
        return value
    name = "C." + (SCALARS[of.base].cgo if of.base in SCALARS else of.base)
    if of.pointers:
        return f"({'*' * of.pointers}{name})(unsafe.Pointer({value}))"
    if of.base in header.enums:
        return f"uint32({value})"
    return f"*(*{name})(unsafe.Pointer(&{value}))" if of.base in header.structs else f"{name}({value})"


def body(header: Header, result: Type, call: str) -> str:
    if result.matches("void"):
        return call
    if result.pointers:
        return f"return ({go_type(result)})(unsafe.Pointer({call}))"
    if result.base in header.structs:
        return f"outcome := {call}\n\treturn *(*{go_type(result)})(unsafe.Pointer(&outcome))"
    return f"return {go_type(result)}({call})"


def function(header: Header, of: Function) -> str:
    params = ", ".join(f"{local(param.name)} {go_type(param.type)}" for param in of.params)
    call = f"C.{of.name}({', '.join(to_c(header, param.type, local(param.name)) for param in of.params)})"
    signature = f"func {exported(of.name)}({params}) {go_type(of.result)}".strip()
    doc = comment(f"{exported(of.name)} calls {of.name}. {of.doc}")
    return f"{doc}{signature} {{\n\t{body(header, of.result, call)}\n}}\n"


def struct(of: Struct) -> str:
    name = exported(of.name)
    doc = comment(f"{name} is {of.name}. {of.doc}")
    if not of.fields:
        return f"{doc}type {name} struct{{ _ [0]byte }}\n"
    fields = [(field.doc, f"{exported(field.name)} {go_type(field.type)}") for field in of.fields]
    same_size = f"var _ [unsafe.Sizeof({name}{{}})]byte = [C.sizeof_{of.name}]byte{{}}\n"
    return doc + block(f"type {name} struct", fields, "{") + "\n" + same_size


def write(header: Header) -> str:
    # Together, the two directives let Go keep a call's arguments on its stack.
    quick = [f.name for f in header.functions if header.only_adds_nodes(f) and any(p.type.pointers for p in f.params)]
    directives = "".join(f"#cgo noescape {name}\n#cgo nocallback {name}\n" for name in quick)
    # Handles point to C's memory. Given a body with no pointers, cgo does not spend time finding that out.
    bodies = "".join(f"struct {of.name} {{ char opaque; }};\n" for of in header.structs.values() if not of.fields)
    parts = [
        NOTICE,
        "package raw\n",
        f'/*\n#cgo pkg-config: dynet_rs\n{directives}#include <dynet_rs.h>\n{bodies}*/\nimport "C"\n',
        'import "unsafe"\n',
    ]
    parts += [comment(c.doc) + f"const {c.name} = C.{c.name}\n" for c in header.constants]
    for alias in header.aliases.values():
        name = exported(alias.name)
        parts.append(comment(f"{name} is {alias.name}. {alias.doc}") + f"type {name} = {go_type(alias.type)}\n")
    for enum in header.enums.values():
        name = exported(enum.name)
        parts.append(comment(f"{name} is {enum.name}. {enum.doc}") + f"type {name} = int32\n")
        parts.append(block("const", [(member.doc, f"{member.name} = {member.value}") for member in enum.members]))
    parts += [struct(of) for of in header.structs.values()]
    parts += [function(header, of) for of in header.functions]
    return "\n".join(parts)
