"""How cgo, Go and Julia spell C's numbers."""

from typing import NamedTuple


class Scalar(NamedTuple):
    cgo: str
    go: str
    julia: str


SCALARS = {
    "bool": Scalar("bool", "bool", "Bool"),
    "char": Scalar("char", "byte", "Cchar"),
    "double": Scalar("double", "float64", "Float64"),
    "float": Scalar("float", "float32", "Float32"),
    "int": Scalar("int", "int32", "Cint"),
    "intptr_t": Scalar("intptr_t", "int", "Int"),
    "long": Scalar("long", "int", "Clong"),
    "long long": Scalar("longlong", "int64", "Clonglong"),
    "ptrdiff_t": Scalar("ptrdiff_t", "int", "Cptrdiff_t"),
    "size_t": Scalar("size_t", "uint", "Csize_t"),
    "uintptr_t": Scalar("uintptr_t", "uintptr", "UInt"),
    "unsigned char": Scalar("uchar", "byte", "Cuchar"),
    "unsigned int": Scalar("uint", "uint32", "Cuint"),
    "unsigned long": Scalar("ulong", "uint", "Culong"),
    "unsigned long long": Scalar("ulonglong", "uint64", "Culonglong"),
    **{f"int{bits}_t": Scalar(f"int{bits}_t", f"int{bits}", f"Int{bits}") for bits in (8, 16, 32, 64)},
    **{f"uint{bits}_t": Scalar(f"uint{bits}_t", f"uint{bits}", f"UInt{bits}") for bits in (8, 16, 32, 64)},
}
