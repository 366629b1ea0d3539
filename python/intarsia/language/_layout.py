"""Layouts, which say where the elements of a tile live."""

import functools
import itertools
import math
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from intarsia import _native
from intarsia._errors import InvalidInput
from intarsia.language._buffer import Buffer, tile_of
from intarsia.language._drawing import Cell, draw
from intarsia.language._scalar import Index, Shape, from_index, from_size, index_of, refuse, sizes_of, term_of
from intarsia.language._trace import current


def _constants(shape: Shape) -> tuple[int, ...]:
    sizes = [size.constant or 0 for size in sizes_of(shape)]
    if 0 in sizes:
        refuse("a shape of positive constants", shape)
    return tuple(sizes)


def _as_list(results: Any) -> list[Any]:
    return list(results) if isinstance(results, Sequence) else [results]


def _trace_map(shape: Sequence[int], function: Callable[..., Any]) -> _native.IndexMap:
    sizes = sizes_of(shape)
    exprs = []
    for result in _as_list(function(*map(from_index, _native.axes(sizes)))):
        if (expr := term_of(result).expr) is None:
            raise InvalidInput(
                "a layout is made of +, -, *, //, %, ^, min, max, T.if_then_else, shifts by constants and "
                "masks of low bits"
            )
        exprs.append(expr)
    return _native.IndexMap(sizes, exprs)


def _row_major(point: Sequence[Any], shape: Sequence[int]) -> Any:
    return sum(index * math.prod(shape[axis + 1 :]) for axis, index in enumerate(point))


def _points(shape: Sequence[int]) -> Iterator[tuple[int, ...]]:
    return itertools.product(*map(range, shape))


def _reach(index_map: _native.IndexMap, shape: Sequence[int]) -> list[int]:
    """The extent of each result. It is found by enumeration, since the algebra's ranges may be too wide."""
    images = (index_map.at([_native.Expr(index) for index in point]) for point in _points(shape))
    return [max(result.constant or 0 for result in axis) + 1 for axis in zip(*images, strict=True)]


class Layout:
    """Where a shared buffer keeps each element: at the row-major position of `forward_fn(*indices)`.

    >>> padded = Layout((4, 8), lambda i, j: i * 9 + j)
    >>> padded(1, 2)
    (11,)
    """

    def __init__(self, shape: Shape, forward_fn: Callable[..., Any]) -> None:
        self.shape = self._domain = _constants(shape)
        self._map = _trace_map(self.shape, forward_fn)

    def __call__(self, *indices: Index) -> tuple[Any, ...]:
        return self._at(indices)

    def map_forward_index(self, indices: Sequence[Index]) -> list[Any]:
        return list(self(*indices))

    def get_input_shape(self) -> list[int]:
        return list(self.shape)

    def get_output_shape(self) -> list[int]:
        return list(self._extents)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.shape} -> {self._map})"

    def _repr_svg_(self) -> str:
        return draw(repr(self), self.shape, self._cell)

    @functools.cached_property
    def _extents(self) -> list[int]:
        return _reach(self._map, self._domain)

    def _at(self, indices: Sequence[Index]) -> tuple[Any, ...]:
        shape = self._domain
        inside = (
            not isinstance(i, int) or 0 <= i < extent for i, extent in zip(indices, shape, strict=False)
        )
        if len(indices) != len(shape) or not all(inside):
            refuse(f"a point in {shape}", tuple(indices))
        return tuple(map(from_size, self._map.at([index_of(index) for index in indices])))

    def _cell(self, point: Sequence[int]) -> Cell:
        """Coloured by the group of four banks that it would be in, were its elements of 32 bits."""
        offset = _row_major(self(*point), self.get_output_shape())
        return Cell(str(offset), offset // 4 % 8 / 8)

    def _annotate(self, builder: _native.Builder, tile: _native.Tile) -> None:
        builder.arrange(tile, self._map)


class Fragment(Layout):
    """Which thread holds each element of a fragment, and in which of its registers.

    Args:
        forward_fn: Gives both. Otherwise `forward_thread_fn` gives the thread.
        replicate: How many threads hold each element. If more than one, those two functions take one more
            index, the copy's number.
        forward_index_fn: Gives the register. Without it a thread holds its elements in row-major order.
    """

    def __init__(
        self,
        shape: Shape,
        forward_fn: Callable[..., Any] | None = None,
        forward_thread_fn: Callable[..., Any] | None = None,
        replicate: int = 1,
        forward_index_fn: Callable[..., Any] | None = None,
    ) -> None:
        self.shape = _constants(shape)
        self._domain = _constants([*self.shape, replicate])

        def owner(*indices: Any) -> list[Any]:
            point, given = indices[:-1], indices if replicate > 1 else indices[:-1]
            if forward_fn:
                thread, register = forward_fn(*given)
            elif forward_thread_fn:
                thread = forward_thread_fn(*given)
                register = forward_index_fn(*point) if forward_index_fn else self._rank(thread, point)
            else:
                raise InvalidInput("a Fragment needs forward_fn or forward_thread_fn")
            if isinstance(register, Sequence):
                extents = _reach(_trace_map(self._domain, lambda *_: register), self._domain)
                return [thread, _row_major(register, extents)]
            return [thread, register]

        self._map = _trace_map(self._domain, owner)

    def __call__(self, *indices: Index, replica: Index = 0) -> tuple[Any, ...]:
        """The thread and the register."""
        return self._at([*indices, replica])

    def map_forward_thread(self, indices: Sequence[Index]) -> list[Any]:
        return [self(*indices)[0]]

    def map_forward_index(self, indices: Sequence[Index]) -> list[Any]:
        return [self(*indices)[1]]

    def get_thread_size(self) -> int:
        return self._extents[0]

    def get_output_shape(self) -> list[int]:
        return self._extents[1:]

    def _rank(self, thread: Any, point: Sequence[Any]) -> Any:
        """How many elements come before `point` in its thread."""
        threads = _trace_map(self._domain, lambda *_: thread)
        held: Counter[int | None] = Counter()
        ranks = []
        for each in _points(self.shape):
            holder = threads.at(sizes_of([*each, 0]))[0].constant
            ranks.append(held[holder])
            held[holder] += 1
        return from_index(_native.lookup(ranks, index_of(_row_major(point, self.shape))))

    def _cell(self, point: Sequence[int]) -> Cell:
        thread, register = self(*point)
        return Cell(f"T{thread}:{register}", thread * 3 % 8 / 8)

    def _annotate(self, builder: _native.Builder, tile: _native.Tile) -> None:
        builder.partition(tile, self._map)


class Swizzle(Layout):
    """The usual swizzle. As an annotation it leaves the compiler free to fit one to the accesses."""

    def __init__(self, shape: Shape, element_bytes: int) -> None:
        extents = _constants(shape)
        group = 16 // element_bytes
        # The 32 banks are 8 groups wide. Rows that are shorter share them, and then a mask.
        masks = math.gcd(extents[-1] // group, 8) if len(extents) > 1 and extents[-1] % group == 0 else 1

        def place(*point: Any) -> list[Any]:
            *outer, column = point
            mask = outer[-1] // (8 // masks) % masks if outer else 0
            return [*outer, (column // group ^ mask) * group + column % group]

        super().__init__(extents, place)
        self._group = group

    def _cell(self, point: Sequence[int]) -> Cell:
        offset = _row_major(self(*point), self.shape)
        return Cell(str(offset), offset // self._group % 8 / 8)

    def _annotate(self, builder: _native.Builder, tile: _native.Tile) -> None:
        builder.swizzle(tile)


def make_swizzled_layout(buffer: Buffer, *hints: object, **more_hints: object) -> Layout:
    """Moves each row's groups of 16 bytes, by an xor with the row, so that a column spans the banks."""
    return Swizzle(buffer.shape, buffer.dtype.bytes)


def annotate_layout(layout_map: Mapping[Buffer, Layout]) -> None:
    """Gives shared buffers a `Layout`, and fragments a `Fragment`. Neither changes any result."""
    builder = current().kernel_builder("T.annotate_layout")
    for buffer, layout in layout_map.items():
        if not isinstance(layout, Layout):
            refuse("a Layout or a Fragment", layout)
        layout._annotate(builder, tile_of(buffer))
