"""Allocations."""

from typing import Any

from intarsia import _native
from intarsia.language._buffer import Buffer, Variable
from intarsia.language._scalar import Operand, Shape, refuse, sizes_of
from intarsia.language._trace import current
from intarsia.language._types import DType

_MEMORIES = {
    "shared": _native.Memory.SHARED,
    "shared.dyn": _native.Memory.SHARED,
    "local.fragment": _native.Memory.FRAGMENT,
    "local": _native.Memory.LOCAL,
    "local.var": _native.Memory.LOCAL,
}


def _allocate(shape: Shape, dtype: Any, scope: str) -> Buffer:
    trace = current()
    trace.kernel_builder("an allocation")
    if scope not in _MEMORIES:
        refuse(f"a scope among {', '.join(_MEMORIES)}", scope)
    buffer = Buffer(lambda builder: builder.allocate(_MEMORIES[scope], DType(dtype), sizes_of(shape)), scope)
    buffer.handle.region = trace.regions[0]
    return buffer


def alloc_shared(shape: Shape, dtype: Any, scope: str = "shared.dyn") -> Buffer:
    """Uninitialised memory that the threads of a block share."""
    return _allocate(shape, dtype, scope)


def alloc_fragment(shape: Shape, dtype: Any, scope: str = "local.fragment") -> Buffer:
    """An uninitialised tile that is spread over the registers of a block's threads."""
    return _allocate(shape, dtype, scope)


def alloc_local(shape: Shape, dtype: Any, scope: str = "local") -> Buffer:
    """Uninitialised memory of which each thread has its own."""
    return _allocate(shape, dtype, scope)


def alloc_var(dtype: Any, init: "Operand | str | None" = None, scope: str = "local.var") -> Variable:
    """A number that each thread may change by assignment. It starts as `init`, or as zero."""
    buffer = _allocate(1, dtype, "local.var")
    buffer[0] = 0 if init is None or isinstance(init, str) else init  # A str in this place is the scope.
    return Variable(buffer, [_native.Expr(0)])


def alloc_reducer(shape: Shape, dtype: Any, op: str = "sum", replication: str | None = None) -> Buffer:
    """A fragment. Any fragment may gather `x[i] += ...` from the iterations of a parallel loop."""
    return alloc_fragment(shape, dtype)


def finalize_reducer(reducer: Buffer, **hints: object) -> None:
    """Does nothing: a reduction is complete when its loop ends."""
