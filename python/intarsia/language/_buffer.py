"""Buffers, and the elements and slices that subscripts pick from them."""

from collections.abc import Callable, Sequence
from typing import Any, NoReturn, Self

from intarsia import _native
from intarsia._errors import InvalidInput, Unsupported
from intarsia.language._scalar import (
    Index,
    Operand,
    Scalar,
    Shape,
    from_index,
    from_size,
    index_of,
    refuse,
    sizes_of,
    term_of,
)
from intarsia.language._trace import Scoped, current, statement
from intarsia.language._types import DType


class Buffer:
    """A tensor, an allocation, or a view of one. Reads outside it give zero, and such writes are dropped."""

    def __init__(self, make: Callable[[_native.Builder], _native.Tile], scope: str) -> None:
        self.handle = Scoped(make)
        self._scope = scope

    @property
    def tile(self) -> _native.Tile:
        return self.handle.get()

    @property
    def shape(self) -> tuple[Index, ...]:
        return tuple(from_size(extent) for extent in self.handle.first.shape)

    @property
    def dtype(self) -> DType:
        return DType(self.handle.first.type)

    @property
    def data(self) -> Self:
        """For `T.Tensor(shape, dtype, other.data)`."""
        return self

    def scope(self) -> str:
        return self._scope

    def __repr__(self) -> str:
        return f"<{self._scope} buffer {self.dtype}{list(self.shape)}>"

    def __iter__(self) -> NoReturn:
        raise InvalidInput("a buffer cannot be iterated over; loop over its indices")

    def __getitem__(self, key: Any) -> Any:
        """An element, which is read at once; or if there are slices, a view."""
        subscripts = self._subscripts(key)
        if any(isinstance(subscript, slice) for subscript in subscripts):
            return Buffer(lambda _: self._slice(subscripts), self._scope)
        return Element(self, [index_of(subscript) for subscript in subscripts])

    def __setitem__(self, key: Any, value: Operand) -> None:
        subscripts = self._subscripts(key)
        if any(isinstance(subscript, slice) for subscript in subscripts):
            raise InvalidInput("a slice cannot be assigned to; use T.copy or T.fill")
        statement("a store").write(
            self.tile, [index_of(subscript) for subscript in subscripts], term_of(value)
        )

    def _subscripts(self, key: Any) -> Sequence[Any]:
        subscripts = key if isinstance(key, tuple | list) else [key]
        if len(subscripts) != (rank := len(self.handle.first.shape)):
            raise InvalidInput(f"{self} takes {rank} subscript{'s' * (rank != 1)}, got {len(subscripts)}")
        return subscripts

    def _slice(self, subscripts: Sequence[Any]) -> _native.Tile:
        corner, shape, kept = [], [], []
        for subscript, extent in zip(subscripts, self.shape, strict=True):
            if not isinstance(subscript, slice):
                corner.append(index_of(subscript))
                shape.append(_native.Expr(1))
                continue
            if subscript.step not in (None, 1):
                raise Unsupported("a slice cannot have a step")
            start = 0 if subscript.start is None else subscript.start
            stop = extent if subscript.stop is None else subscript.stop
            corner.append(index_of(start))
            shape.append(span(stop - start))
            kept.append(shape[-1])
        box = self.tile.slice(corner, shape)
        # Squeezing could take a slice of one element for an integer subscript.
        return box.view(kept, box.type) if any(e.constant == 1 for e in kept) else box.squeeze(len(kept))


def span(length: Index) -> _native.Expr:
    """An extent, which is 0 where `length` is negative."""
    operands = [term_of(from_index(index_of(length))), term_of(0)]
    builder = current().builder
    return builder.to_index(builder.compute("max", operands))


class Element(Scalar):
    """The value that an element had when it was read. It remembers its place, for copies and atomics."""

    def __init__(self, buffer: Buffer, point: Sequence[_native.Expr]) -> None:
        current().kernel_builder("a read from a buffer")
        super().__init__(lambda builder: builder.read(buffer.tile, point))
        self.buffer, self.point = buffer, point

    def box(self, like: Buffer) -> Buffer:
        """The box that starts here and has the shape of `like`."""
        return Buffer(lambda _: self.buffer.tile.box_at(self.point, like.tile), self.buffer.scope())

    def store(self, value: Operand) -> None:
        statement("a store").write(self.buffer.tile, self.point, term_of(value))

    # A variable may also be spelled as a buffer of one element: `v[0]`.
    def __getitem__(self, key: Any) -> Any:
        return self._variable()[key]

    def __setitem__(self, key: Any, value: Operand) -> None:
        self._variable()[key] = value

    def _variable(self) -> Buffer:
        if self.buffer.scope() != "local.var":
            raise InvalidInput("an element takes no subscripts; write A[i, j], not A[i][j]")
        return self.buffer


class Variable(Element):
    """An element that is read anew at each use. Assigning to the name that holds it stores to it."""

    @property
    def term(self) -> _native.Term:
        return self.read().term

    def read(self) -> Element:
        return Element(self.buffer, self.point)

    @property
    def is_alive(self) -> bool:
        region = self.buffer.handle.region
        return region is None or region.is_open


def tile_of(value: object) -> _native.Tile:
    if not isinstance(value, Buffer):
        refuse("a buffer or a slice of one", value)
    return value.tile


def view(src: Buffer, shape: "Shape | None" = None, dtype: Any = None) -> Buffer:
    """The same bytes in row-major order, with another shape or type."""
    tile = tile_of(src)
    element = DType(tile.type if dtype is None else dtype)
    if shape is None:
        *outer, last = src.shape or [1]
        shape = [*outer, last * src.dtype.bits // element.bits]
    sizes = sizes_of(shape)
    return Buffer(lambda _: src.tile.view(sizes, element), src.scope())


def reshape(src: Buffer, shape: Shape) -> Buffer:
    """The same elements in row-major order, with another shape."""
    return view(src, shape)
