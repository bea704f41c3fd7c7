"""Decides which exports get a generated idiomatic wrapper, and what each of their arguments means."""

import re
from dataclasses import dataclass
from enum import Enum, auto

from header import Function, Header, Type, Variable

# The handles that the idiomatic layers have a type for.
HANDLES = ("dy_graph", "dy_model", "dy_param", "dy_trainer", "dy_softmax_layer")
# As many as one call in Go can hold.
MAX_HANDLES = 4
NUMBERS = ("bool", "float", "double", "uint32_t", "uint64_t", "size_t")
# These serve C++'s node numbers, deferred indices, forks and views of memory, which the idiomatic layers do not have.
RAW_ONLY = (
    "dy_graph_expr_at",
    "dy_graph_stamp",
    "dy_set_indices",
    "dy_model_is_shared",
    "dy_param_has_dense_gradient",
    "dy_param_set_gradient",
    "dy_param_add_to_gradient",
    "dy_softmax_layer_cluster_logits",
)


class Role(Enum):
    EXPR = auto()
    OPTIONAL_EXPR = auto()
    EXPRS = auto()
    INDICES = auto()
    FLOATS = auto()
    SHAPE = auto()
    HANDLE = auto()
    TEXT = auto()
    NUMBER = auto()


LISTS = {"dy_expr": Role.EXPRS, "uint32_t": Role.INDICES, "float": Role.FLOATS}


class Result(Enum):
    NODE = auto()
    STATUS = auto()
    # A number that comes through the last parameter.
    OUTPUT = auto()
    NUMBER = auto()


@dataclass(frozen=True)
class Argument:
    name: str
    role: Role
    type: Type


@dataclass(frozen=True)
class Wrapper:
    function: Function
    # The export's name, less its prefixes.
    name: str
    # The handle that the export takes first.
    owner: Variable
    arguments: list[Argument]
    result: Result
    number: str

    def source_of_graph(self) -> Argument | None:
        """The first argument that knows its graph, so that the caller need not pass one."""
        carriers = (a for a in self.arguments if a.role in (Role.EXPR, Role.EXPRS))
        return next(carriers, None) if self.owner.type.base == "dy_graph" else None

    def doc(self) -> str:
        sentences = re.split(r"(?<=\.) (?=[A-Z`])", self.function.doc)
        return " ".join(sentence for sentence in sentences if "deferred" not in sentence)


def is_handle(of: Type) -> bool:
    return of.base in HANDLES and of.pointers == 1


def role_of(param: Variable, is_counted: bool, doc: str) -> Role | None:
    of = param.type
    if is_counted:
        return LISTS.get(of.base) if of.is_const and of.pointers == 1 else None
    if of.matches("dy_expr"):
        is_optional = param.name.endswith("_mask") or re.search(rf"`{param.name}`( `\S+`)? unless that is 0", doc)
        return Role.OPTIONAL_EXPR if is_optional else Role.EXPR
    if is_handle(of) and of.base != "dy_graph":
        return Role.HANDLE
    if of.is_const and of.pointers == 1:
        return {"dy_shape": Role.SHAPE, "char": Role.TEXT}.get(of.base)
    return Role.NUMBER if of.base in NUMBERS and of.pointers == 0 else None


def arguments_of(params: list[Variable], doc: str) -> list[Argument] | None:
    arguments: list[Argument] = []
    rest = list(params)
    while rest:
        param = rest.pop(0)
        may_be_list = param.type.pointers > 0 and param.type.base != "dy_shape" and not is_handle(param.type)
        is_counted = may_be_list and bool(rest) and rest[0].type.matches("size_t")
        if is_counted and not re.search(r"(count|length|size)$", rest.pop(0).name):
            return None
        role = role_of(param, is_counted, doc)
        if role is None:
            return None
        arguments.append(Argument(param.name, role, param.type))
    return arguments


def describe(function: Function) -> Wrapper | None:
    """Gives None unless the meaning of every parameter follows from its type."""
    if not function.params or not is_handle(function.params[0].type) or function.name in RAW_ONLY:
        return None
    if sum(is_handle(param.type) for param in function.params) > MAX_HANDLES:
        return None
    owner, *params = function.params
    last, number = function.params[-1].type, ""
    if function.result.matches("dy_expr") and owner.type.base == "dy_graph":
        result = Result.NODE
    elif function.result.base in NUMBERS and function.result.pointers == 0:
        result, number = Result.NUMBER, function.result.base
    elif not function.result.matches("dy_error", 1):
        return None
    elif last.base in NUMBERS and last.pointers == 1 and not last.is_const:
        # A plural may stand for an array whose length is implied.
        if params.pop().name.endswith("s"):
            return None
        result, number = Result.OUTPUT, last.base
    else:
        result = Result.STATUS
    arguments = arguments_of(params, function.doc)
    name = function.name.removeprefix(owner.type.base + "_").removeprefix("dy_")
    return None if arguments is None else Wrapper(function, name, owner, arguments, result, number)


def select(header: Header, written_by_hand: set[str]) -> list[Wrapper]:
    described = (describe(function) for function in header.functions if function.name not in written_by_hand)
    return [wrapper for wrapper in described if wrapper]
