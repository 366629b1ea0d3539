"""A graph under construction. Each node is evaluated as it is added, so no op needs a shape rule here."""

import copy
import math
import random
from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

from fuzz.case import (
    Array,
    Case,
    Constant,
    Node,
    Shape,
    Size,
    Uniform,
    chance,
    constant_array,
    is_fixed,
    shape_of,
    size_in,
    size_of,
)
from fuzz.reference import EXACT_OPS, MOST_ELEMENTS, evaluate_node, require

# Below, at and above the vector widths, and ShuffleNet's.
SIZES = (1, 1, 2, 3, 3, 4, 5, 7, 7, 8, 9, 12, 16, 16, 17, 24, 29, 32, 33, 58)
RANKS = (1, 2, 2, 3, 3, 4, 4, 4, 4, 5)
INPUT_TYPES = ("float32",) * 12 + ("uint8", "int8", "int16", "int32", "bool")
MOST_INPUT_ELEMENTS = 6000


def most_elements(shape: Sequence[Size]) -> int:
    return max(math.prod(size_in(run, size) for size in shape) for run in (0, 1))


@dataclass(frozen=True)
class Value:
    name: str
    runs: tuple[Array, ...]
    exact: bool = True
    """Nothing was rounded on the way here, so a comparison or a cast to an integer has one right answer."""

    @cached_property
    def shape(self) -> Shape:
        return shape_of(self.runs)

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def dtype(self) -> str:
        return str(self.runs[0].dtype)

    @property
    def kind(self) -> str:
        """NumPy's letter, but "d" for float64, on which the compiler has no exp and the like."""
        return "d" if self.dtype == "float64" else self.runs[0].dtype.kind

    def least(self, axis: int) -> int:
        return int(min(array.shape[axis] for array in self.runs))

    def fixed(self, axis: int) -> int:
        require(is_fixed([self.shape[axis]]))
        return self.least(axis)


Operand = Value | Constant


class Builder:
    def __init__(self, rng: random.Random) -> None:
        self.rng = rng
        self.runs = range(2 if chance(rng, 0.22) else 1)
        self.inputs: dict[str, Uniform] = {}
        self.constants: dict[str, Constant] = {}
        self.nodes: list[Node] = []
        self.values: list[Value] = []
        """What later nodes may read."""
        # A swapped axis fails loudly where sizes differ, and hides where they are equal.
        self._sizes = rng.sample(SIZES, 2) if chance(rng, 0.3) else SIZES

    def fork(self) -> Self:
        """A copy to try a step on. The two share their random numbers, so a second try differs."""
        other = copy.copy(self)
        other.inputs, other.constants = dict(self.inputs), dict(self.constants)
        other.nodes, other.values = list(self.nodes), list(self.values)
        return other

    def chance(self, probability: float) -> bool:
        return chance(self.rng, probability)

    def size(self, most: int = max(SIZES)) -> int:
        return self.rng.choice([size for size in self._sizes if size <= most] or [1])

    def maybe_free(self, size: int) -> Size:
        if len(self.runs) == 1 or self.chance(0.4):
            return size
        return size_of(self.rng.sample([size, self.rng.choice([s for s in SIZES if s <= size + 2])], 2))

    def shape(self, rank: int) -> Shape:
        sizes: list[int] = []
        for _ in range(rank):
            sizes.append(self.size(MOST_INPUT_ELEMENTS // math.prod(sizes)))
        self.rng.shuffle(sizes)
        return tuple(self.maybe_free(size) for size in sizes)

    def axis(self, x: Value) -> int:
        """Counted from either end."""
        return self.rng.randrange(-x.rank, x.rank)

    def axes(self, x: Value) -> list[int]:
        return self.rng.sample(range(x.rank), self.rng.randint(1, min(x.rank, 3)))

    def input(self, tensor: Uniform) -> Value:
        require(most_elements(tensor.shape) <= MOST_ELEMENTS)
        name = f"x{len(self.inputs)}"
        self.inputs[name] = tensor
        self.values.append(Value(name, tuple(tensor.array(name, run) for run in self.runs)))
        return self.values[-1]

    def operand(self, tensor: Uniform, input_chance: float = 0.4) -> Operand:
        """An input or a constant."""
        require(most_elements(tensor.shape) <= MOST_ELEMENTS)
        return tensor if is_fixed(tensor.shape) and not self.chance(input_chance) else self.input(tensor)

    def find(self, suits: Callable[[Value], bool]) -> Value | None:
        """Mostly the newest value that suits, which makes chains, and otherwise any, which makes forks."""
        found = [value for value in self.values if suits(value)]
        if not found:
            return None
        return found[-1] if self.chance(0.65) else self.rng.choice(found)

    def pick(self, kinds: str = "fdiub", ranks: Container[int] = range(1, 6), exact: bool = False) -> Value:
        """A value of one of these `kinds`. The first one is a new input."""
        if not self.values:
            rank = self.rng.choice([rank for rank in RANKS if rank in ranks])
            self.input(Uniform.of(self.shape(rank), self.rng.choice(INPUT_TYPES)))
        x = self.find(lambda x: x.kind in kinds and x.rank in ranks and x.exact >= exact)
        require(x)
        assert x
        return x

    def add(self, op: str, *operands: Operand, **attributes: Any) -> Value:
        return self.add_many(op, 1, *operands, **attributes)[0]

    def add_many(self, op: str, count: int, *operands: Operand, **attributes: Any) -> list[Value]:
        """Adds a node with `count` outputs."""
        values = [x if isinstance(x, Value) else self._constant(x) for x in operands]
        names = [f"t{len(self.nodes)}" + (f"_{i}" if count > 1 else "") for i in range(count)]
        node = Node(op, [x.name for x in values], names, attributes)
        runs = [evaluate_node(node, {x.name: x.runs[run] for x in values}) for run in self.runs]
        exact = op in EXACT_OPS and all(x.exact for x in values)
        results = [
            Value(name, arrays, exact or arrays[0].dtype.kind != "f")
            for name, arrays in zip(names, zip(*runs, strict=True), strict=True)
        ]
        self.nodes.append(node)
        self.values += results
        return results

    def hide(self, x: Value) -> Value:
        """Keeps later steps from a value that has one use, such as an index or a shape."""
        self.values = [value for value in self.values if value is not x]
        return x

    def finish(self) -> Case:
        """The outputs are what nothing reads, but for some pieces of a split, and a few inner tensors."""
        read = {name for node in self.nodes for name in node.inputs}
        results = [value.name for value in self.values if value.name not in self.inputs]
        pieces = {name for node in self.nodes for name in node.outputs[:-1]}
        outputs = [
            name for name in results if self.chance(0.08 if name in read else 0.7 if name in pieces else 1)
        ]
        self.rng.shuffle(outputs)
        return Case(self.inputs, self.constants, self.nodes, outputs).pruned()

    def _constant(self, constant: Constant) -> Value:
        name = f"c{len(self.constants)}"
        self.constants[name] = constant
        return Value(name, (constant_array(name, constant),) * len(self.runs))


Step = Callable[[Builder], object]
"""Adds a node or a few, or raises `Unfit`."""
