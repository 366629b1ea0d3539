"""Runs a kernel as plain Python, one block and one iteration after another, with NumPy in place of `T`."""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from functools import partialmethod
from typing import Any

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

from fuzz.tile.case import Case, is_result

Array = NDArray[Any]

LARGEST = 2**20
"""Of stored values, so that a few operations on them are still exact in float32."""
OUTSIDE = -1


class Undecided(Exception):
    """The language does not say what this kernel computes."""


def is_float(dtype: str) -> bool:
    return "float" in dtype


def converted(values: Array, dtype: str, from_float: bool) -> Array:
    """Integers wrap around, and floats saturate."""
    if not np.all(abs(values) <= LARGEST):
        raise Undecided("a value is too large, or was never written")
    if dtype == "bool" or is_float(dtype):
        return values.astype(np.float32).astype(dtype).astype(float)
    if from_float:
        values = values.clip(np.iinfo(dtype).min, np.iinfo(dtype).max)
    return values.astype(np.int64).astype(dtype).astype(float)


def promoted(result: float, *operands: float) -> float:
    return float(result) if any(isinstance(operand, float) for operand in operands) else int(result)


class Buffer:
    """A view. `places` gives each element's position in `memory`, whose last is the zero that is outside."""

    def __init__(self, memory: Array, places: Array, dtype: str) -> None:
        self.memory, self.places, self.dtype = memory, places, dtype
        self.shape = places.shape
        self._number: type = float if is_float(dtype) else int

    @staticmethod
    def holding(values: Array, dtype: str) -> "Buffer":
        return Buffer(np.append(values.astype(float), 0), np.arange(values.size).reshape(values.shape), dtype)

    def read(self) -> Array:
        values: Array = self.memory[self.places]
        if np.isnan(values).any():
            raise Undecided("an element was never written")
        return values

    def write(self, values: Array, from_float: bool = False) -> None:
        self.memory[self.places] = converted(values.reshape(self.shape), self.dtype, from_float)
        self.memory[OUTSIDE] = 0

    def box(self, corner: Sequence[int], shape: Sequence[int]) -> "Buffer":
        shape = [1] * (len(corner) - len(shape)) + list(shape)
        axes = [
            np.arange(start, start + extent).clip(-1, limit)
            for start, extent, limit in zip(corner, shape, self.shape, strict=True)
        ]
        padded = np.pad(self.places, (0, 1), constant_values=OUTSIDE)
        return self.through(padded[np.ix_(*axes)])

    def through(self, places: Array) -> "Buffer":
        return Buffer(self.memory, places, self.dtype)

    def place(self, key: Any) -> int:
        point = key if isinstance(key, tuple) else (key,)
        for index, extent in zip(point, self.shape, strict=True):
            if not 0 <= index < extent:
                return OUTSIDE
        return int(self.places.item(point))

    def __getitem__(self, key: Any) -> Any:
        point = key if isinstance(key, tuple) else (key,)
        if isinstance(point[-1], slice):
            spans = [part if isinstance(part, slice) else slice(part, part + 1) for part in point]
            shape = [span.stop - span.start for span in spans]
            box = self.box([span.start for span in spans], shape)
            kept = [extent for extent, part in zip(shape, point, strict=True) if isinstance(part, slice)]
            return box.through(box.places.reshape(kept))
        element = (Real if self._number is float else Integer)(self._at(self.place(point)))
        element.buffer, element.point = self, point
        return element

    def __setitem__(self, key: Any, value: float) -> None:
        if (place := self.place(key)) != OUTSIDE:
            is_plain = 0 <= value <= 127 and self.dtype != "bool"
            self.memory[place] = value if is_plain else Language.cast(value, self.dtype)

    def _at(self, place: int) -> float:
        value: float = self.memory.item(place)
        if value != value:
            raise Undecided("an element was never written")
        return value


class Element:
    """A number that remembers where it was read, for copies and atomics."""

    buffer: Buffer
    point: tuple[int, ...]


class Integer(Element, int):
    pass


class Real(Element, float):
    pass


class Local:
    """A buffer for each thread. Code that is the same in all threads writes them all, and reads the first."""

    def __init__(self, language: "Language", shape: Sequence[int], dtype: str) -> None:
        self._language = language
        self._all = language.alloc_shared((language.threads, *shape), dtype)

    def __getitem__(self, index: int) -> Any:
        return self._all[self._language.thread or 0, index]

    def __setitem__(self, index: int, value: float) -> None:
        thread = self._language.thread
        self._all[thread or 0, index] = value
        if thread is None and (place := self._all.place((0, index))) != OUTSIDE:
            self._all.memory[self._all.places[:, index]] = self._all.memory[place]


def _check_any_order(dtype: str, terms: Array, magnitudes: Array) -> None:
    """That neither the order of a sum matters, nor the type in which it is kept."""
    exact = 2 ** (ml_dtypes.finfo(dtype).nmant + 1) if is_float(dtype) else LARGEST
    if np.any(converted(terms, dtype, False) != terms) or np.any(magnitudes > exact):
        raise Undecided(f"{dtype} would round")


def _pair(source: Buffer | Element, target: Buffer | Element) -> tuple[Buffer, Buffer]:
    def fit(place: Buffer | Element, other: Any) -> Buffer:
        return place if isinstance(place, Buffer) else place.buffer.box(place.point, other.shape)

    return fit(source, target), fit(target, source)


def _hint(*_: object, **__: object) -> None:
    """Changes no result."""


class Language:
    """Stands in for `T`."""

    def __init__(self) -> None:
        self.block: tuple[int, ...] = ()
        self.grid: tuple[int, ...] = ()
        self.threads = 0
        self.thread: int | None = None

    def Kernel(self, *grid: int, threads: int | Sequence[int]) -> Any:
        self.grid, self.threads = grid, math.prod([threads] if isinstance(threads, int) else threads)
        return nullcontext(self.block or [0] * len(grid))

    def each_thread(self) -> "Language":
        return self

    def __iter__(self) -> Iterator[int]:
        for thread in range(self.threads):
            self.thread = thread
            yield thread
        self.thread = None

    Tensor = Layout = Fragment = make_swizzled_layout = staticmethod(_hint)
    annotate_layout = use_swizzle = sync_threads = finalize_reducer = staticmethod(_hint)
    serial = unroll = vectorized = range

    class GemmWarpPolicy:
        Square = FullRow = FullCol = None

    def Pipelined(self, extent: int, num_stages: int) -> range:
        return range(extent)

    def Parallel(self, *extents: int) -> Iterator[Any]:
        return iter(range(*extents)) if len(extents) == 1 else itertools.product(*map(range, extents))

    def alloc_shared(self, shape: Sequence[int], dtype: str) -> Buffer:
        return Buffer.holding(np.full(shape, np.nan), dtype)

    alloc_fragment = alloc_reducer = alloc_shared

    def alloc_local(self, shape: Sequence[int], dtype: str) -> Local:
        return Local(self, shape, dtype)

    def alloc_var(self, dtype: str, init: float) -> Local:
        variable = Local(self, [1], dtype)
        variable[0] = init
        return variable

    def reshape(self, buffer: Buffer, shape: Sequence[int]) -> Buffer:
        return buffer.through(buffer.places.reshape(shape))

    def copy(self, source: Buffer | Element, target: Buffer | Element) -> None:
        source, target = _pair(source, target)
        target.write(source.read(), is_float(source.dtype))

    def fill(self, buffer: Buffer, value: float) -> None:
        buffer.write(np.full(buffer.shape, value), isinstance(value, float))

    def gemm(
        self, a: Buffer, b: Buffer, c: Buffer, flip_a: bool, flip_b: bool, policy: None, clear_accum: bool
    ) -> None:
        left, right = (x.read().T if flip else x.read() for x, flip in [(a, flip_a), (b, flip_b)])
        old = np.zeros(c.shape) if clear_accum else c.read()
        _check_any_order(c.dtype, old, abs(old) + abs(left) @ abs(right))
        c.write(old + left @ right)

    def reduce(self, source: Buffer, target: Buffer, kind: str, dim: int, clear: bool) -> None:
        terms = abs(source.read()) if kind.startswith("abs") else source.read()
        terms = np.moveaxis(terms, dim, 0).reshape(-1, *target.shape)
        self._combine(kind.removeprefix("abs"), terms if clear else np.array([*terms, target.read()]), target)

    def _combine(self, kind: str, terms: Array, target: Buffer) -> None:
        _check_any_order(target.dtype, terms, abs(terms).sum(0) * (kind == "sum"))
        target.write(_COMBINERS[kind].reduce(terms.astype(np.int64)))

    def _scan(self, kind: str, source: Buffer, target: Buffer, dim: int, reverse: bool) -> None:
        def oriented(values: Array) -> Array:
            return np.flip(values, dim) if reverse else values

        terms = source.read()
        _check_any_order(target.dtype, terms, abs(terms).sum(dim) * (kind == "sum"))
        target.write(oriented(_COMBINERS[kind].accumulate(oriented(terms), dim)))

    cumsum, cummax = partialmethod(_scan, "sum"), partialmethod(_scan, "max")

    def _atomic(self, kind: str, target: Any, value: Any) -> None:
        if isinstance(value, Buffer):
            source, target = _pair(value, target)
            self._combine(kind, np.array([target.read(), source.read().reshape(target.shape)]), target)
            return
        dtype = target.buffer.dtype
        total = _COMBINERS[kind](target, self.cast(value, dtype)).item()
        # What other orders would reach is not known, so a half must keep well clear of rounding.
        if is_float(dtype) and abs(total) > 2 ** (ml_dtypes.finfo(dtype).nmant - 2):
            raise Undecided(f"{dtype} might round")
        target.buffer[target.point] = total

    atomic_add, atomic_min = partialmethod(_atomic, "sum"), partialmethod(_atomic, "min")
    atomic_max = partialmethod(_atomic, "max")

    @staticmethod
    def cast(value: float, dtype: str) -> float:
        if dtype in ("int32", "float32") and abs(value) <= LARGEST:
            return float(value) if is_float(dtype) else int(value)
        result = converted(np.array(value), dtype, isinstance(value, float))
        return float(result) if is_float(dtype) else int(result)

    def ceildiv(self, a: int, b: int) -> int:
        return -(-a // b)

    def min(self, a: float, b: float) -> float:
        return promoted(min(a, b), a, b)

    def max(self, a: float, b: float) -> float:
        return promoted(max(a, b), a, b)

    def clamp(self, value: float, low: int, high: int) -> float:
        return promoted(min(max(value, low), high), value)

    def if_then_else(self, condition: bool, a: float, b: float) -> float:
        return promoted(a if condition else b, a, b)


_COMBINERS: dict[str, np.ufunc] = {
    "sum": np.add,
    "min": np.minimum,
    "max": np.maximum,
    "bitand": np.bitwise_and,
    "bitor": np.bitwise_or,
    "bitxor": np.bitwise_xor,
}


def arguments(case: Case) -> dict[str, Array]:
    """What each tensor holds before the call. It depends on no other, so that a case can shrink."""
    arrays = {}
    for name, (shape, dtype) in case.tensors.items():
        extents = [case.sizes[extent] if isinstance(extent, str) else extent for extent in shape]
        low, high = (0, 1) if dtype == "bool" else (0, 5) if dtype.startswith("u") else (-3, 3)
        values = np.random.default_rng(list(name.encode())).integers(low, high + 1, extents)
        arrays[name] = (values * (not is_result(name))).astype(dtype)
    return arrays


def evaluate(case: Case) -> dict[str, Array]:
    """What each tensor holds after the call."""
    language = Language()
    main: Callable[..., None] = case.function(T=language, each_thread=language.each_thread, **case.sizes)
    buffers = {name: Buffer.holding(x, case.tensors[name][1]) for name, x in arguments(case).items()}
    with np.errstate(over="ignore"):
        main(**buffers)  # The first block, which also tells the grid.
        for block in list(np.ndindex(*language.grid))[1:]:
            language.block = block
            main(**buffers)
    return {name: buffer.read() for name, buffer in buffers.items()}
