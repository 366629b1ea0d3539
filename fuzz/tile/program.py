"""A kernel that is being written, and the random tiles and expressions that its statements are made of."""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from random import Random
from typing import TypeVar

from fuzz.tile.case import Case
from fuzz.tile.layouts import fragment_layout, shared_layout

Item = TypeVar("Item")
Shape = tuple[int, ...]
Axes = Mapping[str, int]
"""The names of indices, and their extents."""

FLOATS = ["float32", "float32", "float16", "bfloat16"]
INTEGERS = ["int32", "int32", "int8", "uint8", "int16", "uint16"]
TYPES = [*FLOATS, *FLOATS, *INTEGERS, "uint32", "bool"]
EXTENTS = [1, 2, 3, 4, 5, 7, 8, 8, 12, 16, 16, 17, 24, 32, 33, 45, 64]
THREADS: list[int | Shape] = [1, 4, 32, 32, 37, 64, 64, 96, 128, 128, (8, 4), (5, 3), (16, 2, 2)]
MOST_ELEMENTS = 600
MOST_TENSORS = 8
"""WebGPU's limit."""


@dataclass(frozen=True)
class Tile:
    name: str
    shape: Shape
    dtype: str
    root: str
    """The buffer that it is a view of, or its own name."""


class Program:
    def __init__(self, random: Random) -> None:
        self.random = random
        self.block = random.choice(THREADS)
        self.threads = self.block if isinstance(self.block, int) else math.prod(self.block)
        self.grid = random.choice([(1, 1), (1, 1), (2, 1), (1, 2), (3, 1), (2, 2)])
        self.tiles: list[Tile] = []
        """Those that are filled, and in scope."""
        self.unread: set[str] = set()
        """The roots of the tiles whose latest values have not reached another."""
        self.counters: dict[str, int] = {}
        """The integers in scope that are the same in all threads."""
        self.private: list[str] = []
        """The values in scope that differ between threads."""
        self.depth = 0
        self._tensors: dict[str, tuple[tuple[int | str, ...], str]] = {}
        self._sizes: dict[str, int] = {}
        self._extents = random.choices(EXTENTS, k=3)
        self._declarations: list[str] = []
        self._lines: list[str] = []
        self._numbers = itertools.count()

    def case(self, targets: list[str]) -> Case:
        head = f"with T.Kernel({self.grid[0]}, {self.grid[1]}, threads={self.block}) as (bx, by):"
        threads = ["threads = each_thread()"] * any(" in threads:" in line for line in self._lines)
        body = "\n    ".join([head, *threads, *self._declarations, *self._lines])
        return Case(self._tensors, body, targets, self._sizes)

    # Chance

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def one_of(self, *items: Item) -> Item:
        return self.random.choice(items)

    def extent(self) -> int:
        """Mostly one of a few, so that tiles fit one another and a swapped axis can hide."""
        return self.random.choice(self._extents if self.chance(0.8) else EXTENTS)

    def shape(self) -> Shape:
        while math.prod(shape := [self.extent() for _ in range(self.one_of(1, 2, 2, 2, 3))]) > MOST_ELEMENTS:
            pass
        return tuple(shape)

    # Statements

    def name(self, prefix: str) -> str:
        return f"{prefix}{next(self._numbers)}"

    def emit(self, line: str) -> None:
        self._lines.append("    " * self.depth + line)

    def declare(self, line: str) -> None:
        self._declarations.append(line)

    @contextmanager
    def inside(self, head: str, counters: Axes | None = None) -> Iterator[None]:
        """A block of statements. What they define ends with it."""
        self.emit(f"{head}:")
        outer = self.tiles, self.counters, self.private
        self.tiles, self.private = list(self.tiles), list(self.private)
        self.counters = {**self.counters, **(counters or {})}
        self.depth += 1
        yield
        self.depth -= 1
        self.tiles, self.counters, self.private = outer

    # Buffers

    @property
    def free_tensors(self) -> int:
        return MOST_TENSORS - len(self._tensors)

    def tensor(self, prefix: str, shape: Sequence[int], dtype: str) -> str:
        name = self.name(prefix)
        extents: list[int | str] = list(shape)
        for axis, extent in enumerate(shape):
            if prefix != "result" and self.chance(0.15):
                extents[axis] = size = self.name("n")
                self._sizes[size] = extent
        self._tensors[name] = tuple(extents), dtype
        return name

    def near(self, extent: int, tiles: int = 1) -> int:
        """An extent for a tensor that about so many tiles cover."""
        whole = extent * tiles
        return self.one_of(whole, whole, whole, whole + 8, whole + 1, self.random.randint(1, whole))

    def input(self, shape: Shape, dtype: str) -> tuple[str, int]:
        """The name and the rank of a tensor that a tile of that shape can come from."""
        known = [(name, len(kind[0])) for name, kind in self._tensors.items() if name.startswith("x")]
        fitting = [(name, rank) for name, rank in known if rank >= len(shape)]
        if fitting and self.free_tensors <= 4:
            return self.one_of(*fitting)
        extents = [2] * self.chance(0.1) + [self.near(extent, self.one_of(1, 2, 3)) for extent in shape]
        return self.tensor("x", extents, dtype if self.chance(0.8) else self.one_of(*TYPES)), len(extents)

    def allocate(self, shape: Shape, dtype: str | None = None, memory: str | None = None) -> Tile:
        """A tile for the caller to fill, and then to pass to `written`."""
        name, dtype = self.name("t"), dtype or self.one_of(*TYPES)
        memory = memory or self.one_of("shared", "fragment")
        self.declare(f'{name} = T.alloc_{memory}({shape}, "{dtype}")')
        if memory == "shared" and self.chance(0.4):
            self.declare(f"T.annotate_layout({{{name}: {shared_layout(self.random, name, shape)}}})")
        elif memory != "shared" and self.chance(0.2):
            self.declare(
                f"T.annotate_layout({{{name}: {fragment_layout(self.random, shape, self.threads)}}})"
            )
        return Tile(name, shape, dtype, name)

    def written(self, tile: Tile) -> Tile:
        if tile not in self.tiles:
            self.tiles.append(tile)
        self.unread.add(tile.root)
        return tile

    def load(self, shape: Shape, dtype: str | None = None, memory: str | None = None) -> Tile:
        """A new tile, copied from an input."""
        tile = self.allocate(shape, dtype, memory)
        tensor, rank = self.input(shape, tile.dtype)
        corner = [self.start(extent) for extent in (1,) * (rank - len(shape)) + shape]
        self.emit(f"T.copy({tensor}[{', '.join(corner)}], {tile.name})")
        return self.written(tile)

    def others(self, apart_from: Tile | None) -> list[Tile]:
        return [tile for tile in self.tiles if not apart_from or tile.root != apart_from.root]

    def pick(self, apart_from: Tile | None = None) -> Tile:
        """A tile to read: most likely one that nothing has read, and a new one if there is none."""
        return self.read_one(self.others(apart_from) or [self.load(self.shape())])

    def read_one(self, tiles: Sequence[Tile]) -> Tile:
        (tile,) = self.random.choices(tiles, [4 if tile.root in self.unread else 1 for tile in tiles])
        self.unread.discard(tile.root)
        return tile

    # Expressions

    def start(self, extent: int) -> str:
        """Where a tile starts along an axis. It may be outside."""
        if self.counters and self.chance(0.6):
            return f"{self.one_of(*self.counters)} * {extent}"
        usual = self.one_of("0", "0", f"{self.one_of('bx', 'by')} * {extent}")
        return usual if self.chance(0.8) else f"{usual} + {self.one_of(-2, -1, 1, 2, 4)}"

    def subscripts(self, shape: Shape, axes: Axes, apart_from: Tile | None, depth: int = 0) -> str:
        """Mostly a transposition or a broadcast, and else shifted, strided or read from memory."""
        unused, subscripts = list(axes), []
        for extent in shape:
            fitting = [axis for axis in unused if axes[axis] == extent]
            if fitting and self.chance(0.85):
                axis = fitting[0] if self.chance(0.7) else self.one_of(*fitting)
                unused.remove(axis)
                subscripts.append(axis)
            elif depth == 0 and self.others(apart_from) and self.chance(0.15):
                index = f'T.cast({self.element(axes, apart_from, depth + 1)}, "int32")'
                subscripts.append(self.one_of(index, f"{index} % {extent}"))
            else:
                subscripts.append(self.index(extent, axes))
        return ", ".join(subscripts)

    def index(self, extent: int, axes: Axes) -> str:
        names = [*axes, *axes, *self.counters]
        if not names or self.chance(0.2):
            return str(self.random.randrange(extent))
        a, b, step = self.one_of(*names), self.one_of(*names), self.one_of(1, 2, 3, 4)
        return self.one_of(
            a,
            f"{a} % {extent}",
            f"{a} // {step}",
            f"{a} * {step}",
            f"{a} + {step}",
            f"{a} - {step}",
            f"{extent - 1} - {a}",
            f"({a} + {b} * {step}) % {extent}",
            f"{a} ^ {step}",
            f"T.min({a}, {extent - 1})",
        )

    def element(self, axes: Axes, apart_from: Tile | None, depth: int = 0) -> str:
        tile = self.read_one(self.others(apart_from))
        return number(f"{tile.name}[{self.subscripts(tile.shape, axes, apart_from, depth)}]", tile.dtype)

    def value(self, axes: Axes, apart_from: Tile | None, depth: int = 2) -> str:
        """An expression over `axes` that does not read `apart_from`."""
        if depth == 0 or self.chance(0.25):
            if "tx" in axes and self.private and self.chance(0.5):
                return self.one_of(*self.private)
            if self.others(apart_from) and self.chance(0.85):
                return self.element(axes, apart_from)
            return f"({self.index(5, {**axes, 'bx': self.grid[0]})})"
        a = self.value(axes, apart_from, depth - 1)
        if self.chance(0.3):
            integer = f'T.cast({a}, "int32")'
            operator = self.one_of("& 6", "^ 5", "| 1", ">> 1", "% 3", "// 2")
            rounded = number(f'T.cast({a}, "{(dtype := self.one_of(*TYPES))}")', dtype)
            return self.one_of(f"abs({a})", f"(-{a})", f"({a} * 3)", f"({integer} {operator})", rounded)
        b = self.value(axes, apart_from, depth - 1)
        if self.chance(0.15):
            return f"T.if_then_else({self.condition(axes, apart_from)}, {a}, {b})"
        return self.one_of(
            f"({a} + {b})",
            f"({a} - {b})",
            f"({a} * T.clamp({b}, -2, 3))",
            f"T.{self.one_of('min', 'max')}({a}, {b})",
        )

    def condition(self, axes: Axes, apart_from: Tile | None) -> str:
        left = (
            self.value(axes, apart_from, 0) if self.chance(0.5) else f"({self.index(4, {**axes, 'by': 2})})"
        )
        test = f"{left} {self.one_of('<', '<=', '>', '>=', '!=', '==')} {self.one_of(0, 1, 2, 3, *axes)}"
        return (
            test
            if self.chance(0.8)
            else f"{test} {self.one_of('and', 'or')} {self.condition(axes, apart_from)}"
        )


def number(expression: str, dtype: str) -> str:
    """As a value on which Python's arithmetic is the kernel's."""
    return f'T.cast({expression}, "int32")' if dtype in ("uint32", "bool") else expression
