"""Compiles a case, runs it, and compares."""

import numpy as np

import intarsia
from bench.accuracy import assert_close
from fuzz.case import Arrays, Case
from fuzz.evaluator import verify
from fuzz.layouts import store
from fuzz.pins import check_pins, pin_options
from fuzz.reference import evaluate


def _stored(case: Case, arrays: Arrays) -> Arrays:
    return {
        name: store(array, case.io_layouts[name]) if name in case.io_layouts else array
        for name, array in arrays.items()
    }


def _poisoned(feeds: Arrays) -> Arrays:
    return {name: np.full_like(x, np.nan) if x.dtype.kind == "f" else x for name, x in feeds.items()}


def check(case: Case) -> None:
    """Raises `AssertionError` or the compiler's own error if anything is wrong."""
    model = intarsia.compile(
        case.model(), target=case.target, threads=case.threads, disable=case.disable, **pin_options(case)
    )
    for run in case.runs:
        tensors, feeds = evaluate(case, run), case.feeds(run)
        expected = _stored(case, {name: tensors[name] for name in case.outputs})
        # This leaves NaN all over the memory that the next call reuses, so that a stale read shows.
        model.run(_stored(case, _poisoned(feeds)))
        assert_close(model.run(_stored(case, feeds)), list(expected.values()), f"run {run}")
    check_pins(case, model.plan())
    if case.verify:
        verify(case, feeds)
