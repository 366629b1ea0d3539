"""Makes a failing case small."""

import time
from collections.abc import Callable, Iterable, Sequence

from fuzz.worker import Case

Edit = Callable[[Case], Iterable[Case]]
"""Gives simpler variants of a case."""


def shrink(case: Case, edits: Sequence[Edit[Case]], fails: Callable[[Case], bool], seconds: float) -> Case:
    """Takes any simpler variant that still fails, until there is none or the time is up."""
    deadline = time.monotonic() + seconds
    tried = {repr(case)}

    def keeps_failing(variant: Case) -> bool:
        if repr(variant) in tried or time.monotonic() > deadline:
            return False
        tried.add(repr(variant))
        return fails(variant)

    before = None
    while case is not before:
        before = case
        for edit in edits:
            while simpler := next(filter(keeps_failing, edit(case)), None):
                case = simpler
    return case
