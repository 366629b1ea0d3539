"""A graph and the options to compile it with, as plain data that is easy to edit and to print."""

import random
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from onnx import ModelProto, NodeProto, helper

from fuzz.model import make_model

Array = NDArray[Any]
Arrays = dict[str, Array]

Size = int | tuple[int, int]
"""A pair is a free size, with its value in the first run and in the second."""
Shape = tuple[Size, ...]


def size_in(run: int, size: Size) -> int:
    return size if isinstance(size, int) else size[run]


def size_of(runs: Sequence[int]) -> Size:
    """The size that has these values in its one or two runs."""
    return runs[0] if runs[0] == runs[-1] else (runs[0], runs[-1])


def shape_of(runs: Sequence[Array]) -> Shape:
    return tuple(size_of(sizes) for sizes in zip(*(array.shape for array in runs), strict=True))


def is_fixed(shape: Sequence[Size]) -> bool:
    return all(isinstance(size, int) for size in shape)


def chance(rng: random.Random, probability: float) -> bool:
    return rng.random() < probability


@dataclass(frozen=True)
class Uniform:
    """A tensor of random elements from `low` to `high`, both included. Its name is their seed."""

    shape: Shape
    dtype: str = "float32"
    low: float = -2
    high: float = 2

    @classmethod
    def of(cls, shape: Sequence[Size], dtype: str) -> Self:
        """With bounds that suit the type."""
        kind = np.dtype(dtype).kind
        bounds = {"f": (), "b": (0, 1), "u": (0, 255), "i": (-128, 127)}[kind]
        return cls(tuple(shape), dtype, *bounds)

    def array(self, name: str, run: int = 0) -> Array:
        rng = np.random.default_rng([zlib.crc32(name.encode()), run])
        shape = [size_in(run, size) for size in self.shape]
        if np.dtype(self.dtype).kind == "f":
            return np.asarray(rng.uniform(self.low, self.high, shape), self.dtype)
        return np.asarray(rng.integers(int(self.low), int(self.high), shape, endpoint=True), self.dtype)


Constant = Uniform | list[int]


def constant_array(name: str, constant: Constant) -> Array:
    return np.array(constant, np.int64) if isinstance(constant, list) else constant.array(name)


@dataclass(frozen=True)
class Node:
    op: str
    inputs: list[str]
    outputs: list[str]
    attributes: dict[str, Any] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return self.outputs[0]

    def proto(self) -> NodeProto:
        return helper.make_node(self.op, self.inputs, self.outputs, self.name, **self.attributes)


@dataclass(frozen=True)
class Case:
    inputs: dict[str, Uniform]
    constants: dict[str, Constant]
    nodes: list[Node]
    outputs: list[str]
    target: str = "cpu"
    threads: int = 1
    disable: list[str] = field(default_factory=list)
    op_layouts: dict[str, list[str]] = field(default_factory=dict)
    """By op type, for the dictionary form of `layouts=`."""
    node_layouts: dict[str, list[str]] = field(default_factory=dict)
    """By node name, for its function form. A case uses at most one of the two."""
    io_layouts: dict[str, str] = field(default_factory=dict)
    verify: bool = False
    """Whether to compare with Intarsia's evaluator too, which takes a second compilation."""

    @property
    def runs(self) -> range:
        return range(1 if all(is_fixed(tensor.shape) for tensor in self.inputs.values()) else 2)

    def feeds(self, run: int) -> Arrays:
        return {name: tensor.array(name, run) for name, tensor in self.inputs.items()}

    def weights(self) -> Arrays:
        return {name: constant_array(name, constant) for name, constant in self.constants.items()}

    def model(self) -> ModelProto:
        inputs = {
            name: (tensor.dtype, [size if isinstance(size, int) else None for size in tensor.shape])
            for name, tensor in self.inputs.items()
        }
        return make_model([node.proto() for node in self.nodes], inputs, self.outputs, self.weights())

    def pruned(self) -> Self:
        """Without the nodes, tensors and pins that the outputs do not need."""
        needed = set(self.outputs)
        nodes: list[Node] = []
        for node in reversed(self.nodes):
            if needed.intersection(node.outputs):
                nodes.insert(0, node)
                needed.update(node.inputs)
        inputs = _only(self.inputs, needed)
        return replace(
            self,
            inputs=inputs,
            constants=_only(self.constants, needed),
            nodes=nodes,
            op_layouts=_only(self.op_layouts, {node.op for node in nodes}),
            node_layouts=_only(self.node_layouts, {node.name for node in nodes}),
            io_layouts=_only(self.io_layouts, {*inputs, *self.outputs}),
        )


def _only(table: dict[str, Any], keys: set[str]) -> dict[str, Any]:
    return {key: value for key, value in table.items() if key in keys}
