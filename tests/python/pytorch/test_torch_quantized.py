"""Networks that torchao has quantised."""

import onnx
import pytest
import torch
from compiling import compiled, small_network

from bench.pytorch.quantization import quantize

ops = torch.ops.quantized_decomposed


@pytest.mark.parametrize(
    "settings", [{}, {"is_qat": True}, {"reduce_range": True}], ids=["ptq", "qat", "7 bits"]
)
def test_a_static_network(settings, tmp_path):
    network = quantize(small_network(), torch.randn(4, 3, 9, 9), **settings)
    x = 2 * torch.randn(7, 3, 9, 9)  # Some of it saturates.
    result, expected = compiled(network, options={"export_dir": tmp_path})(x), network(x)
    # Now and then a tie rounds the other way, which moves one input of the last layer by a step.
    assert ((result - expected).abs() < 1e-5).float().mean() > 0.99
    torch.testing.assert_close(result, expected, rtol=0, atol=0.02 * expected.abs().max())

    (path,) = tmp_path.glob("*/model.onnx")
    graph = onnx.load(path).graph
    assert [node.op_type for node in graph.node].count("QuantizeLinear") == 2
    weights = [tensor for tensor in graph.initializer if len(tensor.dims) == 4]
    assert [tensor.data_type for tensor in weights] == [onnx.TensorProto.INT8] * 2


def test_a_dynamic_network():
    network = quantize(torch.nn.Sequential(torch.nn.Linear(19, 7)), torch.randn(4, 19), is_dynamic=True)
    fast = compiled(network)
    for x in (torch.randn(5, 19), 100 + torch.randn(5, 19), torch.zeros(5, 19)):
        torch.testing.assert_close(fast(x), network(x), rtol=1e-4, atol=1e-4 * network(x).abs().max())


@pytest.mark.parametrize(
    "limits", [(-128, 127, torch.int8), (-7, 7, torch.int8), (0, 255, torch.uint8)], ids=str
)
def test_scales_for_each_channel(limits):
    scales, zeros = torch.tensor([0.5, 0.125, 2], dtype=torch.float64), torch.tensor([0, 3, 5])

    def round_trip(x):
        integers = ops.quantize_per_channel(x, scales, zeros, 1, *limits)
        return integers, ops.dequantize_per_channel(integers, scales, zeros, 1, *limits)

    x = torch.arange(-600, 600).reshape(20, 3, 20) / 4
    torch.testing.assert_close(compiled(round_trip)(x), round_trip(x), rtol=0, atol=0)
