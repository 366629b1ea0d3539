"""Networks as ONNX Runtime's tools quantise them, checked layer by layer."""

import numpy as np
import onnx
import pytest
from networks import Network, shufflenet_v2
from onnxruntime.quantization import QuantFormat, QuantType, quantize_dynamic
from op_models import random_array
from test_models import path_of

import intarsia
from bench.accuracy import bits
from bench.models import MODELS
from bench.quantize import quantize
from bench.reference import Reference, assert_layers_right, run_plainly


def classify(net, x):
    pooled = net.add("Flatten", net.add("GlobalAveragePool", x))
    return net.add("Gemm", pooled, net.weights(10, x.channels), net.weights(10), transB=1)


def relu6(net, x):
    return net.add("Clip", x, np.float32(0), np.float32(6))


def shuffled(net):
    return classify(
        net, shufflenet_v2(net, net.pool(net.conv_relu(net.x, 12, 3, strides=[2, 2]), stride=2), 2)
    )


def residual(net):
    """Inverted residuals with a gate, and a branch of each other kind that the quantiser has an op for."""
    x = net.conv(net.x, 10, 3, strides=[2, 2])
    wide = relu6(net, net.depthwise(relu6(net, net.conv(x, 30))))
    gate = net.add("Sigmoid", net.conv(net.add("GlobalAveragePool", wide), 30))
    x = net.add("Add", x, net.conv(net.add("Mul", wide, gate), 10))
    padded = net.add("Pad", net.add("LeakyRelu", x), np.array([0, 0, 1, 1] * 2))
    x = net.concat(net.pool(x, "AveragePool"), net.conv(padded, 7, 3, pads=[0] * 4))
    x = net.add("Resize", x, np.zeros(0, np.float32), np.float32([1, 1, 2, 2]))
    return net.add("Softmax", net.add("MatMul", classify(net, x), net.weights(10, 5)))


def save_float(rng, build, path, free=False):
    net = Network(rng, (2, 3, 29, 32))
    model = net.model(build(net), free=free)
    onnx.save(onnx.shape_inference.infer_shapes(model), path)
    return net.feeds


def check_layers(path, feeds, **options):
    assert_layers_right(path, feeds, lambda names: intarsia.compile(path, outputs=names, **options).run)


FORMATS = {
    "qdq": {},
    "qdq signed": {"signed": True},
    "qdq unsigned weights": {"weight_type": QuantType.QUInt8, "per_channel": False},
    "qdq 16 bits": {"activation_type": QuantType.QUInt16},
    "qdq 4-bit weights": {"weight_type": QuantType.QInt4},
    # With weights of 7 bits, ONNX Runtime's own kernels saturate on no processor.
    "operators": {"quant_format": QuantFormat.QOperator, "reduce_range": True},
    "operators signed": {"quant_format": QuantFormat.QOperator, "reduce_range": True, "signed": True},
}


@pytest.mark.parametrize(
    ("build", "form"),
    [*((residual, form) for form in FORMATS), (shuffled, "qdq signed"), (shuffled, "operators")],
)
def test_static_quantization(rng, tmp_path, named_target, build, form):
    source, path = tmp_path / "float.onnx", tmp_path / "quantized.onnx"
    feeds = save_float(rng, build, source, free=(0,) if "signed" in form else False)
    quantize(source, path, [{"x": random_array(rng, feeds["x"].shape)}], **FORMATS[form])
    check_layers(path, feeds, target=named_target)

    # With only its own outputs the model fuses further. A tie may then move a few steps.
    (got,) = intarsia.compile(path, target=named_target).run(feeds)
    (want,) = run_plainly(onnx.load(path), feeds)
    np.testing.assert_allclose(got, want, atol=0.03 * np.abs(want).max())


def test_verify_goes_layer_by_layer(rng, tmp_path, command):
    feeds = save_float(rng, shuffled, tmp_path / "float.onnx")
    quantize(tmp_path / "float.onnx", tmp_path / "quantized.onnx", [feeds])
    assert "ok    quantised layers" in command("verify quantized.onnx").stdout


def test_dynamic_quantization(rng, tmp_path, named_target):
    source, path = tmp_path / "float.onnx", tmp_path / "quantized.onnx"
    feeds = save_float(rng, residual, source, free=(0,))
    quantize_dynamic(source, path, weight_type=QuantType.QUInt8)
    check_layers(path, feeds, target=named_target)


@pytest.mark.parametrize(("name", "size"), [("shufflenet_v2_int8", ()), ("minilm_hub_int8", (2, 19))])
def test_whole_models(name, size, tmp_path):
    path, feeds = path_of(name), MODELS[name].feeds(*size)
    check_layers(path, feeds)
    model = intarsia.compile(path, threads=3)
    model.save(tmp_path / "saved")
    outputs, again = model.run(feeds), intarsia.load(tmp_path / "saved", threads=1).run(feeds)
    Reference(path, feeds).check(outputs)
    assert bits(again) == bits(outputs)


def test_the_checks_notice_a_wrong_layer(rng, tmp_path):
    source, path, wrong = (tmp_path / f"{name}.onnx" for name in ("float", "quantized", "wrong"))
    feeds = save_float(rng, lambda net: net.conv(net.conv_relu(net.x, 8, 3), 8), source)
    quantize(source, path, [feeds])
    model = onnx.load(path)
    first = next(node for node in model.graph.node if node.op_type == "Conv")
    del first.input[2]
    onnx.save(model, wrong)
    with pytest.raises(AssertionError, match="steps"):
        assert_layers_right(path, feeds, lambda names: intarsia.compile(wrong, outputs=names).run)
    with pytest.raises(AssertionError):
        Reference(path, feeds).check(intarsia.compile(wrong).run(feeds))
