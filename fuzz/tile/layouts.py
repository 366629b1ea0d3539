"""Random layouts, as source text."""

import math
from collections.abc import Sequence
from random import Random


def _divisor(random: Random, number: int, most: int) -> int:
    return random.choice([each for each in range(1, min(number, most) + 1) if number % each == 0])


def shared_layout(random: Random, name: str, shape: Sequence[int]) -> str:
    axes = ["i", "j", "l"][: len(shape)]
    *outer, column = axes
    row, columns = outer[-1] if outer else "0", shape[-1]
    group = random.choice([1, 2, 4, 8])
    groups = -(-columns // group)
    masks = random.choice([groups & -groups, 2, 8])
    swizzled = f"({column} // {group} ^ {row} % {masks}) * {group} + {column} % {group}"
    flat = " + ".join(f"{axis} * {math.prod(shape[n + 1 :])}" for n, axis in enumerate(axes))
    places = [
        [*outer, swizzled],
        [*outer, swizzled],
        [*outer[:-1], f"{row} * {columns + random.choice([1, 2, 4, 8])} + {column}"],
        random.sample(axes, len(axes)),
        [f"{column} // {group}", *outer, f"{column} % {group}"],
        [*outer, f"({column} + {row} * {group}) % {columns}"],
        [*outer, f"{columns - 1} - {column}"],
        [f"{flat} + ({flat}) // 32 * {group}"],
    ]
    if random.random() < 0.2:
        return f"T.make_swizzled_layout({name})"
    return f"T.Layout({tuple(shape)}, lambda {', '.join(axes)}: [{', '.join(random.choice(places))}])"


def fragment_layout(random: Random, shape: Sequence[int], threads: int) -> str:
    """Gives the threads some digits of each axis, in any order, and the registers the rest."""
    axes = ["i", "j", "l"][: len(shape)]
    digits = []
    for axis, extent in random.sample(list(zip(axes, shape, strict=True)), len(axes)):
        count, run = _divisor(random, threads, 2 * extent), random.choice([1, 1, 2, 3, 4, 8])
        digits.append((f"{axis} // {run} % {count}", count))
        threads //= count
    copies = _divisor(random, threads, 4)
    if copies > 1:
        digits.append(("copy", copies))
    random.shuffle(digits)
    thread = " + ".join(
        f"{digit} * {math.prod(count for _, count in digits[n + 1 :])}" for n, (digit, _) in enumerate(digits)
    )
    names = ", ".join(axes + ["copy"] * (copies > 1))
    return f"T.Fragment({tuple(shape)}, forward_thread_fn=lambda {names}: {thread}, replicate={copies})"
