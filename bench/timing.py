"""Times calls against each other, so that a drift in the machine's speed falls on all of them alike."""

import statistics
import time
from collections.abc import Callable, Sequence
from functools import partial

#: Long enough for a call to warm the caches and reach its steady pace.
TURN_SECONDS = 0.1
#: An engine's workers spin for about 20 ms after a call, which would slow the next engine down.
SLEEP_SECONDS = 0.05
MIN_ROUNDS = 3


def time_turn(call: Callable[[], object]) -> list[float]:
    """The durations of one or more calls in a row."""
    time.sleep(SLEEP_SECONDS)
    durations = []
    now = time.perf_counter()
    deadline = now + TURN_SECONDS
    while now < deadline:
        start = time.perf_counter()
        call()
        now = time.perf_counter()
        durations.append(now - start)
    return durations


def median_seconds(calls: Sequence[Callable[[], object]], seconds: float) -> list[float]:
    """The median duration of each call. They take turns, until they have had `seconds` each on average."""
    return median_of_turns([partial(time_turn, call) for call in calls], seconds)


def median_of_turns(turns: Sequence[Callable[[], list[float]]], seconds: float) -> list[float]:
    """The same, for calls that run `time_turn` themselves, as in another process."""
    samples: list[list[float]] = [[] for _ in turns]
    rounds = 0
    deadline = time.perf_counter() + seconds * len(turns)
    while rounds < MIN_ROUNDS or time.perf_counter() < deadline:
        for turn, durations in zip(turns, samples, strict=True):
            durations += turn()
        rounds += 1
    return [statistics.median(durations) for durations in samples]
