"""What it means for outputs to be right, and to be the same."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench.engines import Outputs

TOLERANCE = 1e-4
#: The share of a quantised result that may be a step off.
MOST_TIES = 0.02


def assert_close(outputs: Outputs, expected: Outputs, context: str = "") -> None:
    """Types, shapes and integers must be equal, and floats within `TOLERANCE * (max|want| + |want|)`.

    The maximum is over an output's finite values. Infinities and NaNs must be in the same places.
    """
    np.testing.assert_equal(len(outputs), len(expected), f"{context}: the number of outputs")
    for got, want in zip(outputs, expected, strict=True):
        if np.issubdtype(want.dtype, np.floating):
            scale = float(np.abs(want[np.isfinite(want)]).max(initial=0))
            np.testing.assert_allclose(got, want, TOLERANCE, TOLERANCE * scale, err_msg=context, strict=True)
        else:
            np.testing.assert_array_equal(got, want, err_msg=context, strict=True)


def bits(outputs: Outputs) -> tuple[bytes, ...]:
    """For comparing outputs exactly: `==` on floats confuses 0 with -0, and never accepts a NaN."""
    return tuple(output.tobytes() for output in outputs)


def assert_within_a_step(got: NDArray[Any], want: NDArray[Any], context: str = "") -> None:
    """For quantised results. Only a value near a tie may round the other way, so nearly all are equal."""
    np.testing.assert_equal((got.dtype, got.shape), (want.dtype, want.shape), context)
    steps = np.abs(got.astype(np.int64) - want)
    if steps.max(initial=0) > 1 or steps.sum() > 2 + MOST_TIES * steps.size:
        raise AssertionError(
            f"{context}: {np.count_nonzero(steps)} of {steps.size} differ, by up to {steps.max()} steps"
        )
