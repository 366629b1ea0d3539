"""A launch: the grid of blocks, and the threads of each."""

import math
import operator
from collections.abc import Iterator, Sequence
from typing import Any

from intarsia import _native
from intarsia.language._scalar import Index, Scalar, from_index, refuse, sizes_of
from intarsia.language._trace import current, statement


class _OnlyIndex(Scalar):
    """Lets a grid of one axis be bound both `as bx` and `as (bx,)`."""

    def __iter__(self) -> Iterator[Scalar]:
        yield self


class Kernel:
    """`with T.Kernel(x, y, threads=128) as (bx, by)` runs its body once for each block of the grid.

    `threads` may be a tuple, whose first axis changes fastest.
    """

    def __init__(self, *blocks: Index, threads: int | Sequence[int] | None = None, **hints: object) -> None:
        counts = threads if isinstance(threads, Sequence) else [128 if threads is None else threads]
        self._threads = [operator.index(count) for count in counts]
        if not 1 <= len(counts) <= 3 or min(self._threads) < 1:
            refuse("one to three positive numbers of threads", threads)
        self._grid = sizes_of(blocks or 1)

    def __enter__(self) -> Any:
        trace = current()
        self._origin = trace.origin
        builder = _native.Builder(trace.parameters, self._grid, math.prod(self._threads))
        trace.open_kernel(builder, [*self._threads, 1, 1][:3])
        indices = builder.block_indices()
        if len(indices) == 1:
            return _OnlyIndex(lambda _: _native.Term(indices[0]))
        return [from_index(index) for index in indices]

    def __exit__(self, error: type[BaseException] | None, *details: object) -> None:
        if error is None:
            current().move_to(self._origin)
            current().close_kernel()


def get_thread_binding(dim: int = 0) -> Scalar:
    """The position of this thread along one axis of its block."""
    trace = current()
    thread = from_index(trace.kernel_builder("T.get_thread_binding").thread_index())
    return thread // math.prod(trace.threads[:dim]) % get_thread_extent(dim)


def get_thread_bindings() -> list[Scalar]:
    return [get_thread_binding(dim) for dim in range(3)]


def get_thread_extent(dim: int = 0) -> int:
    current().kernel_builder("T.get_thread_extent")
    if dim not in range(3):
        refuse("an axis of 0, 1 or 2", dim)
    return current().threads[dim]


def get_block_binding(dim: int = 0) -> Scalar:
    """The position of this block along one axis of the grid."""
    indices = current().kernel_builder("T.get_block_binding").block_indices()
    return from_index(indices[dim] if dim < len(indices) else _native.Expr(0))


def thread_binding(start: int, stop: int | None = None, thread: str = "threadIdx.x") -> Scalar:
    """The older spelling of `get_thread_binding`."""
    names = ["threadIdx.x", "threadIdx.y", "threadIdx.z"]
    if thread not in names:
        refuse(" or ".join(names), thread)
    return get_thread_binding(names.index(thread))


def sync_threads() -> None:
    """Waits for all the threads of the block. The compiler adds those that are needed by itself."""
    statement("T.sync_threads").barrier()


def use_swizzle(panel_size: int, order: str = "row", enable: bool = True) -> None:
    """Asks that blocks run in bands of `panel_size` rows of the grid, so that they share the cache."""
    if enable:
        current().kernel_builder("T.use_swizzle").raster(panel_size)
