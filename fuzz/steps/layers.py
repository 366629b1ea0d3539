"""Convolution, pooling, matrix products, reductions and normalisation."""

import math
from typing import Any

from fuzz.builder import Builder, Operand, Step, Value, most_elements
from fuzz.case import Shape, Uniform, size_in
from fuzz.reference import require
from fuzz.steps.elementwise import broadcastable

IMAGES = range(3, 6)
MOST_MULTIPLIES = 1_500_000

# With ONNX's default, a row of nearly equal elements would magnify rounding 300 times.
EPSILON = 0.0625


def weights(shape: Shape, terms: int) -> Uniform:
    """Scaled so that a sum of `terms` products is about as large as one element."""
    bound = float(f"{2 / math.sqrt(terms):.1g}")
    return Uniform(shape, low=-bound, high=bound)


def same_window(x: Value, taps: int, stride: int = 1) -> dict[str, Any]:
    rank = x.rank - 2
    window = {"kernel_shape": [taps] * rank, "pads": [taps // 2] * 2 * rank}
    return window | ({"strides": [stride] * rank} if stride > 1 else {})


def random_window(g: Builder, x: Value) -> dict[str, Any]:
    rank = x.rank - 2
    if g.chance(0.3):
        return same_window(x, g.rng.choice([1, 3]), g.rng.choice([1, 1, 2]))
    taps = g.rng.choices([1, 2, 3, 3, 5] if rank < 3 else [1, 2, 3], k=rank)
    window = {"kernel_shape": taps}
    if g.chance(0.7):
        window["pads"] = [g.rng.randrange(count) for count in taps * 2]
    if g.chance(0.5):
        window["strides"] = g.rng.choices([1, 2, 2, 3], k=rank)
    if g.chance(0.25):
        window["dilations"] = g.rng.choices([1, 2, 3], k=rank)
    return window


def convolve(g: Builder, x: Value, channels: int, window: dict[str, Any], groups: int = 1) -> Value:
    shape = (channels, x.fixed(1) // groups, *window["kernel_shape"])
    terms = math.prod(shape[1:])
    require(most_elements(x.shape) // x.fixed(1) * channels * terms <= MOST_MULTIPLIES)
    operands = [g.operand(weights(shape, terms), 0.08)]
    if g.chance(0.6):
        operands.append(Uniform((channels,)))
    return g.add("Conv", x, *operands, **window, **({"group": groups} if groups > 1 else {}))


def pool(g: Builder, x: Value, window: dict[str, Any]) -> Value:
    if x.dtype == "float32" and g.chance(0.5):
        # No ceil_mode: the reference spreads the overhang over both ends, which shifts every window.
        return g.add("AveragePool", x, **window, count_include_pad=g.rng.randrange(2))
    return g.add("MaxPool", x, **window, **({"ceil_mode": 1} if g.chance(0.25) else {}))


def project(g: Builder, x: Value, size: int) -> Value:
    return g.add("MatMul", x, weights((x.fixed(-1), size), x.fixed(-1)))


def convolution(g: Builder) -> None:
    x = g.pick("f", IMAGES)
    channels = x.fixed(1)
    groups = g.rng.choice([1, 1, channels, g.rng.choice([n for n in range(1, 9) if channels % n == 0])])
    per_group = g.rng.choice([1, 1, 1, 2]) if groups == channels > 1 else g.size(64 // groups)
    convolve(g, x, groups * per_group, random_window(g, x), groups)


def pooling(g: Builder) -> None:
    x = g.pick("fiu", IMAGES)
    require(x.dtype in ("float32", "int8", "uint8"))
    if x.dtype == "float32" and g.chance(0.2):
        g.add(g.rng.choice(["GlobalAveragePool", "GlobalMaxPool"]), x)
    else:
        pool(g, x, random_window(g, x))


def matmul(g: Builder) -> None:
    x = g.pick("f")
    x_first = g.chance(0.75)
    depth = x.shape[-1 if x_first or x.rank == 1 else -2]

    def suits(y: Value) -> bool:
        same_batch = y.rank >= 2 and y.shape[:-2] in ((), x.shape[:-2])
        return y.dtype == x.dtype and same_batch and y.shape[-2 if x_first else -1] == depth

    matrix = (depth, g.size()) if x_first else (g.size(), depth)
    shape = (depth,) if g.chance(0.1) else (*broadcastable(g, x.shape[:-2]), *matrix)
    y = (g.find(suits) if g.chance(0.5) else None) or g.operand(weights(shape, size_in(0, depth)))
    g.add("MatMul", *((x, y) if x_first else (y, x)))


def gemm(g: Builder) -> None:
    x = g.pick("f", [2])
    flip_x, flip_y = g.rng.randrange(2), g.rng.randrange(2)
    rows, depth = x.shape[::-1] if flip_x else x.shape
    columns = g.size()
    shape = (columns, depth) if flip_y else (depth, columns)
    operands = [g.operand(weights(shape, size_in(0, depth)))]
    if g.chance(0.7):
        operands.append(g.operand(Uniform(broadcastable(g, (rows, columns)))))
    factors = {"alpha": 0.5, "beta": -2.0} if g.chance(0.3) else {}
    g.add("Gemm", x, *operands, transA=flip_x, transB=flip_y, **factors)


def reduction(g: Builder) -> None:
    x = g.pick("fiu")
    ops = ["ReduceMax", "ReduceMin"]
    if x.kind == "f":
        ops += ["ReduceSum", "ReduceMean", "ReduceMean", "ReduceL1", "ReduceL2", "ReduceLogSumExp"]
    else:
        require(x.dtype not in ("int16", "uint16"))  # ONNX reduces neither, and sums no narrow integers.
        ops += ["ReduceSum"] * (x.dtype in ("int32", "int64"))
    g.add(g.rng.choice(ops), x, g.axes(x), keepdims=int(g.chance(0.6)))


def softmax(g: Builder) -> None:
    x = g.pick("f")
    g.add(g.rng.choice(["Softmax", "Softmax", "LogSoftmax"]), x, axis=g.axis(x))


def normalize_layer(g: Builder, x: Value, axis: int) -> Value:
    factors: list[Operand] = [g.operand(Uniform(x.shape[axis:]), 0.1) for _ in range(g.rng.randint(1, 2))]
    return g.add("LayerNormalization", x, *factors, axis=axis, epsilon=EPSILON)


def normalize_batch(g: Builder, x: Value) -> Value:
    vector = Uniform((x.fixed(1),))
    return g.add("BatchNormalization", x, vector, vector, vector, Uniform(vector.shape, low=1, high=4))


def normalization(g: Builder) -> None:
    x = g.pick("f")
    if x.rank == 1 or g.chance(0.5):
        normalize_layer(g, x, g.axis(x))
    elif x.rank == 2 or g.chance(0.6):
        normalize_batch(g, x)
    else:
        vector = Uniform((x.fixed(1),))
        g.add("InstanceNormalization", x, vector, vector, epsilon=EPSILON)


STEPS: dict[Step, float] = {
    convolution: 22,
    pooling: 8,
    matmul: 6,
    gemm: 6,
    reduction: 5,
    softmax: 3,
    normalization: 5,
}
