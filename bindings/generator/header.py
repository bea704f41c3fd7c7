"""Reads the declarations of a header that cbindgen wrote."""

import re
from dataclasses import dataclass, field

COMMENTS = r"((?:^[ \t]*//.*\n)*)"


@dataclass(frozen=True)
class Type:
    base: str
    pointers: int = 0
    is_const: bool = False
    # The length of an array, as C spells it.
    length: str = ""

    def matches(self, base: str, pointers: int = 0) -> bool:
        return (self.base, self.pointers) == (base, pointers)


FUNCTION_POINTER = Type("(*)")


@dataclass(frozen=True)
class Variable:
    name: str
    type: Type
    doc: str = ""


@dataclass(frozen=True)
class Constant:
    name: str
    value: str
    doc: str


@dataclass(frozen=True)
class Enum:
    name: str
    members: list[Constant]
    doc: str


@dataclass(frozen=True)
class Struct:
    name: str
    # An opaque struct has none.
    fields: list[Variable]
    doc: str


@dataclass(frozen=True)
class Function:
    name: str
    result: Type
    params: list[Variable]
    doc: str


@dataclass
class Header:
    constants: list[Constant] = field(default_factory=list)
    enums: dict[str, Enum] = field(default_factory=dict)
    aliases: dict[str, Variable] = field(default_factory=dict)
    structs: dict[str, Struct] = field(default_factory=dict)
    functions: list[Function] = field(default_factory=list)

    def holds_callback(self, of: Type) -> bool:
        if of.base in self.aliases:
            return self.holds_callback(self.aliases[of.base].type)
        fields = self.structs[of.base].fields if of.base in self.structs else []
        return of == FUNCTION_POINTER or any(self.holds_callback(f.type) for f in fields if f.type.base != of.base)

    def only_adds_nodes(self, function: Function) -> bool:
        """Such a call is short, and runs none of the caller's code: callbacks wait for evaluation."""
        return function.result.matches("dy_expr") and not any(self.holds_callback(p.type) for p in function.params)


def split(text: str, separator: str) -> list[tuple[str, str]]:
    """Cuts at each separator outside brackets, and gives each piece's comment and code."""
    pieces: list[tuple[str, str]] = []
    start = depth = 0
    for token in re.finditer(r"//.*|[(){};,]", text + separator):
        depth += {"(": 1, "{": 1, ")": -1, "}": -1}.get(token[0], 0)
        if token[0] == separator and depth == 0:
            piece = text[start : token.start()]
            parts = re.fullmatch(r"((?:\s*//[^\n]*\n)*)(.*)", piece, re.DOTALL)
            if parts and parts[2].strip():
                pieces.append((comment_text(parts[1]), parts[2].strip()))
            start = token.end()
    return pieces


def comment_text(lines: str) -> str:
    last_block = lines.strip().split("\n\n")[-1]
    return " ".join(word for line in last_block.splitlines() for word in line.strip().removeprefix("//").split())


def variable(code: str, doc: str = "") -> Variable:
    if pointer := re.match(r"[^(]*\(\*(\w+)\)\(", code):
        return Variable(pointer[1], FUNCTION_POINTER, doc)
    parts = re.fullmatch(r"([\w\s*]*[\s*])(\w+)(?:\[(\w+)\])?", code)
    if not parts:
        raise ValueError(f"cannot read the declaration `{code}`")
    words = re.findall(r"\w+", parts[1])
    base = " ".join(word for word in words if word not in ("const", "struct", "enum"))
    return Variable(parts[2], Type(base, parts[1].count("*"), "const" in words, parts[3] or ""), doc)


def enum(name: str, body: str, doc: str) -> Enum:
    members: list[Constant] = []
    for member_doc, code in split(body, ","):
        member, _, value = (part.strip() for part in code.partition("="))
        members.append(Constant(member, value or str(int(members[-1].value) + 1 if members else 0), member_doc))
    return Enum(name, members, doc)


def parse(text: str) -> Header:
    header = Header()
    define = re.compile(COMMENTS + r"^#define (\w+) (.+)\n", re.MULTILINE)
    header.constants = [Constant(name, value, comment_text(doc)) for doc, name, value in define.findall(text)]
    text = re.sub(r"(?ms)^#ifdef __cplusplus$.*?^#endif[^\n]*\n", "", define.sub("", text))
    for doc, code in split(re.sub(r"(?m)^#.*\n", "", text), ";"):
        if found := re.fullmatch(r"typedef enum \w+ \{(.*)\} (\w+)", code, re.DOTALL):
            header.enums[found[2]] = enum(found[2], found[1], doc)
        elif found := re.fullmatch(r"typedef struct \w+ (?:\{(.*)\} )?(\w+)", code, re.DOTALL):
            fields = [variable(member, about) for about, member in split(found[1] or "", ";")]
            header.structs[found[2]] = Struct(found[2], fields, doc)
        elif code.startswith("typedef "):
            alias = variable(code.removeprefix("typedef "), doc)
            header.aliases[alias.name] = alias
        else:
            head, _, rest = code.partition("(")
            params = [variable(param) for _, param in split(rest[:-1], ",") if param != "void"]
            header.functions.append(Function(variable(head).name, variable(head).type, params, doc))
    return header
