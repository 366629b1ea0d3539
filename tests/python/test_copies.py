"""Splits, concatenations, shuffles and transposes cost no kernels of their own."""

from functools import partial

import networks
import numpy as np
import pytest
from networks import Network
from op_models import onnx_runtime, random_array, stored

import intarsia
from bench.accuracy import assert_close

IMAGE = (2, 3, 13, 18)
OTHER_IMAGE = (1, 3, 7, 5)

BODIES = {
    **{f"shufflenet_v1_{n}": partial(networks.shufflenet_v1, groups=n) for n in (3, 4)},
    **{f"shufflenet_v2_{n}": partial(networks.shufflenet_v2, groups=n) for n in (2, 3, 4)},
    "ghostnet": networks.ghostnet,
    "c2f": networks.c2f,
    "cspnet": networks.cspnet,
    "res2net": networks.res2net,
    "inception": networks.inception,
    "squeezenet": networks.squeezenet,
    "shuffles_by_index": networks.shuffles_by_index,
}

PINS = {
    "channels_last": {"Conv0": ["NHWC", "OHWI"], "Conv1": ["NHWC", "OHWI"]},
    "blocked": {"Conv0": ["NCHW4c", "OIHW4o"], "Conv1": ["NCHW4c", "OIHW4o"]},
    "mixed": {"Conv0": ["NHWC", "OHWI"], "Conv1": ["NCHW4c", "OIHW4o"]},
}

fixed_and_free = pytest.mark.parametrize("free", [False, (0, 2, 3)], ids=["fixed", "free"])


def copies(kernels):
    return [(kernel["name"], kernel["nodes"]) for kernel in kernels if kernel["flops"] == 0]


def inner_kernels(compiled):
    """From the first kernel that computes something to the last."""
    kernels = compiled.plan()["kernels"]
    working = [number for number, kernel in enumerate(kernels) if kernel["flops"] > 0]
    return kernels[working[0] : working[-1] + 1]


def compile_and_check(net, output, free, other_shape=OTHER_IMAGE, **options):
    model = net.model(output, free=free)
    compiled = intarsia.compile(model, cache=False, **options)
    for feeds in [net.feeds, {"x": random_array(net.rng, other_shape)}] if free else [net.feeds]:
        assert_close(compiled.run(feeds), onnx_runtime(model, feeds))
    return compiled


@pytest.mark.parametrize(
    ("ending", "free"),
    [("convolution", False), ("output", False), ("convolution", (0, 2, 3))],
    ids=["convolution", "output", "free"],
)
@pytest.mark.parametrize("body", BODIES)
def test_networks_that_split_join_and_shuffle(body, ending, free, rng):
    net = Network(rng, IMAGE)
    y = BODIES[body](net, net.conv_relu(net.x, 60, 3))
    compiled = compile_and_check(net, net.conv(y, 10) if ending == "convolution" else y, free)
    assert len(copies(compiled.plan()["kernels"])) <= 2


@pytest.mark.parametrize("free", [False, (0, 1, 2)], ids=["fixed", "free"])
def test_a_converters_transposes_vanish(free, rng):
    net = Network(rng, (2, 13, 18, 3))

    def transposed(layer, x, *arguments, **attributes):
        y = layer(net.add("Transpose", x, perm=[0, 3, 1, 2]), *arguments, **attributes)
        return net.add("Transpose", y, perm=[0, 2, 3, 1])

    stem = net.add("Relu", transposed(net.conv, net.x._replace(channels=3), 24, 3))
    wide = net.add("Relu", net.add("Add", transposed(net.conv, stem, 58), net.weights(58)))
    residual = net.add("Add", stem, transposed(net.conv, transposed(net.depthwise, wide), 24))
    both = net.add("Concat", residual, wide, channels=82, axis=3)
    y = transposed(net.conv, transposed(net.pool, both, stride=2), 10, 3)
    assert copies(inner_kernels(compile_and_check(net, y, free, (1, 7, 5, 3)))) == []


def conv_to_conv(net):
    """Conv, Pad, Clip, Split, Concat, Reshape and Conv. The halves swap, and the rows are cut in two."""
    padded = net.add("Pad", net.conv(net.x, 16, 3), [0, 0, 1, 1, 0, 0, 1, 1])
    first, second = net.split(net.add("Clip", padded, np.float32(-1), np.float32(2)), 2)
    return net.conv(net.add("Reshape", net.concat(second, first), [0, 0, -1, 2]), 8, 3)


@fixed_and_free
@pytest.mark.parametrize("pins", [None, *PINS])
def test_no_conversion_between_convolutions(pins, free, rng):
    net = Network(rng, (2, 3, 13, 18))
    choices = PINS.get(pins, {})
    compiled = compile_and_check(
        net, conv_to_conv(net), free, (1, 3, 7, 4), layouts=lambda node: choices.get(node.name)
    )
    kernels = inner_kernels(compiled)
    for node, layouts in choices.items():
        (kernel,) = (kernel for kernel in kernels if node in kernel["nodes"])
        assert kernel["layouts"][:2] == layouts
    assert copies(kernels) == []


@fixed_and_free
@pytest.mark.parametrize(("data", "weight"), [("NHWC", "OHWI"), ("NCHW4c", "OIHW4o")])
def test_io_layouts_leave_no_conversion_at_all(data, weight, free, rng):
    net = Network(rng, (2, 4, 13, 18))
    y = conv_to_conv(net)
    model = net.model(y, free=free)
    compiled = intarsia.compile(
        model, layouts={"Conv": [data, weight, data]}, io_layouts={"x": data, y.name: data}
    )
    (expected,) = onnx_runtime(model, net.feeds)
    assert_close(compiled.run({"x": stored(net.feeds["x"], data)}), [stored(expected, data)])
    assert copies(compiled.plan()["kernels"]) == []


def test_io_layouts_leave_no_conversion_for_padded_channels(rng):
    net = Network(rng, IMAGE)
    y = net.conv(net.x, 6, 3)
    compiled = intarsia.compile(
        net.model(y), layouts={"Conv": ["NCHW4c", "OIHW4o"]}, io_layouts={"x": "NCHW4c", y.name: "NCHW4c"}
    )
    assert copies(compiled.plan()["kernels"]) == []


@pytest.mark.parametrize("layouts", [["NHWC", "OHWI"], ["NCHW4c", "OIHW4o"]], ids=str)
@pytest.mark.parametrize("body", ["shufflenet_v2_2", "c2f"])
def test_pins_hold_across_splits_and_concatenations(body, layouts, rng):
    net = Network(rng, IMAGE)
    y = net.conv(BODIES[body](net, net.conv_relu(net.x, 60, 3)), 10)
    kernels = compile_and_check(net, y, False, layouts={"Conv": layouts}).plan()["kernels"]
    assert {tuple(kernel["layouts"][:2]) for kernel in kernels if "contract" in kernel["name"]} == {
        tuple(layouts)
    }


def test_a_kernel_lists_no_node_that_only_shares_its_pinned_operand(rng):
    net = Network(rng, IMAGE)
    y = net.concat(net.conv(net.x, 8), net.conv(net.x, 8, 3))
    compiled = compile_and_check(net, y, False, layouts={"Conv": ["NHWC", "OHWI"]})
    listed = [[node for node in kernel["nodes"] if "Conv" in node] for kernel in inner_kernels(compiled)]
    assert listed == [["Conv0"], ["Conv1"]]
