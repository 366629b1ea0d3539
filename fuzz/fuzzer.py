"""The parts of the graph fuzzer, put together."""

from collections.abc import Iterator
from functools import partial

import onnx

from fuzz.campaign import Fuzzer
from fuzz.case import Case
from fuzz.check import check
from fuzz.edits import EDITS
from fuzz.generate import Scope, random_case
from fuzz.pins import BrokenPin
from fuzz.reference import evaluate, rounding_decides
from fuzz.regression import as_test
from fuzz.shrink import Edit
from fuzz.worker import Failure

ROUNDING = Failure("rounding", "the outputs differ, but rounding alone could explain it")
"""This one is the case's fault, and not the compiler's."""


def judge(case: Case) -> Failure | None:
    try:
        check(case)
    except Exception as error:  # Not only ours: what the C++ library throws comes as a built-in error.
        differs = isinstance(error, AssertionError) and not isinstance(error, BrokenPin)
        return ROUNDING if differs and rounding_decides(case) else Failure.of(error)
    return None


def is_valid(case: Case) -> bool:
    """It takes both tests: NumPy accepts more than ONNX does, and shape inference knows no free size."""
    if not case.nodes:
        return False
    try:
        onnx.shape_inference.infer_shapes(case.model(), check_type=True, strict_mode=True)
        for run in case.runs:
            evaluate(case, run)
    except Exception:  # The reference refuses a wrong node with whatever NumPy raises.
        return False
    return True


def _pruned(edit: Edit[Case], case: Case) -> Iterator[Case]:
    return map(Case.pruned, edit(case))


def graph_fuzzer(scope: Scope) -> Fuzzer[Case]:
    edits = [partial(_pruned, edit) for edit in EDITS]
    generate = partial(random_case, scope=scope)
    return Fuzzer(generate, judge, ROUNDING, edits, is_valid, as_test, preload=["onnx.reference.ops"])
