"""Operations on whole tiles, in which all the threads of a block take part."""

from collections.abc import Callable
from typing import Any

from intarsia import _native
from intarsia._errors import InvalidInput
from intarsia._native import Combiner, GemmWarpPolicy
from intarsia.language._buffer import Buffer, Element, tile_of
from intarsia.language._scalar import Index, Operand, Scalar, index_of, refuse, term_of
from intarsia.language._trace import statement

Place = Buffer | Element


def _is_fixed(place: Place) -> bool:
    return isinstance(place, Buffer) and all(isinstance(extent, int) for extent in place.shape)


def _pair(source: Place, target: Place) -> tuple[_native.Tile, _native.Tile]:
    """A corner takes its shape from the other side. So does a slice whose length is not a constant."""

    def fit(place: Place, other: Place) -> _native.Tile:
        if isinstance(place, Element) and isinstance(other, Buffer):
            return place.box(other).tile
        tile = tile_of(place)
        if _is_fixed(other) and not _is_fixed(place):
            return tile.box_at([_native.Expr(0)] * len(tile.shape), tile_of(other))
        return tile

    return fit(source, target), fit(target, source)


def copy(src: Place, dst: Place, **hints: object) -> None:
    """Copies a tile, and casts as it goes. One side may be just the corner at which the tile starts."""
    if isinstance(src, Element) and isinstance(dst, Element):
        dst.store(src)
    else:
        statement("T.copy").copy(*_pair(src, dst))


def fill(buffer: Place, value: Operand) -> None:
    if isinstance(buffer, Element):
        buffer.store(value)
    else:
        statement("T.fill").fill(tile_of(buffer), term_of(value))


def clear(buffer: Place) -> None:
    fill(buffer, 0)


def gemm(
    A: Buffer,
    B: Buffer,
    C: Buffer,
    transpose_A: bool = False,
    transpose_B: bool = False,
    policy: GemmWarpPolicy = GemmWarpPolicy.Square,
    clear_accum: Operand = False,
    **hints: object,
) -> None:
    """`C += A @ B`, with sums of at least 32 bits. If `clear_accum` holds, `C` is cleared first."""
    builder = statement("T.gemm")
    clears = term_of(clear_accum if isinstance(clear_accum, Scalar) else int(bool(clear_accum)))
    if not isinstance(policy, GemmWarpPolicy):
        refuse("a T.GemmWarpPolicy", policy)
    builder.gemm(tile_of(A), tile_of(B), tile_of(C), bool(transpose_A), bool(transpose_B), policy, clears)


def im2col(
    img: Buffer,
    col: Buffer,
    nhw_step: Index,
    c_step: Index,
    kernel: int,
    stride: int,
    dilation: int,
    pad: int,
    **hints: object,
) -> None:
    """Fills `col` with tile (`nhw_step`, `c_step`) of the matrix of an NHWC image's square windows.

    That matrix has a row for each output pixel, and a column for each tap and channel.
    """
    position = index_of(nhw_step), index_of(c_step)
    statement("T.im2col").im2col(tile_of(img), tile_of(col), *position, kernel, stride, dilation, pad)


def reduce(
    buffer: Buffer, out: Buffer, reduce_type: str, dim: int = -1, clear: bool = True, **hints: object
) -> None:
    """Reduces one axis into `out`. Unless `clear`, the old elements of `out` take part.

    The types are sum, prod, min, max, bitand, bitor and bitxor, and abssum and absmax.
    """
    combiner = Combiner.__members__.get(reduce_type.removeprefix("abs").upper())
    if combiner is None:
        raise InvalidInput(f"there is no reduction {reduce_type!r}")
    takes_magnitudes = reduce_type.startswith("abs")
    statement("a reduction").reduce(
        combiner, tile_of(buffer), tile_of(out), dim, bool(clear), takes_magnitudes
    )


def reduction(reduce_type: str) -> Callable[..., None]:
    def function(buffer: Buffer, out: Buffer, dim: int = -1, clear: bool = True, **hints: object) -> None:
        """Reduces one axis into `out`. Unless `clear`, the old elements of `out` take part."""
        reduce(buffer, out, reduce_type, dim, clear)

    return function


def scan(combiner: Combiner) -> Callable[..., None]:
    def function(src: Buffer, dst: Buffer | None = None, dim: int = 0, reverse: bool = False) -> None:
        """The running results along an axis, each with its own element. Without `dst`, in place."""
        target = src if dst is None else dst
        statement("a scan").scan(combiner, tile_of(src), tile_of(target), dim, bool(reverse))

    return function


def atomic(combiner: Combiner) -> Callable[..., Any]:
    def function(
        dst: Place,
        value: "Place | Operand",
        memory_order: object = None,
        return_prev: bool = False,
        **hints: object,
    ) -> Scalar | None:
        """Combines a number into an element, or a tile into a tile. The first can return the old value."""
        builder = statement("an atomic")
        if isinstance(dst, Buffer) and not isinstance(value, Buffer) and _has_one_element(dst):
            dst = Element(dst, [_native.Expr(0)] * len(dst.shape))
        if isinstance(dst, Element) and not isinstance(value, Buffer):
            update = combiner, dst.buffer.tile, dst.point, term_of(value)
            if return_prev:
                return Scalar(lambda _: builder.exchange(*update))
            builder.accumulate(*update)
        elif return_prev or not isinstance(value, Buffer | Element):
            raise InvalidInput("an atomic on a tile takes a tile, and has no previous value to return")
        else:
            builder.accumulate_tile(combiner, *_pair(value, dst))
        return None

    return function


def _has_one_element(buffer: Buffer) -> bool:
    return all(extent.constant == 1 for extent in buffer.tile.shape)
