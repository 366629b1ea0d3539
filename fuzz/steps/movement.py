"""Ops that move elements and compute none."""

import math
from collections.abc import Sequence
from itertools import pairwise

from fuzz.builder import Builder, Operand, Step, Value
from fuzz.case import Size, Uniform, is_fixed, size_in, size_of
from fuzz.reference import require

FAR = 2**63 - 1


def reshape_to(g: Builder, x: Value, shape: Sequence[Size]) -> Value:
    """Spells a free size as exporters do: as 0, as -1, or by reading it from the tensor's shape."""
    sizes = [0 if not is_fixed([s]) and x.shape[i : i + 1] == (s,) else s for i, s in enumerate(shape)]
    free = sorted((i for i, s in enumerate(sizes) if not is_fixed([s])), key=lambda i: sizes[i] in x.shape)
    if free:
        sizes[free[0]] = -1
    if len(free) <= 1:
        return g.add("Reshape", x, [size_in(0, size) for size in sizes])

    def spell(size: Size) -> Operand:
        if isinstance(size, int):
            return [size]
        require(size in x.shape)
        return g.hide(g.add("Shape", x, start=x.shape.index(size), end=x.shape.index(size) + 1))

    return g.add("Reshape", x, g.hide(g.add("Concat", *map(spell, sizes), axis=0)))


def shuffle_axis(g: Builder, x: Value, axis: int, groups: int) -> Value:
    before, after = x.shape[:axis], x.shape[axis + 1 :]
    grouped = reshape_to(g, x, (*before, groups, x.fixed(axis) // groups, *after))
    order = list(range(grouped.rank))
    order[axis : axis + 2] = axis + 1, axis
    return reshape_to(g, g.add("Transpose", grouped, perm=order), x.shape)


def split_axis(g: Builder, x: Value, axis: int) -> list[Value]:
    require(x.least(axis) > 1)
    if not is_fixed([x.shape[axis]]) or g.chance(0.3):
        return g.add_many("Split", 2, x, axis=axis, num_outputs=2)
    size = x.fixed(axis)
    cuts = sorted(g.rng.sample(range(1, size), min(size - 1, g.rng.randint(1, 2))))
    return g.add_many("Split", len(cuts) + 1, x, [b - a for a, b in pairwise([0, *cuts, size])], axis=axis)


def divisor(g: Builder, size: int) -> int:
    return g.rng.choice([n for n in range(2, size) if size % n == 0] or [1, size])


def transpose(g: Builder) -> None:
    x = g.pick(ranks=range(2, 6))
    g.add("Transpose", x, perm=g.rng.sample(range(x.rank), x.rank))


def reshape(g: Builder) -> None:
    """Merges some neighbouring axes, and may cut them apart elsewhere."""
    x = g.pick()
    first = g.rng.randrange(x.rank)
    last = g.rng.randint(first + 1, min(x.rank, first + 3))
    merged = size_of([math.prod(array.shape[first:last]) for array in x.runs])
    middle = [merged]
    if isinstance(merged, int) and (last == first + 1 or g.chance(0.4)):
        outer = divisor(g, merged)
        middle = [outer, merged // outer]
    require(reshape_to(g, x, (*x.shape[:first], *middle, *x.shape[last:])).rank <= 5)


def change_rank(g: Builder) -> None:
    x = g.pick()
    if 1 in x.shape and g.chance(0.5):
        g.add("Squeeze", x, [x.shape.index(1)])
    elif x.rank < 5 and g.chance(0.6):
        g.add("Unsqueeze", x, [g.rng.randint(0, x.rank)])
    else:
        g.add("Flatten", x, axis=g.axis(x))


def expand(g: Builder) -> None:
    x = g.pick()
    require(1 in x.shape)
    g.add("Expand", x, [g.size(17) if size == 1 else 1 for size in x.shape])


def shuffle(g: Builder) -> None:
    x = g.pick(ranks=range(1, 5))
    axis = g.rng.randrange(x.rank)
    shuffle_axis(g, x, axis, divisor(g, x.fixed(axis)))


def slicing(g: Builder) -> None:
    x = g.pick()
    axes = g.axes(x)
    starts, ends, steps = [], [], []
    for axis in axes:
        step = g.rng.choice([1, 1, 1, 2, 3, -1, -2])
        size = x.least(axis)
        first, last = sorted(g.rng.choices(range(size), k=2), reverse=step < 0)
        direction = 1 if step > 0 else -1
        to_the_end = g.chance(0.4) or last + direction < 0
        starts.append(first - size * g.chance(0.2))
        ends.append(FAR * direction if to_the_end else last + direction)
        steps.append(step)
    g.add("Slice", x, starts, ends, axes, steps)


def split(g: Builder) -> None:
    x = g.pick()
    split_axis(g, x, g.axis(x))


def pad(g: Builder) -> None:
    x = g.pick()
    axes = g.axes(x)
    pads = [g.rng.choice([0, 1, 1, 2, 3, -1]) if axis in axes else 0 for axis in [*range(x.rank)] * 2]
    require(all(x.least(axis) > pads[axis :: x.rank].count(-1) for axis in axes))
    g.add("Pad", x, pads, *([g.operand(Uniform.of((), x.dtype), 0.2)] if g.chance(0.4) else []))


def concat(g: Builder) -> None:
    """Of old values where they fit, so pieces repeat, nest, and are shared between concatenations."""
    x = g.pick()
    axis = min(1, x.rank - 1) if g.chance(0.4) else g.rng.randrange(x.rank)
    before, after = x.shape[:axis], x.shape[axis + 1 :]
    fitting = [
        y
        for y in g.values
        if (y.dtype, y.rank, y.shape[:axis], y.shape[axis + 1 :]) == (x.dtype, x.rank, before, after)
    ]
    pieces: list[Operand] = [x]
    for _ in range(g.rng.choice([0, 1, 1, 1, 1, 2, 2, 3])):
        fresh = Uniform.of((*before, g.maybe_free(g.size(17)), *after), x.dtype)
        pieces.append(g.rng.choice(fitting) if g.chance(0.75) else g.operand(fresh, 0.7))
    g.rng.shuffle(pieces)
    g.add("Concat", *pieces, axis=axis)


def rejoin(g: Builder) -> None:
    x = g.pick()
    axis = g.axis(x)
    pieces = split_axis(g, x, axis)
    g.add("Concat", *g.rng.choices(pieces, k=g.rng.randint(2, 3)), axis=axis)


def gather(g: Builder) -> None:
    x = g.pick()
    axis = g.axis(x)
    if g.chance(0.2):
        op, sizes = "GatherElements", list(x.shape)
        sizes[axis] = g.size(17)
    else:
        op, sizes = "Gather", [g.size(17) for _ in range(g.rng.choice([0, 1, 1, 1, 1 + (x.rank < 5)]))]
    indices = Uniform(tuple(sizes), g.rng.choice(["int32", "int64"]), -x.least(axis), x.least(axis) - 1)
    g.add(op, x, g.operand(indices), axis=axis)


STEPS: dict[Step, float] = {
    transpose: 7,
    reshape: 6,
    change_rank: 2,
    expand: 1,
    shuffle: 2,
    slicing: 5,
    split: 4,
    pad: 4,
    concat: 8,
    rejoin: 2,
    gather: 3,
}
