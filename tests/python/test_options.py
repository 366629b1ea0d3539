"""The options `outputs`, `layouts` and `io_layouts`."""

import re

import numpy as np
import pytest
from onnx.helper import make_node
from op_models import graph_model, random_array, reference, stored
from small_models import CONVOLUTION_INPUT, two_convolutions

import intarsia
from bench.accuracy import assert_close

X = CONVOLUTION_INPUT
FEEDS = {"x": X}
MODEL = two_convolutions()


def arithmetic_layouts(model, node):
    """The layouts of the kernel that does a node's arithmetic, as opposed to a copy for it."""
    kernels = [kernel for kernel in model.plan()["kernels"] if node in kernel["nodes"]]
    return max(kernels, key=lambda kernel: kernel["flops"])["layouts"]


def test_outputs_replace_the_models():
    names = ["active", "y", "x", "w1", "wide"]
    model = intarsia.compile(MODEL, outputs=names)
    assert [output.name for output in model.outputs] == names
    assert_close(model.run(FEEDS), reference(two_convolutions(outputs=names), FEEDS))


def test_outputs_leave_out_the_nodes_that_they_do_not_need():
    model = graph_model([make_node("Neg", ["x"], ["minus"]), make_node("Unheard", ["minus"], ["y"])], FEEDS)
    assert_close(intarsia.compile(model, outputs="minus").run(FEEDS), [-X])


@pytest.mark.parametrize("free", [False, (0, 2, 3)], ids=["fixed", "free"])
@pytest.mark.parametrize(
    "layouts",
    [["NHWC", "OHWI"], ["NCHW4c", "OIHW4o"], ["NCHW", "HWIO", "NCHW8c"], [None, "OIHW4i16o", "NHWC"]],
    ids=str,
)
def test_layouts_by_op_type(layouts, free, target):
    model = intarsia.compile(two_convolutions(free), layouts={"Conv": layouts}, target=target)
    assert_close(model.run(FEEDS), reference(MODEL, FEEDS))
    for node in "first", "second":
        planned = arithmetic_layouts(model, node)
        assert set(layouts[:2]) - {None} <= set(planned[:-1])
        assert layouts[2:] in ([], planned[-1:])


def test_layouts_of_an_op_without_a_weight():
    model = intarsia.compile(MODEL, layouts={"Relu": ["NHWC", "NCHW4c"]})
    assert_close(model.run(FEEDS), reference(MODEL, FEEDS))
    assert arithmetic_layouts(model, "relu")[-1] == "NCHW4c"


def test_layouts_from_a_function():
    choices = {"first": ["NHWC", "OHWI"], "second": ("NCHW4c", "OIHW4o")}
    model = intarsia.compile(MODEL, layouts=lambda node: choices.get(node.name))
    assert_close(model.run(FEEDS), reference(MODEL, FEEDS))
    for node, layouts in choices.items():
        assert set(layouts) <= set(arithmetic_layouts(model, node))


def test_what_the_function_sees_on_every_compile():
    nodes = [
        make_node("Pad", ["x", "pads", "", "axes"], ["wide"], name="pad", mode="edge"),
        make_node("LeakyRelu", ["wide"], ["active"], alpha=0.5),
        make_node("MaxPool", ["active"], ["y"], name="pool", kernel_shape=[2, 1], ceil_mode=1),
    ]
    model = graph_model(nodes, FEEDS, constants={"pads": [1, 1], "axes": [3]}, free=[0])
    for _ in range(2):
        seen = []
        intarsia.compile(model, layouts=seen.append)
        assert seen == [
            intarsia.Node("pad", "Pad", {"mode": "edge"}, [(None, 3, 7, 9), (2,), None, (1,)]),
            ("LeakyRelu:active", "LeakyRelu", {"alpha": 0.5}, [(None, 3, 7, 11)]),
            ("pool", "MaxPool", {"ceil_mode": 1, "kernel_shape": [2, 1]}, [(None, 3, 7, 11)]),
        ]


def test_an_exception_in_the_function_reaches_the_caller():
    with pytest.raises(KeyError, match="group"):
        intarsia.compile(MODEL, layouts=lambda node: node.attributes["group"])


@pytest.mark.parametrize("free", [False, (0, 2, 3)], ids=["fixed", "free"])
@pytest.mark.parametrize(
    ("given", "wanted"), [("NHWC", "NHWC"), ("NCHW4c", "NCHW16c"), ("NCHW", "HCNW4w2c"), ("WHCN", "NCHW")]
)
def test_io_layouts(given, wanted, free, target):
    model = intarsia.compile(two_convolutions(free), io_layouts={"x": given, "y": wanted}, target=target)
    expected = stored(reference(MODEL, FEEDS)[0], wanted)
    dirty = np.full_like(expected, np.nan)
    assert_close(model.run({"x": stored(X, given)}, out=[dirty]), [expected])


def test_io_layouts_remove_the_conversions_at_the_ends():
    model = intarsia.compile(
        MODEL, layouts={"Conv": ["NHWC", "OHWI", "NHWC"]}, io_layouts={"x": "NHWC", "y": "NHWC"}
    )
    assert all(kernel["flops"] > 0 for kernel in model.plan()["kernels"])


def test_shapes_keep_the_models_axes():
    model = intarsia.compile(two_convolutions(free=True), shapes={"x": X.shape}, io_layouts={"x": "NHWC2c"})
    assert model.inputs[0].shape == (2, 7, 9, 2, 2)


def test_io_layouts_of_an_inner_tensor_and_of_an_input_that_is_returned(rng):
    x = random_array(rng, (2, 3, 3, 3), np.int8)
    model = graph_model([make_node("Neg", ["x"], ["minus"]), make_node("Abs", ["minus"], ["y"])], {"x": x})
    compiled = intarsia.compile(model, outputs=["minus", "x"], io_layouts={"x": "NHWC", "minus": "NCHW2c"})
    assert_close(compiled.run({"x": stored(x, "NHWC")}), [stored(-x, "NCHW2c"), stored(x, "NHWC")])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"outputs": ["absent"]}, 'nothing defines the output "absent"'),
        ({"outputs": ["y", "y"]}, '"y" is asked for twice'),
        ({"outputs": []}, "at least one"),
        ({"outputs": [1]}, "outputs must be a list of tensor names"),
        ({"layouts": "NHWC"}, "layouts must be a dict"),
        ({"layouts": {1: ["NHWC"]}}, "layouts must be a dict"),
        ({"layouts": {"Conv": "NHWC"}}, "the layouts of 'Conv' must be a list"),
        ({"layouts": {"Conv2d": ["NHWC"]}}, '"Conv2d", which is not a known op type'),
        ({"layouts": {"Conv": ["NWC"]}}, 'node "first" (Conv): its data: the layout "NWC" does not fit'),
        ({"layouts": {"Conv": ["NHWC", "OIHW99999o"]}}, 'node "first" (Conv): its weight: the blocks'),
        (
            {"layouts": {"Relu": ["NHWC"] * 3}},
            'node "relu" (Relu): the layout "NHWC" is given for its weight',
        ),
        ({"layouts": lambda node: "NHWC"}, "the layouts of node 'first' must be a list"),
        ({"layouts": lambda node: [4]}, "the layouts of node 'first' must be a list"),
        ({"layouts": lambda node: [None, None, "NC"]}, 'node "first" (Conv): its output'),
        ({"io_layouts": ["NHWC"]}, "io_layouts must be a dict"),
        ({"io_layouts": {"wide": "NHWC"}}, 'but the inputs and outputs are: "x", "y"'),
        ({"io_layouts": {"x": ""}}, 'input "x": the layout "" does not fit'),
        ({"io_layouts": {"y": "OHWI"}}, 'output "y": the layout "OHWI" does not fit'),
        ({"io_layouts": {"x": "NCHW4n"}}, 'input "x": its layout cuts axis 0 into blocks'),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_wrong_options(options, message):
    with pytest.raises(intarsia.InvalidInput, match=re.escape(message)):
        intarsia.compile(two_convolutions(free=[0]), **options)
