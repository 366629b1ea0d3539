"""A channel shuffle in a channels-last tensor is vector loads and permutes, up to its last channel."""

import re

import numpy as np
import onnx
import pytest
from networks import Network
from op_models import reference

import intarsia
from bench.accuracy import assert_close
from bench.assembly import GATHER, ONE_LANE, SCALAR_ARITHMETIC, count

PARTS = {"all": (0, 116), "first_half": (0, 58), "second_half": (58, 116)}

INNERMOST_LOOP = r"^(\.LBB\w+):\n((?:\t.*\n)+?)\tj\w+\t\1$"

every_case = pytest.mark.parametrize(
    ("dtype", "part"), [(dtype, part) for dtype in ("uint8", "float32") for part in PARTS]
)


def shuffle_and_dequantize(rng, dtype, part):
    """Channel `c` of the result comes from channel `58 * (c % 2) + c / 2`."""
    net = Network(rng, (1, 7, 7, 116), dtype)
    if dtype == "uint8":
        net.feeds["x"] = rng.integers(0, 256, (1, 7, 7, 116), np.uint8)
    swapped = net.add("Transpose", net.add("Reshape", net.x, [1, 7, 7, 2, 58]), perm=[0, 1, 2, 4, 3])
    first, last = PARTS[part]
    y = net.add("Slice", net.add("Reshape", swapped, [1, 7, 7, 116]), [first], [last], [3])
    if dtype == "uint8":
        y = net.add("DequantizeLinear", y, np.float32(0.07), np.uint8(119))
    else:
        y = net.add("Mul", net.add("Sub", y, np.float32(119)), np.float32(0.07))
    return net.model(y), net.feeds


@every_case
@pytest.mark.parametrize("processor", ["cpu:avx512", "cpu:avx2"])
def test_no_instruction_handles_single_lanes(processor, dtype, part, rng, command, tmp_path):
    model, _ = shuffle_and_dequantize(rng, dtype, part)
    onnx.save(model, tmp_path / "model.onnx")
    assembly = command(f"compile model.onnx --target {processor} --emit asm").stdout
    assert count("vmulps", assembly)
    assert not count(f"{GATHER}|{ONE_LANE}|{SCALAR_ARITHMETIC}", assembly)


@every_case
def test_results(target, dtype, part, rng):
    model, feeds = shuffle_and_dequantize(rng, dtype, part)
    compiled = intarsia.compile(model, target=target)
    assert_close(compiled.run(feeds), reference(model, feeds))
    (kernel,) = compiled.plan()["kernels"]
    assert not {"gather", "scalar"} & {access["kind"] for access in kernel["accesses"]}


@pytest.mark.parametrize("processor", ["cpu:avx512", "cpu:avx2"])
@pytest.mark.parametrize(("channels", "window"), [(116, 1), (232, 1), (256, 3), (61, 3)])
def test_the_sums_of_a_convolution_stay_in_registers(processor, channels, window, rng, command, tmp_path):
    net = Network(rng, (1, 14, 14, channels))
    weights = rng.standard_normal((channels, channels, window, window), np.float32)
    y = net.add("Conv", net.add("Transpose", net.x, perm=[0, 3, 1, 2]), weights, pads=[window // 2] * 4)
    onnx.save(net.model(net.add("Transpose", net.add("Relu", y), perm=[0, 2, 3, 1])), tmp_path / "model.onnx")
    assembly = command(f"compile model.onnx --target {processor} --emit asm").stdout
    loops = [body for _, body in re.findall(INNERMOST_LOOP, assembly, re.MULTILINE) if "vfmadd" in body]
    assert loops
    assert not any(re.search(r"[yz]mm\d+, -?\d*\(%rsp", body) for body in loops)
    assert not re.search(r"vmaskmovps\s+%", assembly)
