"""The places where the tests run kernels of the tile language, as options of `intarsia.compile`."""

from pathlib import Path

import pytest

CPU = pytest.param({"target": "cpu"}, id="cpu")
WEBGPU = pytest.param({"target": "webgpu"}, id="webgpu")
CUDA = pytest.param(
    {"target": "cuda"},
    id="cuda",
    marks=pytest.mark.skipif(not Path("/dev/nvidiactl").exists(), reason="this machine has no NVIDIA GPU"),
)


def simulated(target):
    return pytest.param({"target": target, "simulate": True}, id=f"simulated-{target}")


on_every_device = pytest.mark.parametrize(
    "device", [CPU, WEBGPU, CUDA, *map(simulated, ["webgpu", "cuda:sm_80", "cuda:sm_90"])]
)
on_each_kind_of_device = pytest.mark.parametrize("device", [CPU, WEBGPU, CUDA, simulated("cuda:sm_80")])
