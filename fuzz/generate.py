"""Turns a seed into a case."""

import random
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import intarsia
from fuzz.builder import Builder
from fuzz.case import Case, chance
from fuzz.pins import with_random_pins
from fuzz.reference import Unfit
from fuzz.steps import elementwise, layers, motifs, movement

SINGLE_STEPS = elementwise.STEPS | layers.STEPS | movement.STEPS
MOST_NODES = 14
MOTIF_CHANCE = 0.3


def random_graph(rng: random.Random) -> Case:
    """A motif may take it past the number of nodes that was drawn."""
    g = Builder(rng)
    count = round(rng.triangular(1, MOST_NODES, 2))  # Compiling takes most of the time, so few are large.
    steps = motifs.STEPS if chance(rng, MOTIF_CHANCE) else SINGLE_STEPS
    failures = 0
    while len(g.nodes) < count and (failures < 50 or not g.nodes):
        (step,) = rng.choices(list(steps), list(steps.values()))
        failures += 1
        with suppress(Unfit):
            step(attempt := g.fork())
            g, failures = attempt, 0
        if g.nodes:
            steps = motifs.STEPS if chance(rng, 0.02) else SINGLE_STEPS
    return g.finish()


@cache
def _has_avx512() -> bool:
    return "avx512vl" in Path("/proc/cpuinfo").read_text().split()


@dataclass(frozen=True)
class Scope:
    pins: bool = True
    verify_every: int = 8
    """Seeds that are multiples of this are also compared with Intarsia's evaluator."""


def random_case(seed: int, scope: Scope) -> Case:
    """Each part has its own random numbers, so a new optimisation changes no seed's graph or pins."""
    rng = random.Random(f"options {seed}")
    share_disabled = rng.choice([0, 0, 0.2, 0.5])
    case = replace(
        random_graph(random.Random(f"graph {seed}")),
        target="cpu:avx512" if chance(rng, 0.5) and _has_avx512() else "cpu:avx2",
        threads=rng.choice([1, 2, 3, 7]),
        disable=[name for name in intarsia.optimizations() if chance(rng, share_disabled)],
        verify=seed % scope.verify_every == 0,
    )
    return with_random_pins(case, random.Random(f"pins {seed}")) if scope.pins else case
