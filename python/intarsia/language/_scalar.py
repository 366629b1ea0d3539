"""The numbers that a kernel computes."""

import numbers
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NoReturn, TypeAlias

import numpy as np

from intarsia import _native
from intarsia._errors import InvalidInput
from intarsia.language._trace import Scoped, current
from intarsia.language._types import DType

Operand: TypeAlias = "Scalar | float"
Index: TypeAlias = "Scalar | int"
Shape: TypeAlias = "Index | Iterable[Index]"


def _operator(function: str, is_reflected: bool = False) -> Callable[["Scalar", Any], "Scalar"]:
    def method(self: "Scalar", other: Any) -> "Scalar":
        if function in ("eq", "ne") and (other is None or isinstance(other, str)):
            return NotImplemented  # type: ignore[no-any-return]
        return apply(function, other, self) if is_reflected else apply(function, self, other)

    return method


class Scalar:
    """A number that is known only when the kernel runs. Python's operators build on it."""

    __array_ufunc__ = None  # NumPy's scalars then leave arithmetic to us.

    def __init__(self, make: Callable[[_native.Builder], _native.Term]) -> None:
        self._term = Scoped(make)

    @property
    def term(self) -> _native.Term:
        return self._term.get()

    @property
    def dtype(self) -> DType:
        return DType(self._term.first.type)

    def astype(self, dtype: Any) -> "Scalar":
        return cast(self, dtype)

    def __repr__(self) -> str:
        expr = self._term.first.expr
        return f"<{self.dtype} value>" if expr is None else str(expr)

    def _constant(self, advice: str) -> float:
        constant = self.term.constant
        if constant is None:
            raise InvalidInput(f"{self} is known only when the kernel runs: {advice}")
        return constant

    def __bool__(self) -> bool:
        return bool(self._constant("only the body of a T.prim_func or T.macro can branch on it"))

    def __index__(self) -> int:
        return int(self._constant("a Python int is needed here (to cast it, use astype)"))

    def __float__(self) -> float:
        return float(self._constant("use astype to cast it, and T's functions in place of Python's"))

    def __iter__(self) -> Iterator["Scalar"]:
        raise InvalidInput("one number cannot be unpacked or iterated over")

    def __neg__(self) -> "Scalar":
        return apply("neg", self)

    def __pos__(self) -> "Scalar":
        return self

    def __abs__(self) -> "Scalar":
        return apply("abs", self)

    def __invert__(self) -> "Scalar":
        return apply("invert", self)

    def __divmod__(self, other: Operand) -> tuple["Scalar", "Scalar"]:
        return self // other, self % other

    __add__, __radd__ = _operator("add"), _operator("add", True)
    __sub__, __rsub__ = _operator("sub"), _operator("sub", True)
    __mul__, __rmul__ = _operator("mul"), _operator("mul", True)
    __truediv__, __rtruediv__ = _operator("truediv"), _operator("truediv", True)
    __floordiv__, __rfloordiv__ = _operator("floordiv"), _operator("floordiv", True)
    __mod__, __rmod__ = _operator("mod"), _operator("mod", True)
    __pow__, __rpow__ = _operator("pow"), _operator("pow", True)
    __and__, __rand__ = _operator("and"), _operator("and", True)
    __or__, __ror__ = _operator("or"), _operator("or", True)
    __xor__, __rxor__ = _operator("xor"), _operator("xor", True)
    __lshift__, __rlshift__ = _operator("shl"), _operator("shl", True)
    __rshift__, __rrshift__ = _operator("shr"), _operator("shr", True)
    __lt__, __le__, __gt__, __ge__ = _operator("lt"), _operator("le"), _operator("gt"), _operator("ge")
    __eq__, __ne__ = _operator("eq"), _operator("ne")  # type: ignore[assignment]
    __hash__ = object.__hash__


def term_of(value: object) -> _native.Term:
    if isinstance(value, Scalar):
        return value.term
    if isinstance(value, bool | np.bool_):
        return _native.Term.truth(bool(value))
    if isinstance(value, numbers.Integral):
        if not -(2**63) <= int(value) < 2**64:
            raise InvalidInput(f"{value} does not fit in 64 bits")
        # The upper half of uint64 has the bits of the negative numbers.
        return _native.Term(_native.Expr((int(value) + 2**63) % 2**64 - 2**63))
    if not isinstance(value, numbers.Real):
        refuse("a number", value)
    return _native.Term.real(float(value))


def refuse(expected: str, value: object) -> NoReturn:
    raise InvalidInput(f"expected {expected}, got {value!r:.80}")


def apply(function: str, *operands: Operand) -> Scalar:
    """One of the functions of `kernel::compute`."""
    return Scalar(lambda builder: builder.compute(function, [term_of(operand) for operand in operands]))


def cast(value: Operand, dtype: Any) -> Scalar:
    """Converts a number. From float to integer it rounds towards zero, and saturates."""
    return Scalar(lambda builder: builder.convert(term_of(value), DType(dtype)))


def from_index(index: _native.Expr) -> Scalar:
    return Scalar(lambda _: _native.Term(index))


def from_size(size: _native.Expr) -> Index:
    """A size that is constant is Python's own int."""
    return from_index(size) if size.constant is None else size.constant


def index_of(value: object) -> _native.Expr:
    """Any integer, one that was read from memory too, as a subscript or an extent."""
    return current().builder.to_index(term_of(value))


def sizes_of(shape: Shape) -> list[_native.Expr]:
    """The extents of a buffer, grid or layout, which are known before a kernel starts."""
    sizes = []
    for extent in [shape] if isinstance(shape, Scalar) or not isinstance(shape, Iterable) else shape:
        size = term_of(extent).expr
        if size is None or (size.constant or 0) < 0:
            refuse("a size, made of integers and T.dynamic", extent)
        sizes.append(size)
    return sizes


def dynamic(name: str, dtype: Any = "int32") -> Any:
    """A size that each call takes from its arguments' shapes. "m, n" gives two."""
    if DType(dtype).is_float:
        refuse("an integer type for a size", dtype)
    sizes = tuple(from_index(_native.Expr.size(word)) for word in name.replace(",", " ").split())
    return sizes[0] if len(sizes) == 1 else sizes


class _Dyn:
    """`T.dyn["n"]` is `T.dynamic("n")`."""

    def __getitem__(self, name: str | tuple[str, Any]) -> Any:
        return dynamic(name) if isinstance(name, str) else dynamic(*name)


dyn = _Dyn()
