"""Layout strings such as NCHW16c, understood without the compiler's help."""

import math
import random
import re
from collections.abc import Sequence
from string import ascii_uppercase
from typing import NamedTuple

import numpy as np

from fuzz.case import Array, chance

DATA_LETTERS = {3: "NCW", 4: "NCHW", 5: "NCDHW"}
FILTER_LETTERS = {3: "OIW", 4: "OIHW", 5: "OIDHW"}
BLOCKS = (2, 3, 4, 4, 4, 5, 8, 8, 16, 16)


class Digit(NamedTuple):
    axis: int
    block: int
    """0 for the axis's leading digit, which takes what its blocks leave."""


def parse(layout: str) -> tuple[Digit, ...]:
    """Outermost first. The result is the same in any of the letters that fit the rank."""
    capitals = sorted(filter(str.isupper, layout))
    namings = ["NC", "OI", *DATA_LETTERS.values(), *FILTER_LETTERS.values()]
    letters = next((naming for naming in namings if sorted(naming) == capitals), ascii_uppercase)
    digits = re.findall(r"(\d*)(\D)", layout)
    return tuple(Digit(letters.index(letter.upper()), int(block or 0)) for block, letter in digits)


def random_layout(rng: random.Random, blockable: Sequence[bool], is_filter: bool = False) -> str:
    """For a tensor that has an axis for each entry of `blockable`."""
    rank = len(blockable)
    letters = (FILTER_LETTERS if is_filter else DATA_LETTERS).get(rank, ascii_uppercase[:rank])
    channels_last = [*letters[:1], *letters[2:], *letters[1:2]]
    digits = rng.choice([list(letters), channels_last, rng.sample(letters, rank)])
    for _ in range(rng.choice([0, 0, 0, 1, 1, 1, 2])):
        axis = min(rank - 1, 0 if is_filter else 1) if chance(rng, 0.6) else rng.randrange(rank)
        if blockable[axis]:
            earliest = digits.index(letters[axis]) + 1
            position = len(digits) if chance(rng, 0.85) else rng.randint(earliest, len(digits))
            digits.insert(position, f"{rng.choice(BLOCKS)}{letters[axis].lower()}")
    return "".join(digits)


def without_blocks(layout: str) -> str:
    return "".join(filter(str.isupper, layout))


def store(array: Array, layout: str) -> Array:
    """The array as it lies in memory: with an axis for each digit, and padded with zeros."""
    digits = parse(layout)
    padding, extents = [], []
    for axis, size in enumerate(array.shape):
        blocks = [digit.block for digit in digits if digit.axis == axis and digit.block]
        padding.append((0, -size % math.prod(blocks)))
        extents += [math.ceil(size / math.prod(blocks)), *blocks]
    by_axis = sorted(range(len(digits)), key=lambda position: digits[position].axis)
    return np.pad(array, padding).reshape(extents).transpose(np.argsort(by_axis)).copy()
