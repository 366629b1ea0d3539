"""Conversions between real numbers and integers, and weights of fewer than 8 bits."""

import ml_dtypes
import numpy as np
import pytest
from onnx import TensorProto, helper
from op_models import (
    check_model,
    check_op,
    constant,
    graph_model,
    node_model,
    onnx_runtime,
    random_array,
    run,
)
from quantized import dynamically_quantized, integers, microsoft_model, quantize, run_on, scales

import intarsia
from bench.accuracy import assert_close

TYPES = [np.int8, np.uint8, np.int16, np.uint16]
NARROW_TYPES = [ml_dtypes.int4, ml_dtypes.uint4, ml_dtypes.int2, ml_dtypes.uint2]
NARROW_OPSET = 25

granularities = pytest.mark.parametrize(
    ("shape", "attributes"),
    [((), {}), ((1,), {}), ((5,), {}), ((19,), {"axis": -1}), ((5, 5, 3), {"axis": 2, "block_size": 8})],
    ids=str,
)


@pytest.mark.parametrize("dtype", [*TYPES, np.int32])
@granularities
def test_dequantize_linear(rng, dtype, shape, attributes):
    zero = None if dtype == np.int32 else constant(integers(rng, shape, dtype))
    x = integers(rng, (5, 5, 19), dtype)
    check_op("DequantizeLinear", x, constant(random_array(rng, shape)), zero, **attributes)


@pytest.mark.parametrize("dtype", TYPES)
@granularities
def test_quantize_linear(rng, dtype, shape, attributes):
    # Quarters over powers of two are exact, so every tie is a true one.
    x = np.float32(rng.integers(-800, 800, (5, 5, 19)) / 4)
    scale = np.float32(2.0 ** rng.integers(-1 if dtype().nbytes == 1 else -9, 2, shape))
    check_op("QuantizeLinear", x, constant(scale), constant(integers(rng, shape, dtype)), **attributes)


@pytest.mark.parametrize("dtype", TYPES)
def test_quantize_linear_saturates_and_rounds_to_even(dtype, named_target):
    x = np.float32([-np.inf, -3e38, -5e9, -7e4, -2.5, -1.5, -0.5, 0.5, 1.5, 2.5, 7e4, 5e9, 3e38, np.inf])
    zero = np.asarray(7, dtype)
    got = run_on(named_target, *node_model("QuantizeLinear", x, constant(1, np.float32), constant(zero)))
    np.testing.assert_array_equal(got, quantize(x, 1, zero), strict=True)


@pytest.mark.parametrize("attributes", [{}, {"output_dtype": TensorProto.INT16}], ids=str)
def test_quantize_linear_without_a_zero_point(attributes):
    check_op("QuantizeLinear", np.float32([-300, -1, 3, 900]), constant(2, np.float32), **attributes)


def test_microsoft_conversions(rng):
    scale, zero = constant(scales(rng, 5)), constant(integers(rng, 5, np.uint16))
    for op, x in (
        ("QuantizeLinear", random_array(rng, (3, 5))),
        ("DequantizeLinear", integers(rng, (3, 5), np.uint16)),
    ):
        check_model(*microsoft_model(op, x, scale, zero, axis=1), oracle=onnx_runtime)


def test_dynamic_quantize_linear(rng, named_target):
    x = random_array(rng, (7, 19))
    model, _ = node_model("DynamicQuantizeLinear", x, outputs=3, free=True)
    compiled = intarsia.compile(model, target=named_target, cache=False)
    for given in (
        x,
        x[:1, :1],
        np.abs(x),
        -np.abs(x),
        0 * x,
        x[:0],
        x * np.float32(1e30),
        x * np.float32(1e-30),
    ):
        want = dynamically_quantized(given)
        assert_close(compiled.run({"x0": given}), [want.values, want.scale, want.zero])


def narrow_integers(rng, shape, dtype):
    limits = ml_dtypes.iinfo(dtype)
    return np.asarray(rng.integers(limits.min, limits.max, shape, endpoint=True)).astype(dtype)


def dequantized_product(rng, dtype, shape, each, with_zero=True, **attributes):
    """A model of `x` times narrow weights, and its feeds."""
    constants = {"q": narrow_integers(rng, shape, dtype), "scale": scales(rng, each)}
    if with_zero:
        constants["zero"] = narrow_integers(rng, each, dtype)
    nodes = [
        helper.make_node("DequantizeLinear", list(constants), ["w"], **attributes),
        helper.make_node("MatMul", ["x", "w"], ["y"]),
    ]
    feeds = {"x": random_array(rng, (3, shape[0]))}
    return graph_model(nodes, feeds, constants=constants, opset=NARROW_OPSET), feeds


@pytest.mark.parametrize("dtype", NARROW_TYPES)
@pytest.mark.parametrize(
    ("shape", "each", "attributes"),
    [
        ((13, 7), (), {"with_zero": False}),
        ((13, 7), (13,), {"axis": 0}),
        ((13, 7), (13, 2), {"axis": 1, "block_size": 4}),
        ((301, 299), (299,), {}),
        ((301, 299), (10, 299), {"axis": 0, "block_size": 32}),
    ],
    ids=str,
)
def test_narrow_weights(rng, dtype, shape, each, attributes):
    check_model(*dequantized_product(rng, dtype, shape, each, **attributes))


def test_narrow_weights_may_be_listed_in_a_field():
    model, _ = node_model("DequantizeLinear", constant([0]), constant(2, np.float32))
    model.graph.initializer[0].CopyFrom(helper.make_tensor("x0", TensorProto.INT4, [3], [-8, 7, -1]))
    assert_close(run(model, {}), [np.float32([-16, 14, -2])])


@pytest.mark.parametrize("dtype", NARROW_TYPES)
def test_narrow_activations(rng, dtype):
    nodes = [
        helper.make_node("QuantizeLinear", ["x", "scale", "zero"], ["q"]),
        helper.make_node("DequantizeLinear", ["q", "scale", "zero"], ["y"]),
    ]
    feeds = {"x": np.arange(-20, 20, dtype=np.float32)}
    constants = {"scale": np.float32(2), "zero": narrow_integers(rng, (), dtype)}
    check_model(graph_model(nodes, feeds, constants=constants, opset=NARROW_OPSET), feeds)


def test_narrow_integers_go_nowhere_else(rng):
    zero = constant(narrow_integers(rng, (), ml_dtypes.int4))
    x = random_array(rng, (3,))
    for model in node_model("QuantizeLinear", x, constant(x[0]), zero), node_model("Neg", zero):
        with pytest.raises(intarsia.Unsupported, match="the element type int4"):
            run(*model)


def packed(fields, bits):
    """Along the last axis, with the first in the lowest bits."""
    per_byte = 8 // bits
    padded = np.pad(fields, [(0, 0), (0, -fields.shape[1] % per_byte)]).reshape(len(fields), -1, per_byte)
    return np.uint8((padded << np.arange(0, 8, bits)).sum(-1))


def n_bits_product(rng, rows, depth, columns, bits=4, block=32, zero="packed", fed=False):
    """A model of MatMulNBits, its feeds and its result."""
    blocks = -(-depth // block)
    fields = rng.integers(0, 1 << bits, (columns, blocks * block))
    scale = scales(rng, (columns, blocks))
    zeros = rng.integers(0, 1 << bits, scale.shape) if zero else np.full(scale.shape, 1 << (bits - 1))
    if zero == "float":
        zeros = np.float32(zeros + 0.25)
    x, bias = random_array(rng, (*rows, depth)), random_array(rng, (columns,))
    weights = (fields - zeros.repeat(block, 1)) * scale.repeat(block, 1).astype(np.float64)

    stored = packed(fields, bits).reshape(columns, blocks, -1)
    given = zero and constant(packed(zeros, bits).ravel() if zero == "packed" else zeros)
    arguments = x, stored if fed else constant(stored), constant(scale.ravel()), given, None, constant(bias)
    model, feeds = microsoft_model("MatMulNBits", *arguments, K=depth, N=columns, bits=bits, block_size=block)
    return model, feeds, np.float32(x @ weights[:, :depth].T + bias)


@pytest.mark.parametrize(
    ("rows", "depth", "columns", "options"),
    [
        ((1,), 512, 256, {}),
        ((2, 7), 400, 301, {"zero": None, "block": 128}),
        ((9,), 333, 299, {"zero": "float", "block": 16}),
        ((), 40, 5, {"block": 16}),
        ((3,), 96, 17, {"fed": True}),
        ((3,), 320, 257, {"bits": 2, "block": 64}),
        ((3,), 320, 257, {"bits": 8}),
    ],
    ids=str,
)
def test_mat_mul_n_bits(rng, named_target, rows, depth, columns, options):
    model, feeds, want = n_bits_product(rng, rows, depth, columns, **options)
    assert_close([run_on(named_target, model, feeds)], [want])
    assert_close(onnx_runtime(model, feeds), [want])


@pytest.mark.parametrize("with_zero", [False, True])
@pytest.mark.parametrize("dtype", [ml_dtypes.int4, ml_dtypes.uint4, np.uint8])
def test_gather_block_quantized(rng, dtype, with_zero):
    def table(columns):
        if dtype == np.uint8:
            return constant(packed(rng.integers(0, 16, (23, columns)), 4))
        return constant(narrow_integers(rng, (23, columns), dtype))

    arguments = (
        table(80),
        rng.integers(-23, 23, (2, 5)),
        constant(scales(rng, (23, 3))),
        table(3) if with_zero else None,
    )
    check_model(
        *microsoft_model("GatherBlockQuantized", *arguments, block_size=32, free=True), oracle=onnx_runtime
    )


@pytest.mark.parametrize("form", ["MatMulNBits", "DequantizeLinear"])
def test_narrow_weights_stay_packed(rng, tmp_path, form):
    side = 1024
    if form == "MatMulNBits":
        model, *_ = n_bits_product(rng, (1,), side, side, block=128)
    else:
        model, _ = dequantized_product(rng, ml_dtypes.int4, (side, side), (8, side), axis=0, block_size=128)
    intarsia.compile(model, cache=False).save(tmp_path / "saved")
    assert (tmp_path / "saved").stat().st_size < 0.7 * side * side


BYTES = np.zeros((2, 6), np.uint8)
ONES = np.ones((2, 2), np.float32)


@pytest.mark.parametrize(
    ("op", "arguments", "attributes", "message"),
    [
        ("DequantizeLinear", [ONES, ONES[0]], {}, "not a quantised type"),
        ("DequantizeLinear", [BYTES, ONES[0]], {}, "broadcasts"),
        ("DequantizeLinear", [BYTES, ONES], {}, "need 1 axes"),
        ("DequantizeLinear", [BYTES, ONES], {"block_size": 2}, "for each block"),
        ("DequantizeLinear", [BYTES, ONES[0, :1], constant([0], np.int8)], {}, "the zero point is int8"),
        ("QuantizeLinear", [ONES, ONES[0], ONES[0]], {}, "float32 is not a quantised type"),
        ("QuantizeLinear", [ONES, ONES[0]], {"axis": 2}, "out of range"),
        ("QuantizeLinear", [ONES, ONES[0]], {"block_size": -1}, "negative"),
        ("QuantizeLinear", [ONES, ONES[0], BYTES[:, 0]], {"output_dtype": TensorProto.INT8}, "is uint8"),
        ("MatMulInteger", [BYTES, BYTES], {}, "inner sizes"),
        ("MatMulInteger", [BYTES.T, BYTES, BYTES[:, 0]], {}, "broadcasts"),
        ("ConvInteger", [BYTES[None], BYTES[None], BYTES[:, 0]], {}, "need one element"),
    ],
)
@pytest.mark.parametrize("free", [False, True])
def test_arguments_that_do_not_fit_are_an_error(op, arguments, attributes, message, free):
    with pytest.raises(intarsia.InvalidInput, match=message):
        run(*node_model(op, *arguments, free=free, **attributes))


@pytest.mark.parametrize(
    ("attributes", "error", "message"),
    [
        ({"bits": 3}, intarsia.Unsupported, "3 bits"),
        ({"weight_prepacked": 1}, intarsia.Unsupported, "for a GPU"),
        ({"block_size": 24}, intarsia.InvalidInput, "power of 2"),
        ({"N": 3}, intarsia.InvalidInput, "number of elements"),
        ({"K": -1}, intarsia.InvalidInput, "negative"),
    ],
)
def test_mat_mul_n_bits_refuses(attributes, error, message):
    arguments = ONES, constant(np.zeros((2, 1, 8), np.uint8)), constant(ONES[0])
    with pytest.raises(error, match=message):
        run(*microsoft_model("MatMulNBits", *arguments, **{"K": 2, "N": 2, "block_size": 16} | attributes))
