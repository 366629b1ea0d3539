"""Compiles a case for its targets, runs it, and compares."""

import math
from typing import Any

import numpy as np

import intarsia
import intarsia.language as T
from fuzz.tile.case import Case, is_result
from fuzz.tile.oracle import arguments, evaluate
from fuzz.worker import Failure

TOO_LARGE = Failure("shared memory", "the kernel needs more than its target has")
"""This one is the case's fault, and not the compiler's."""


def _each_thread() -> list[Any]:
    extents = [T.get_thread_extent(axis) for axis in range(3)]
    return [sum(T.get_thread_binding(axis) * math.prod(extents[:axis]) for axis in range(3))]


def compiled(case: Case, target: str) -> Any:
    """A target is one of the compiler's, alone or after "simulate:" or "compile:"."""
    sizes = {name: T.dynamic(name) for name in case.sizes}
    return intarsia.compile(
        T.prim_func(case.function(T=T, each_thread=_each_thread, **sizes)),
        out_idx=[position for position, name in enumerate(case.tensors) if is_result(name)],
        target=target.removeprefix("simulate:").removeprefix("compile:"),
        simulate=target.startswith("simulate:"),
        threads=1,
        cache=False,
    )


def _run(case: Case, target: str, expected: dict[str, Any]) -> None:
    kernel = compiled(case, target)
    if target.startswith("compile:"):
        return
    tensors = {name: x for name, x in arguments(case).items() if not is_result(name)}
    results = kernel(*tensors.values())
    tensors.update(
        zip(
            filter(is_result, case.tensors), results if isinstance(results, list) else [results], strict=False
        )
    )
    for name, values in expected.items():
        np.testing.assert_array_equal(tensors[name].astype(float), values, f"in {name}", strict=True)


def check(case: Case) -> None:
    """Raises `AssertionError` or the compiler's own error if anything is wrong. Its note is the target."""
    expected = evaluate(case)
    for target in case.targets:
        try:
            _run(case, target, expected)
        except Exception as error:
            error.add_note(target)
            raise


def judge(case: Case) -> Failure | None:
    try:
        check(case)
    except Exception as error:
        if isinstance(error, intarsia.Unsupported) and "bytes of shared memory" in str(error):
            return TOO_LARGE
        failure = Failure.of(error)
        return Failure(f"{failure.kind} on {error.__notes__[-1]}", failure.message)
    return None
