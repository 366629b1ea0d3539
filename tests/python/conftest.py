"""Fixtures that every test file shares."""

import contextlib
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from op_models import node_model

import bench  # noqa: F401  Turns ONNX Runtime's telemetry off before any test imports it.
import intarsia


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


def named_targets():
    """Every CPU target that this processor runs, from the list that the error for an unknown one gives."""
    model, _ = node_model("Relu", np.zeros(1, np.float32))
    with pytest.raises(intarsia.Unsupported) as unknown:
        intarsia.compile(model, target="cpu:", cache=False)
    for name in re.findall(r"cpu:[\w-]+", str(unknown.value)):
        with contextlib.suppress(intarsia.Unsupported):
            intarsia.compile(model, target=name, cache=False)
            yield name


@pytest.fixture(scope="session", params=list(named_targets()))
def named_target(request):
    """For integer products, which each target computes with other instructions."""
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
