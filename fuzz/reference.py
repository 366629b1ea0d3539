"""What `onnx.reference` makes of a case, node by node, and whether that can be held against the compiler."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from onnx.reference import ReferenceEvaluator

from bench.accuracy import assert_close
from fuzz.case import Array, Arrays, Case, Node
from fuzz.model import OPSET

MOST_ELEMENTS = 40_000
MOST_MAGNITUDE = 1e6

# These give the same floats on any implementation.
EXACT_OPS = frozenset(
    {"Abs", "Cast", "Ceil", "Clip", "Floor", "Max", "Min", "Neg", "Relu", "Round", "Sign", "Where"}
    | {"GlobalMaxPool", "MaxPool", "ReduceMax", "ReduceMin"}
    | {"Concat", "Expand", "Flatten", "Gather", "GatherElements", "Identity", "Pad", "Reshape", "Slice"}
    | {"Split", "Squeeze", "Transpose", "Unsqueeze"}
)

# A generous bound on what one op's rounding adds, as a share of its largest result.
ROUNDING = 1e-6


class Unfit(Exception):
    """The graph would be invalid, too large, or without one right answer."""


def require(condition: object) -> None:
    if not condition:
        raise Unfit


# Sees each result of each node, with its name, and returns what stands for it.
Disturbance = Callable[[Node, str, Array], Array]


def _max_pool(x: Array, attributes: dict[str, Any]) -> Array:
    """The reference loops over the elements in Python, which would take most of a seed's time."""
    rank = x.ndim - 2
    y = x.astype(np.float64)
    for i, taps in enumerate(attributes["kernel_shape"]):
        stride, dilation = (attributes.get(name, [1] * rank)[i] for name in ("strides", "dilations"))
        before, after = attributes.get("pads", [0] * 2 * rank)[i::rank]
        y = np.moveaxis(y, 2 + i, -1)
        size, span = y.shape[-1], (taps - 1) * dilation + 1
        count = (before + size + after - span) // stride + 1
        if attributes.get("ceil_mode"):  # The last window may overhang, but must start before the end.
            count = min(math.ceil((before + size + after - span) / stride) + 1, -(-(before + size) // stride))
        y = np.pad(y, [(0, 0)] * (y.ndim - 1) + [(before, after + stride)], constant_values=-np.inf)
        windows = sliding_window_view(y, span, axis=-1)[..., : count * stride : stride, ::dilation]
        y = np.moveaxis(windows.max(axis=-1), -1, 2 + i)
    require(np.isfinite(y).all())  # ONNX gives no value to a window that holds only padding.
    return y.astype(x.dtype)


def _require_windows_fit(x: Array, attributes: dict[str, Any]) -> None:
    rank = x.ndim - 2
    for i, taps in enumerate(attributes["kernel_shape"]):
        padded = x.shape[2 + i] + sum(attributes.get("pads", [0] * 2 * rank)[i::rank])
        require(padded > (taps - 1) * attributes.get("dilations", [1] * rank)[i])


def evaluate_node(node: Node, tensors: Arrays) -> list[Array]:
    operands = {name: tensors[name] for name in node.inputs if name}
    x = tensors[node.inputs[0]]
    if "kernel_shape" in node.attributes:
        _require_windows_fit(x, node.attributes)
    if node.op == "MaxPool":
        results = [_max_pool(x, node.attributes)]
    else:
        with np.errstate(all="ignore"):
            evaluator = ReferenceEvaluator(node.proto(), opsets={"": OPSET})
            results = [np.asarray(result) for result in evaluator.run(node.outputs, operands)]
    for y in results:
        require(0 < y.size <= MOST_ELEMENTS)
        require(y.dtype.kind != "f" or np.abs(y).max() < MOST_MAGNITUDE)  # False of NaN too.
        if node.op == "Cast" and x.dtype.kind == "f" and y.dtype.kind in "iu":
            require((y == np.trunc(x)).all())  # ONNX leaves a cast out of range undefined.
    return results


def evaluate(case: Case, run: int, disturb: Disturbance = lambda _node, _name, y: y) -> Arrays:
    """Every tensor of the graph."""
    tensors = case.feeds(run) | case.weights()
    for node in case.nodes:
        results = zip(node.outputs, evaluate_node(node, tensors), strict=True)
        tensors |= {name: disturb(node, name, y) for name, y in results}
    return tensors


def changes_outputs(case: Case, disturb: Disturbance) -> bool:
    try:
        for run in case.runs:
            plain, disturbed = evaluate(case, run), evaluate(case, run, disturb)
            assert_close([disturbed[name] for name in case.outputs], [plain[name] for name in case.outputs])
    except (AssertionError, Unfit):
        return True
    return False


def rounding_decides(case: Case) -> bool:
    """Whether rounding alone could move an output past the tolerance, as it can after a cancellation."""
    rng = np.random.default_rng(0)

    def add_noise(node: Node, _name: str, y: Array) -> Array:
        if y.dtype.kind != "f" or node.op in EXACT_OPS:
            return y
        # A normalisation rounds at a scale of 1, even where a constant row makes its result 0.
        scale = max(np.abs(y).max(), node.op == "LayerNormalization")
        return np.asarray(y + ROUNDING * scale * rng.choice([-1, 1], y.shape), y.dtype)

    return changes_outputs(case, add_noise)
