"""The parts of the tile fuzzer, put together."""

from collections.abc import Sequence
from functools import partial

from fuzz.campaign import Fuzzer
from fuzz.tile.case import Case, as_test
from fuzz.tile.check import TOO_LARGE, judge
from fuzz.tile.edits import EDITS, is_valid
from fuzz.tile.generate import TARGETS, random_case


def tile_fuzzer(targets: Sequence[str] = TARGETS) -> Fuzzer[Case]:
    return Fuzzer(partial(random_case, targets=targets), judge, TOO_LARGE, EDITS, is_valid, as_test)
