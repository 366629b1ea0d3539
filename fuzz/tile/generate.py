"""Turns a seed into a case."""

from collections.abc import Sequence
from contextlib import suppress
from random import Random

from fuzz.tile.case import Case
from fuzz.tile.oracle import Undecided, evaluate
from fuzz.tile.program import Program
from fuzz.tile.steps import add_steps, store

TARGETS = ["cpu", "simulator", "webgpu", "nvrtc"]
SIMULATED = ["simulate:webgpu", "simulate:cuda:sm_80", "simulate:cuda:sm_90"]
NVRTC_EVERY = 20
MOST_LINES = 45


def _targets(seed: int, names: Sequence[str]) -> list[str]:
    """Two names stand for targets that depend on the seed."""
    meanings = {
        "simulator": [SIMULATED[seed % len(SIMULATED)]],
        "nvrtc": ["compile:cuda:sm_80"] * (seed % NVRTC_EVERY == 0),
    }
    return [target for name in names for target in meanings.get(name, [name])]


def random_case(seed: int, targets: Sequence[str] = TARGETS) -> Case:
    """The first of the seed's kernels that is small, and whose results are exact."""
    random = Random(seed)
    while True:
        p = Program(random)
        if p.chance(0.1):
            p.declare("T.use_swizzle(2)")
        add_steps(p, p.one_of(1, 2, 2, 3, 3, 4))
        unread = {tile.root: tile for tile in p.tiles if tile.root in p.unread}
        for tile in list(unread.values())[-3:]:
            store(p, tile)
        case = p.case(_targets(seed, targets))
        if p.free_tensors >= 0 and len(case.lines) <= MOST_LINES:
            with suppress(Undecided):
                evaluate(case)
                return case
