"""The benchmark runs, and its check of outputs can fail. Nothing here depends on how fast anything is."""

import subprocess
import sys

import numpy as np
import pytest

from bench.accuracy import assert_close
from bench.models import ROOT

WANT = np.array([100, 0, np.inf, np.nan], np.float32)


def test_tolerance_follows_the_largest_finite_value():
    assert_close([WANT + np.float32(0.009)], [WANT])


@pytest.mark.parametrize(
    "outputs",
    [
        pytest.param([WANT + np.float32(0.011)], id="too far"),
        pytest.param([np.nan_to_num(WANT, posinf=np.inf)], id="NaN lost"),
        pytest.param([WANT.astype(np.float64)], id="type"),
        pytest.param([WANT[None]], id="shape"),
        pytest.param([WANT, WANT], id="count"),
    ],
)
def test_wrong_outputs_are_caught(outputs):
    with pytest.raises(AssertionError):
        assert_close(outputs, [WANT])


def test_benchmark_prints_its_tables():
    arguments = (
        "--sections latency call startup bits --models shufflenet_v2 --threads 2 --seconds 0 --profile"
    )
    report = subprocess.check_output([sys.executable, "-m", "bench", *arguments.split()], cwd=ROOT, text=True)
    for title in ("Latency", "Kernels of ShuffleNetV2", "Cost of a call", "Time to open", "Peak memory"):
        assert f"### {title}" in report
    assert report.endswith("| ShuffleNetV2 x1.0 | yes |\n")
