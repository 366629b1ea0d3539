"""Pieces of real networks. The compiler has rewrites for them, which single steps would rarely reach."""

from fuzz.builder import Builder, Step, Value
from fuzz.case import Uniform
from fuzz.steps.elementwise import activate, scalar
from fuzz.steps.layers import (
    convolve,
    normalize_batch,
    normalize_layer,
    pool,
    project,
    random_window,
    same_window,
)
from fuzz.steps.movement import reshape_to, shuffle_axis


def pointwise(g: Builder, x: Value, channels: int) -> Value:
    return convolve(g, x, channels, same_window(x, 1))


def depthwise(g: Builder, x: Value, stride: int = 1) -> Value:
    return convolve(g, x, x.fixed(1), same_window(x, g.rng.choice([3, 3, 3, 5]), stride), x.fixed(1))


def maybe_activate(g: Builder, x: Value) -> Value:
    return activate(g, x) if g.chance(0.4) else x


def image(g: Builder, channels: int, rows: int | None = None) -> Value:
    """A new input, or an image of the graph so far brought to that many channels."""
    if g.values:
        x = g.pick("f", [4])
    else:
        batch, height, width = g.rng.choice([1, 1, 1, 2, 3]), rows or g.size(9), g.size(17)
        given = channels if g.chance(0.5) else g.size(8)
        x = g.input(Uniform((g.maybe_free(batch), given, g.maybe_free(height), g.maybe_free(width))))
    return x if x.shape[1] == channels else pointwise(g, x, channels)


def consume(g: Builder, x: Value) -> None:
    """Ends a motif in each kind of reader that treats channels differently, or leaves it as an output."""
    match g.rng.randrange(6):
        case 0:
            depthwise(g, x, g.rng.choice([1, 2]))
        case 1:
            pool(g, x, random_window(g, x))
        case 2:
            g.add("GlobalAveragePool", x)
        case 3:
            activate(g, x)
        case 4:
            pointwise(g, x, g.size())


def shuffle_units(g: Builder) -> None:
    half = g.size(29)
    x = image(g, 2 * half)
    for _ in range(g.rng.choice([1, 2, 2, 3])):
        stride = 2 if g.chance(0.15) else 1
        if stride == 2:
            kept, branch = pointwise(g, depthwise(g, x, 2), half), x
        elif g.chance(0.6):
            kept, branch = g.add_many("Split", 2, x, [half, half], axis=1)
        else:
            kept, branch = (g.add("Slice", x, [start], [start + half], [1]) for start in (0, half))
        branch = pointwise(g, branch, half)
        if stride == 2 or g.chance(0.3):
            branch = pointwise(g, depthwise(g, branch, stride), half)
        x = shuffle_axis(g, g.add("Concat", kept, maybe_activate(g, branch), axis=1), 1, 2)
    consume(g, x)


def dense_block(g: Builder) -> None:
    features = [x := image(g, g.size(17))]
    growth, nested = g.size(17), g.chance(0.5)
    for _ in range(g.rng.randint(2, 3)):
        y = g.add("Relu", normalize_batch(g, x)) if g.chance(0.5) else x
        features.append(convolve(g, y, growth, same_window(y, g.rng.choice([1, 3]))))
        x = g.add("Concat", *([x, features[-1]] if nested else features), axis=1)
    consume(g, x)


def inverted_residual(g: Builder) -> None:
    channels = g.size(17)
    x = image(g, channels, g.rng.choice([7, 16, 29, 58]))
    y = maybe_activate(g, pointwise(g, x, channels * g.rng.choice([2, 3, 6])))
    y = pointwise(g, maybe_activate(g, depthwise(g, y, g.rng.choice([1, 1, 2]))), channels)
    if y.shape == x.shape and g.chance(0.6):
        g.add("Add", x, y)


def tall_chain(g: Builder) -> None:
    """With enough rows that a fused chain takes several bands of them."""
    x = image(g, g.size(8), g.rng.choice([29, 58, 67, 113]))
    for _ in range(g.rng.randint(2, 4)):
        window = random_window(g, x)
        x = pool(g, x, window) if g.chance(0.35) else maybe_activate(g, convolve(g, x, g.size(17), window))


def channels_last(g: Builder) -> None:
    """The transposes that a converter from TensorFlow leaves around each layer."""
    x = g.pick("f", range(3, 6))
    for _ in range(g.rng.randint(1, 3)):
        x = g.add("Transpose", x, perm=[0, x.rank - 1, *range(1, x.rank - 1)])
        window = random_window(g, x)
        x = pool(g, x, window) if g.chance(0.25) else convolve(g, x, g.size(), window)
        x = maybe_activate(g, g.add("Transpose", x, perm=[0, *range(2, x.rank), 1]))


def convnext_block(g: Builder) -> None:
    channels = g.size(33)
    x = image(g, channels)
    y = normalize_layer(g, g.add("Transpose", depthwise(g, x), perm=[0, 2, 3, 1]), -1)
    y = project(g, activate(g, project(g, y, g.size())), channels)
    g.add("Add", x, g.add("Transpose", y, perm=[0, 3, 1, 2]))


def attention(g: Builder) -> None:
    x = g.pick("f", [3])
    tokens, heads, depth = x.shape[:2], g.size(4), g.size(17)

    def by_head(order: list[int]) -> Value:
        projected = project(g, x, heads * depth)
        return g.add("Transpose", reshape_to(g, projected, (*tokens, heads, depth)), perm=order)

    scores = g.add("MatMul", by_head([0, 2, 1, 3]), by_head([0, 2, 3, 1]))
    scores = g.add("Mul", scores, scalar(0.25))
    if g.chance(0.4):
        scores = g.add("Add", scores, g.input(Uniform((tokens[0], 1, 1, tokens[1]))))
    mixed = g.add("MatMul", g.add("Softmax", scores), by_head([0, 2, 1, 3]))
    reshape_to(g, g.add("Transpose", mixed, perm=[0, 2, 1, 3]), (*tokens, heads * depth))


STEPS: dict[Step, float] = {
    shuffle_units: 5,
    dense_block: 3,
    inverted_residual: 3,
    tall_chain: 3,
    channels_last: 3,
    convnext_block: 1,
    attention: 2,
}
