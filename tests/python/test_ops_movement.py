"""Ops that move elements, and the shape arithmetic that steers them."""

import numpy as np
import pytest
from onnx import TensorProto
from onnx.helper import make_node
from op_models import (
    INT64_MAX,
    INT64_MIN,
    check_model,
    check_op,
    constant,
    graph_model,
    node_model,
    onnx_runtime,
    random_array,
    random_shape,
    run,
)

import intarsia


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ((2, 3, 4), (6, 4)),
        ((2, 3, 4), (0, -1)),
        ((2, 3, 4), (4, 3, 2)),
        ((6, 5, 14), (0, 5, 2, -1, 1)),
        ((1, 7, 1, 6), (7, 2, 1, 3)),
        ((4, 6, 5, 9), (6, 4, -1, 5)),
        ((1, 1), ()),
        ((), (1, -1)),
    ],
    ids=str,
)
def test_reshape(before, after, rng):
    check_op("Reshape", random_array(rng, before), constant(after, np.int64))


def test_reshape_of_nothing():
    check_op("Reshape", np.zeros((0, 3, 4), np.float32), constant([3, 4, 0]), allowzero=1)
    check_op("Reshape", np.zeros((2, 0, 4), np.float32), constant([2, -1, 3]))


def test_flatten_squeeze_and_unsqueeze(rng):
    x = random_array(rng, (3, 1, 5, 1))
    for axis in (0, 2, -1, 4):
        check_op("Flatten", x, axis=axis)
    check_op("Squeeze", x, constant([-1, 1]))
    check_op("Squeeze", x, axes=[1], opset=11)
    check_op("Squeeze", x, free=False)
    check_op("Unsqueeze", x, constant([-1, 0, 3]))
    check_op("Unsqueeze", x, axes=[1, 2], opset=11)


@pytest.mark.parametrize("rank", [2, 3, 4])
@pytest.mark.parametrize("dtype", [np.float32, np.uint8, np.int64])
def test_transpose(dtype, rank, rng):
    x = random_array(rng, random_shape(rng, rank), dtype)
    check_op("Transpose", x, perm=rng.permutation(rank).tolist())
    check_op("Transpose", x, free=False)


@pytest.mark.parametrize("step", [1, 2, 5, -1, -3, INT64_MAX, INT64_MIN])
def test_slice_bounds(step, rng):
    """One model slices between every pair of bounds, and runs on lengths around them."""
    bounds = [INT64_MIN, -4, 0, 3, INT64_MAX]
    pairs = [(start, stop) for start in bounds for stop in bounds]
    nodes = [make_node("Slice", ["x", str(a), str(b), "0", "step"], [f"{a}:{b}"]) for a, b in pairs]
    constants = {str(bound): [bound] for bound in bounds} | {"step": [step]}
    calls = [{"x": random_array(rng, (size,))} for size in (19, 0, 1, 3, 4, 5)]

    def oracle(_, feeds):
        # Python skips a backward slice that starts before the first element. ONNX starts it there.
        return [feeds["x"][max(start, -len(feeds["x"])) : stop : step] for start, stop in pairs]

    for free in (False, True):
        model = graph_model(
            nodes, calls[0], outputs=[node.output[0] for node in nodes], constants=constants, free=free
        )
        check_model(model, *(calls if free else calls[:1]), oracle=oracle)


def test_slice_of_several_axes(rng):
    x = random_array(rng, (5, 7, 19))
    check_op("Slice", x, constant([-2, 1]), constant([2, 100]), constant([-1, 0]), constant([-3, 2]))
    check_op("Slice", x, constant([1, 2], np.int32), constant([-1, 5], np.int32))
    check_op("Slice", x, starts=[1], ends=[-1], axes=[1], opset=9)


@pytest.mark.parametrize("axis", [0, 1, -1])
def test_concat(axis, rng):
    x = random_array(rng, (19, 19, 19))
    check_op("Concat", *(x.take(range(size), axis) + size for size in (3, 0, 16, 1)), axis=axis)


def test_split(rng):
    x = random_array(rng, (6, 19))
    check_op("Split", x, constant([3, 0, 16]), axis=-1, outputs=3)
    check_op("Split", x, axis=1, num_outputs=4, outputs=4)
    check_op("Split", x, outputs=3, opset=13)
    check_op("Split", x, split=[5, 1], outputs=2, opset=11)


def test_pad(rng):
    x = random_array(rng, (3, 5, 17))
    check_op("Pad", x, constant([0, 1, 2, 3, 0, 1]))
    check_op(
        "Pad", x, constant([-2, 1, 3, -1]), np.array(7, np.float32), constant([-1, 0]), oracle=onnx_runtime
    )
    check_op("Pad", x, pads=[1, 0, 0, 0, 2, 0], value=-1.5, opset=10)
    check_op("Pad", np.zeros((0, 2), np.int32), constant([1, 0, 1, 1]), constant(4, np.int32))


def test_expand(rng):
    check_op("Expand", random_array(rng, (3, 1, 5)), constant([2, 1, 19, 1]))
    check_op("Expand", random_array(rng, (3, 1), np.bool_), constant([0]))


@pytest.mark.parametrize("index_shape", [(), (19,), (2, 3), (0,)], ids=str)
@pytest.mark.parametrize("axis", [0, 1, -1])
def test_gather(axis, index_shape, rng):
    x = random_array(rng, random_shape(rng, 3))
    indices = np.asarray(rng.integers(-x.shape[axis], x.shape[axis], index_shape))

    def oracle(*_):
        return [x.take(indices, axis)]

    check_op("Gather", x, indices.astype(np.int32), axis=axis, oracle=oracle)
    check_op("Gather", x, constant(indices), axis=axis, oracle=oracle, free=False)


@pytest.mark.parametrize("axis", [0, 1, -1])
def test_gather_elements(axis, rng):
    indices = rng.integers(-5, 5, (4, 5, 17))
    check_op("GatherElements", random_array(rng, (5, 7, 19)), indices, axis=axis, oracle=onnx_runtime)


@pytest.mark.parametrize("index", [5, -6, INT64_MAX, INT64_MIN])
def test_an_index_out_of_range_is_an_error(index):
    with pytest.raises(intarsia.InvalidInput, match="out of range"):
        run(*node_model("Gather", np.ones((5, 3), np.float32), np.array([0, index])))


@pytest.mark.parametrize(
    ("op", "arguments", "attributes", "message"),
    [
        ("Reshape", [constant([5, -1])], {}, "number of elements"),
        ("Squeeze", [constant([0])], {}, "size 1"),
        ("Split", [constant([7])], {}, "add up"),
        ("Pad", [constant([-2, 0, -1, 0])], {}, "negative"),
        ("Expand", [constant([4, 3])], {}, "broadcast"),
        ("Concat", [constant(np.ones((1, 4), np.float32))], {"axis": 0}, "agree"),
        ("MatMul", [constant(np.ones((4, 4), np.float32))], {}, "inner sizes"),
        ("GatherElements", [constant(np.zeros((1, 4), np.int64))], {}, "outgrow"),
    ],
)
@pytest.mark.parametrize("free", [False, True])
def test_sizes_that_do_not_fit_are_an_error(op, arguments, attributes, message, free):
    with pytest.raises(intarsia.InvalidInput, match=f"{op}.*{message}"):
        run(*node_model(op, np.ones((2, 3), np.float32), *arguments, free=free, **attributes))


def test_identity_and_dropout(rng):
    x = random_array(rng, (3, 19))
    check_op("Identity", x)
    check_op("Dropout", x, constant(0.5, np.float32), constant(False), outputs=2)
    check_op("Dropout", x, ratio=0.5, opset=10)


def test_shape_and_size(rng):
    x = random_array(rng, (2, 3, 5))
    check_op("Size", x)
    for bounds in [{}, {"start": -2}, {"start": 1, "end": -1}, {"start": 2, "end": 1}]:
        check_op("Shape", x, **bounds)


@pytest.mark.parametrize(
    ("arguments", "dtype"),
    [((3, 40, 2), np.int64), ((10, -3, -4), np.int32), ((5, 5, 1), np.int16), ((0.5, 3, 0.25), np.float32)],
)
def test_range(arguments, dtype):
    check_op("Range", *(constant(value, dtype) for value in arguments), free=False)


def test_shape_arithmetic_follows_free_sizes(rng):
    nodes = [
        make_node("Shape", ["x"], ["shape"]),
        make_node("Gather", ["shape", "minus_one"], ["length"]),
        make_node("Div", ["length", "two"], ["half"]),
        make_node("Unsqueeze", ["half", "first"], ["stop"]),
        make_node("Slice", ["x", "first", "stop", "last"], ["left"]),
        make_node("Range", ["length", "half", "minus_one"], ["countdown"]),
        make_node("Split", ["shape"], ["rows", "columns"], num_outputs=2),
        make_node("Concat", ["columns", "rows"], ["turned"], axis=0),
        make_node("Reshape", ["x", "turned"], ["reshaped"], allowzero=1),
        make_node("ConstantOfShape", ["turned"], ["sevens"], value=constant([7], np.int8)),
        make_node("Cast", ["length"], ["divisor"], to=TensorProto.FLOAT),
        make_node("Div", ["x", "divisor"], ["scaled"]),
    ]
    constants = {"minus_one": -1, "two": 2, "first": [0], "last": [-1]}
    calls = [{"x": random_array(rng, shape)} for shape in [(3, 19), (1, 1), (2, 0), (0, 4), (17, 2)]]
    outputs = ["left", "countdown", "reshaped", "sevens", "scaled"]
    check_model(graph_model(nodes, calls[0], outputs=outputs, constants=constants, free=True), *calls)


@pytest.mark.parametrize(
    ("points", "batch"), [((19, 1), 0), ((3, 5, 2), 0), ((3,), 0), ((5, 7, 2), 1), ((5, 1), 1)]
)
def test_gather_nd(points, batch, rng):
    x, indices = random_array(rng, (5, 5, 17)), rng.integers(-5, 5, points)
    check_op("GatherND", x, indices, batch_dims=batch, free=[0] if len(points) > 1 else False)


def test_each_coordinate_of_a_point_is_checked(rng):
    with pytest.raises(intarsia.InvalidInput, match="GatherND"):
        run(*node_model("GatherND", random_array(rng, (5, 3)), np.array([[0, 0], [1, 4]])))


@pytest.mark.parametrize("upper", [0, 1])
def test_trilu(upper, rng):
    check_op("Trilu", random_array(rng, (2, 5, 19)), upper=upper)
    check_op("Trilu", random_array(rng, (7, 7), np.bool_), np.array(-2), upper=upper)
