"""Makes a failing case small."""

import time
from collections.abc import Callable

import onnx

from fuzz.case import Case
from fuzz.edits import EDITS
from fuzz.reference import evaluate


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


def shrink(case: Case, fails: Callable[[Case], bool], seconds: float = 60) -> Case:
    """Takes any simpler variant that still fails, until there is none or the time is up."""
    deadline = time.monotonic() + seconds
    tried = {repr(case)}

    def keeps_failing(variant: Case) -> bool:
        if repr(variant) in tried or time.monotonic() > deadline:
            return False
        tried.add(repr(variant))
        return is_valid(variant) and fails(variant)

    before = None
    while case is not before:
        before = case
        for edit in EDITS:
            while simpler := next(filter(keeps_failing, map(Case.pruned, edit(case))), None):
                case = simpler
    return case
