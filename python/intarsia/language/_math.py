"""Functions of numbers. Those that sizes are made of stay Python's on Python's numbers."""

import builtins
import functools
import math
import operator
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from intarsia.language._scalar import Operand, Scalar, apply, cast, term_of
from intarsia.language._types import DType


def traced(name: str, on_constants: Callable[..., Any] | None = None) -> Callable[..., Any]:
    """The function of `kernel::compute` that has this name."""

    def function(*operands: Operand) -> Any:
        if on_constants and all(isinstance(operand, int | float | np.number) for operand in operands):
            return on_constants(*operands)
        return apply(name, *operands)

    function.__name__ = function.__qualname__ = name
    return function


ceildiv = traced("ceildiv", lambda a, b: -(-a // b))
floordiv = traced("floordiv", operator.floordiv)
floormod = traced("mod", operator.mod)
absolute = traced("abs", builtins.abs)


def _extreme(name: str, builtin: Callable[..., Any]) -> Callable[..., Any]:
    def function(*arguments: Any, **keywords: Any) -> Any:
        if len(arguments) == 1 and isinstance(arguments[0], Iterable):
            arguments = (list(arguments[0]),)
        operands = arguments[0] if len(arguments) == 1 else arguments
        if keywords or not any(isinstance(operand, Scalar) for operand in operands):
            return builtin(*arguments, **keywords)
        return functools.reduce(traced(name), operands)

    function.__name__ = function.__qualname__ = name
    return function


minimum = _extreme("min", builtins.min)
maximum = _extreme("max", builtins.max)


def if_then_else(condition: Operand, true_value: Operand, false_value: Operand) -> Scalar:
    """Picks one of two numbers, both of which are computed."""
    return apply("select", condition, true_value, false_value)


def all_of(*conditions: Operand) -> Scalar:
    return functools.reduce(operator.and_, (cast(each, "bool") for each in conditions), cast(True, "bool"))


def any_of(*conditions: Operand) -> Scalar:
    return functools.reduce(operator.or_, (cast(each, "bool") for each in conditions), cast(False, "bool"))


def cast_to(dtype: Any, value: Operand) -> Scalar:
    """`T.cast`, with the type first."""
    return cast(value, dtype)


def reinterpret(value: Any, dtype: Any) -> Scalar:
    """The same bits as another type of the same width. The type may also come first."""
    if isinstance(dtype, Scalar | int | float):
        value, dtype = dtype, value
    return Scalar(lambda builder: builder.reinterpret(term_of(value), DType(dtype)))


def infinity(dtype: Any) -> Operand:
    """For an integer type, its largest value."""
    return math.inf if DType(dtype).is_float else max_value(dtype)


def max_value(dtype: Any) -> Scalar:
    """The largest finite value of a type."""
    element = DType(dtype)
    if element == "bfloat16":
        return cast((2 - 2**-7) * 2.0**127, element)
    return cast(float(np.finfo(element).max) if element.is_float else math.inf, element)


def min_value(dtype: Any) -> Scalar:
    """The smallest finite value of a type."""
    element = DType(dtype)
    return cast(-max_value(element) if element.is_float else 0 if element == "bool" else -math.inf, element)
