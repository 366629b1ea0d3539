"""Fixtures that every test file shares."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import bench  # noqa: F401  Turns ONNX Runtime's telemetry off before any test imports it.


@pytest.fixture(scope="session", autouse=True)
def private_compile_cache(tmp_path_factory):
    """The tests neither see the user's compile cache nor fill it."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("INTARSIA_CACHE_DIR", str(tmp_path_factory.mktemp("compile_cache")))
        yield


@pytest.fixture(scope="session", params=["cpu", "cpu:avx2"])
def target(request):
    """This processor, and AVX2, whose narrower vectors and fewer registers lead to other kernels."""
    if request.param == "cpu:avx2" and "avx2" not in Path("/proc/cpuinfo").read_text().split():
        pytest.skip("this processor has no AVX2")
    return request.param


@pytest.fixture
def rng(request):
    """Random numbers that differ from test to test, and not from run to run."""
    return np.random.default_rng(list(request.node.name.encode()))


@pytest.fixture
def command(tmp_path):
    """Runs the `intarsia` command in the test's folder, and checks its exit status."""

    def run(line, status=0):
        arguments = [sys.executable, "-m", "intarsia", *line.split()]
        result = subprocess.run(arguments, cwd=tmp_path, capture_output=True, text=True)
        assert result.returncode == status, result.stderr
        return result

    return run
