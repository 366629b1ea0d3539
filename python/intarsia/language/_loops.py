"""What a traced `for` runs over."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NoReturn

from intarsia import _native
from intarsia._errors import InvalidInput
from intarsia.language._buffer import span
from intarsia.language._scalar import Index, Scalar, apply, from_index, index_of, term_of
from intarsia.language._trace import current


@dataclass
class Range:
    """One loop, or a nest of them."""

    open: Callable[[_native.Builder], Any]
    """Opens the loops, and returns what the `for` binds."""
    depth: int = 1
    is_parallel: bool = False

    def __iter__(self) -> NoReturn:
        raise InvalidInput("only a `for` statement in a T.prim_func or T.macro can run over this loop")


def _counted(
    open_loop: Callable[[_native.Builder, _native.Expr], _native.Expr],
    start: Index,
    stop: "Index | None",
    step: "Index | None",
) -> Range:
    current().kernel_builder("a traced loop")
    if stop is None:
        start, stop = 0, start
    first, end, stride = (from_index(index_of(bound)) for bound in (start, stop, 1 if step is None else step))
    known = term_of(stride).constant
    if known == 0:
        raise InvalidInput("a loop's step cannot be 0")
    # A step that is not a constant counts upwards.
    count = (
        apply("ceildiv", first - end, -stride)
        if (known or 0) < 0
        else apply("ceildiv", end - first, apply("max", stride, 1))
    )
    extent = span(count)
    return Range(lambda builder: first + from_index(open_loop(builder, extent)) * stride)


def _hinted(kind: _native.Loop, start: Index, stop: "Index | None", step: "Index | None") -> Range:
    return _counted(lambda builder, extent: builder.open_loop(kind, extent), start, stop, step)


def serial(start: Index, stop: "Index | None" = None, step: "Index | None" = None, **hints: object) -> Range:
    """A loop over `range(start, stop, step)`, in order."""
    return _hinted(_native.Loop.SERIAL, start, stop, step)


def unroll(start: Index, stop: "Index | None" = None, step: "Index | None" = None, **hints: object) -> Range:
    """As `serial`, and unrolled if its length is a small constant."""
    return _hinted(_native.Loop.UNROLLED, start, stop, step)


def vectorized(start: Index, stop: "Index | None" = None, **hints: object) -> Range:
    """Independent iterations, as the lanes of a vector. Each access is as wide as its layout allows."""
    return _hinted(_native.Loop.VECTORIZED, start, stop, None)


def pipelined(start: Index, stop: "Index | None" = None, num_stages: int = 0, **hints: object) -> Range:
    """As `serial`, and its copies to shared memory may run up to `num_stages` - 1 iterations ahead."""
    return _counted(
        lambda builder, extent: builder.open_pipeline(extent, max(num_stages, 1)), start, stop, None
    )


def _extents(extents: Sequence[Index]) -> list[_native.Expr]:
    current().kernel_builder("a traced loop")
    if not extents:
        raise InvalidInput("a loop needs at least one extent")
    return [span(extent) for extent in extents]


def _counters(indices: Sequence[_native.Expr]) -> Scalar | list[Scalar]:
    return from_index(indices[0]) if len(indices) == 1 else [from_index(index) for index in indices]


def parallel(*extents: Index, **hints: object) -> Range:
    """Independent iterations, which the threads of the block share out."""
    sizes = _extents(extents)
    return Range(lambda builder: _counters(builder.open_spread(sizes)), is_parallel=True)


def grid(*extents: Index) -> Range:
    """Serial loops, the first outermost."""
    sizes = _extents(extents)
    return Range(
        lambda builder: _counters([builder.open_loop(_native.Loop.SERIAL, size) for size in sizes]),
        len(sizes),
    )
