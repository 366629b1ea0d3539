"""Matrix products, convolution, pooling, reductions and normalisation."""

import numpy as np
import pytest
from op_models import (
    check_model,
    check_op,
    constant,
    node_model,
    onnx_runtime,
    random_array,
    random_shape,
    reference,
    run,
)

import intarsia

REDUCTIONS = ["Sum", "Mean", "Max", "Min", "Prod", "L1", "L2", "LogSum", "LogSumExp", "SumSquare"]


@pytest.mark.parametrize(
    ("left", "right"),
    [
        ("mk", "kn"),
        ("amk", "kn"),
        ("mk", "akn"),
        ("abmk", "abkn"),
        ("a1mk", "bkn"),
        ("k", "akn"),
        ("amk", "k"),
        ("k", "k"),
    ],
)
def test_matmul(left, right, rng):
    sizes = {"1": 1, "a": 2, "b": 3} | dict(zip("mnk", random_shape(rng, 3), strict=True))
    a, b = (random_array(rng, [sizes[axis] for axis in axes]) for axes in (left, right))
    check_op("MatMul", a, b)
    check_op("MatMul", a, constant(b), free=False)


def test_matmul_of_integers_and_of_nothing(rng):
    check_op("MatMul", random_array(rng, (5, 19), np.int32), random_array(rng, (19, 7), np.int32))
    check_op("MatMul", random_array(rng, (5, 0)), random_array(rng, (0, 7)))


@pytest.mark.parametrize("addend", [None, (), (19,), (5, 1), (5, 19)], ids=str)
def test_gemm(addend, rng):
    trans_a, trans_b = (int(flag) for flag in rng.integers(2, size=2))
    a = random_array(rng, (7, 5) if trans_a else (5, 7))
    b = random_array(rng, (19, 7) if trans_b else (7, 19))
    c = None if addend is None else random_array(rng, addend)
    check_op("Gemm", a, constant(b), c, transA=trans_a, transB=trans_b, alpha=0.5, beta=-2.0)


def random_window(rng, rank):
    """Attributes, and spatial sizes that they fit."""
    taps, strides, dilations = rng.integers(1, [[4], [4], [3]], (3, rank))
    sizes = (taps - 1) * dilations + 1 + rng.integers(0, 24 // rank, rank)
    pads = rng.integers(0, np.tile(taps, 2))
    lists = {"kernel_shape": taps, "strides": strides, "dilations": dilations, "pads": pads}
    return {name: values.tolist() for name, values in lists.items()}, sizes.tolist()


@pytest.mark.parametrize("trial", range(6))
@pytest.mark.parametrize("rank", [1, 2, 3])
def test_conv(rank, trial, rng):
    attributes, sizes = random_window(rng, rank)
    groups, inputs, outputs = [(1, 3, 19), (1, 17, 8), (1, 16, 33), (3, 5, 2), (19, 1, 1), (5, 1, 3)][trial]
    x = random_array(rng, (1 + trial % 2, groups * inputs, *sizes))
    weights = random_array(rng, (groups * outputs, inputs, *attributes["kernel_shape"]))
    bias = constant(random_array(rng, (groups * outputs,))) if trial % 3 else None
    free = (0, *range(2, 2 + rank))
    check_op("Conv", x, constant(weights), bias, group=groups, free=free, oracle=onnx_runtime, **attributes)


def test_conv_with_weights_that_are_inputs(rng):
    arguments = (random_array(rng, shape) for shape in [(2, 6, 7, 5), (4, 3, 3, 2), (4,)])
    check_op("Conv", *arguments, group=2, pads=[1, 0, 2, 1], oracle=onnx_runtime)


@pytest.mark.parametrize("auto_pad", ["SAME_UPPER", "SAME_LOWER", "VALID"])
@pytest.mark.parametrize("op", ["Conv", "MaxPool", "AveragePool"])
def test_automatic_padding_follows_a_free_size(op, auto_pad, rng):
    calls = [{"x0": random_array(rng, (1, 3, *sizes))} for sizes in [(4, 3), (7, 8), (8, 19)]]
    weights = [constant(random_array(rng, (5, 3, 4, 3)))] if op == "Conv" else []
    attributes = {"kernel_shape": [4, 3], "strides": [1, 2], "auto_pad": auto_pad}
    model, _ = node_model(op, calls[0]["x0"], *weights, free=(2, 3), **attributes)
    check_model(model, *calls, oracle=onnx_runtime)


def test_a_window_must_fit_its_input(rng):
    model, _ = node_model("MaxPool", random_array(rng, (1, 1, 5)), kernel_shape=[3], free=True)
    for size in (0, 2):
        with pytest.raises(intarsia.InvalidInput, match=r"MaxPool.*window must fit"):
            run(model, {"x0": random_array(rng, (1, 1, size))})


@pytest.mark.parametrize("ceil_mode", [0, 1])
@pytest.mark.parametrize("rank", [1, 2, 3])
@pytest.mark.parametrize(
    ("op", "options"),
    [("MaxPool", {}), ("AveragePool", {}), ("AveragePool", {"count_include_pad": 1})],
    ids=["max", "average", "average_with_padding"],
)
def test_pool(op, options, rank, ceil_mode, rng):
    attributes, sizes = random_window(rng, rank)
    x = random_array(rng, (2, int(rng.choice([3, 16, 19])), *sizes)) - 3  # Padding with 0 would win.
    check_op(op, x, ceil_mode=ceil_mode, oracle=onnx_runtime, **attributes, **options)


@pytest.mark.parametrize("op", ["GlobalAveragePool", "GlobalMaxPool"])
@pytest.mark.parametrize("rank", [3, 4])
def test_global_pool(op, rank, rng):
    check_op(op, random_array(rng, random_shape(rng, rank)), oracle=onnx_runtime)


@pytest.mark.parametrize("name", REDUCTIONS)
def test_reduce(name, rng):
    x = 1 + 0.1 * random_array(rng, (3, *random_shape(rng, 2)))
    check_op(f"Reduce{name}", x, constant([-1, 0]), keepdims=0)
    check_op(f"Reduce{name}", x, axes=[1], opset=11, free=False)
    check_op(f"Reduce{name}", x, free=False)


@pytest.mark.parametrize("name", ["Sum", "Max", "Min", "Prod", "LogSumExp"])
def test_reduce_over_nothing(name):
    check_op(f"Reduce{name}", np.zeros((3, 0), np.float32), constant([1]))


@pytest.mark.parametrize(
    ("name", "dtype"),
    [("Sum", np.int64), ("Max", np.int8), ("Min", np.uint8), ("Min", np.bool_), ("L1", np.int32)],
)
def test_reduce_integers(name, dtype, rng):
    check_op(f"Reduce{name}", random_array(rng, (19, 3), dtype), constant([1]))


def test_log_sum_exp_of_extremes():
    x = np.array([[1000, 1000], [-np.inf, -np.inf], [np.inf, 0], [-np.inf, 2]], np.float32)
    (got,) = run(*node_model("ReduceLogSumExp", x, constant([1]), keepdims=0))
    np.testing.assert_allclose(got, np.logaddexp(x[:, 0], x[:, 1]), rtol=1e-6)


@pytest.mark.parametrize(("opset", "oracle"), [(11, onnx_runtime), (13, reference)])
@pytest.mark.parametrize("axis", [0, 1, -1])
@pytest.mark.parametrize("op", ["Softmax", "LogSoftmax"])
def test_softmax(op, axis, opset, oracle, rng):
    x = 1000 + 5 * random_array(rng, random_shape(rng, 3))
    check_op(op, x, axis=axis, opset=opset, oracle=oracle)


@pytest.mark.parametrize("axis", [-1, 1])
def test_layer_normalization(axis, rng):
    x = random_array(rng, (3, 5, 19))
    scale, bias = (constant(random_array(rng, x.shape[axis:])) for _ in range(2))
    check_op("LayerNormalization", x, scale, bias, axis=axis, epsilon=0.1, outputs=3)
    check_op("LayerNormalization", x, scale, axis=axis, free=(0,))


@pytest.mark.parametrize("rank", [3, 4])
def test_normalization_by_channel(rank, rng):
    x = random_array(rng, (2, 7, 7, 7)[:rank])
    scale, bias, mean, deviation = (random_array(rng, (7,)) for _ in range(4))
    check_op("InstanceNormalization", x, scale, bias, epsilon=0.1)
    statistics = [constant(vector) for vector in (scale, bias, mean, deviation**2)]
    for opset in (7, 15):
        check_op("BatchNormalization", x, *statistics, opset=opset, oracle=onnx_runtime)


@pytest.mark.parametrize("op", ["ArgMax", "ArgMin"])
@pytest.mark.parametrize("last", [0, 1])
def test_position_of_an_extreme(rng, op, last):
    ties = rng.integers(-3, 3, (5, 67, 3), np.int8)
    check_op(op, ties, axis=1, keepdims=0, select_last_index=last)
    x = random_array(rng, (4, 19))
    x[0, [3, 17]], x[1], x[2] = np.nan, -np.inf, np.inf
    check_op(op, x, axis=-1, select_last_index=last)


@pytest.mark.parametrize(
    ("shape", "weights", "attributes"),
    [
        ((2, 5, 4, 7), (5, 19, 2, 2), {"strides": [2, 2]}),
        ((1, 4, 5, 5), (4, 4, 3, 3), {"strides": [2, 3], "pads": [1, 0, 1, 2], "output_padding": [1, 2]}),
        ((1, 6, 9), (6, 2, 3), {"strides": [4], "dilations": [3], "group": 3}),
        ((1, 3, 17), (3, 1, 1), {"strides": [3], "output_padding": [2], "group": 3}),
        ((1, 2, 3, 2, 3), (2, 3, 3, 2, 4), {"strides": [2, 1, 2], "auto_pad": "SAME_LOWER"}),
    ],
)
def test_conv_transpose(shape, weights, attributes, rng):
    bias = random_array(rng, (weights[1] * attributes.get("group", 1),))
    x, w = random_array(rng, shape), random_array(rng, weights)
    check_op("ConvTranspose", x, constant(w), constant(bias), oracle=onnx_runtime, **attributes)
    check_op("ConvTranspose", x, w, oracle=onnx_runtime, free=False, **attributes)


@pytest.mark.parametrize("reverse", [0, 1])
@pytest.mark.parametrize("exclusive", [0, 1])
def test_cumulative_sum(exclusive, reverse, rng):
    options = {"exclusive": exclusive, "reverse": reverse, "oracle": onnx_runtime}
    check_op("CumSum", random_array(rng, (3, 37)), constant(-1), **options)
    check_op("CumSum", random_array(rng, (5, 5, 19), np.int64), constant(1), **options)


def test_attention_of_grouped_heads_with_a_cache(rng):
    query, key, past = (
        random_array(rng, (2, heads, length, 8)) for heads, length in [(6, 5), (2, 5), (2, 14)]
    )
    mask = random_array(rng, (2, 1, 5, 19))
    check_op(
        "Attention", query, key, -key, mask, past, 2 * past, is_causal=1, outputs=3, opset=23, free=[0, 2]
    )


def test_attention_to_no_key_gives_zeros(rng):
    x, mask = random_array(rng, (1, 2, 17, 4)), np.tri(17, k=-1, dtype=bool)
    check_op("Attention", x, x, x, mask, opset=23)
    (y,) = run(*node_model("Attention", x, x, x, mask, opset=23))
    assert not y[:, :, 0].any()
