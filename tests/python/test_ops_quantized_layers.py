"""Each quantised layer against its specification: exact for int32 results, and else within one step."""

import itertools

import numpy as np
import pytest
from onnx.helper import make_attribute, make_node
from op_models import constant, graph_model, node_model, onnx_runtime, random_array, reference
from quantized import (
    Quantized,
    assert_exact,
    convolve,
    dynamically_quantized,
    fitted,
    integers,
    microsoft_model,
    quantize,
    random_quantized,
    run_on,
    scales,
)

import intarsia
from bench.accuracy import assert_close, assert_within_a_step

U8, I8, U16, I16 = np.uint8, np.int8, np.uint16, np.int16
SIGNS = list(itertools.product([U8, I8], [I8, U8]))
SAME = {"pads": [1] * 4}

# The shapes of the input and of the weights, and the attributes.
CONVOLUTIONS = {
    "pointwise": ((1, 58, 7, 7), (58, 58, 1, 1), {}),
    "one pixel": ((3, 17, 1, 1), (33, 17, 1, 1), {}),
    "strided pointwise": ((1, 64, 9, 8), (32, 64, 1, 1), {"strides": [2, 2]}),
    "stem": ((2, 3, 17, 19), (24, 3, 3, 3), SAME | {"strides": [2, 2]}),
    "wide stem": ((1, 3, 15, 15), (16, 3, 7, 7), {"pads": [3] * 4, "strides": [2, 2]}),
    "padded": ((1, 19, 6, 9), (21, 19, 3, 3), SAME),
    "dilated": ((1, 8, 11, 9), (5, 8, 2, 3), {"pads": [0, 3, 2, 1], "dilations": [3, 2], "strides": [1, 2]}),
    "grouped": ((2, 15, 5, 5), (21, 5, 3, 3), SAME | {"group": 3}),
    "depthwise": ((1, 58, 7, 9), (58, 1, 3, 3), SAME | {"group": 58}),
    "strided depthwise": ((2, 24, 14, 13), (24, 1, 3, 3), SAME | {"group": 24, "strides": [2, 2]}),
    "wide depthwise": ((1, 32, 6, 6), (32, 1, 5, 5), {"pads": [4] * 4, "group": 32, "dilations": [2, 1]}),
    "multiplier": ((1, 7, 5, 5), (14, 1, 3, 3), {"group": 7}),
    "line": ((2, 6, 37), (9, 6, 5), {"pads": [4, 0]}),
    "volume": ((1, 5, 4, 5, 3), (6, 5, 3, 1, 2), {"pads": [1, 0, 1, 1, 0, 0]}),
}


def convolution(rng, name, x_type, w_type, symmetric=False):
    x_shape, w_shape, attributes = CONVOLUTIONS[name]
    w = random_quantized(rng, w_shape, w_type, axis=0, symmetric=symmetric)
    return random_quantized(rng, x_shape, x_type), w, attributes


def random_bias(rng, x, w, count):
    values = rng.integers(-30000, 30000, count, np.int32)
    return Quantized(values, np.asarray(x.scale * w.scale), np.zeros_like(w.scale, np.int32))


def convolved(x, w, bias, attributes):
    return convolve(x.real, w.real, **attributes) + bias.real.reshape(-1, *[1] * (x.values.ndim - 2))


def qdq_model(op, operands, y, fed=1, then=(), free=False, **attributes):
    """The float op, and the unary ops `then`, between conversions. The first `fed` operands are inputs."""
    nodes, feeds, constants = [], {}, {"scale": y.scale, "zero": y.zero}
    for i, x in enumerate(operands):
        (feeds if i < fed else constants)[f"q{i}"] = x.values
        constants |= {f"scale{i}": x.scale, f"zero{i}": x.zero}
        nodes.append(
            make_node("DequantizeLinear", [f"q{i}", f"scale{i}", f"zero{i}"], [f"x{i}"], axis=x.axis)
        )
    nodes.append(make_node(op, [f"x{i}" for i in range(len(operands))], [op], **attributes))
    nodes += [make_node(after, [before], [after]) for before, after in itertools.pairwise([op, *then])]
    nodes.append(make_node("QuantizeLinear", [nodes[-1].output[0], "scale", "zero"], ["y"]))
    return graph_model(nodes, feeds, constants=constants, free=free), feeds


@pytest.mark.parametrize(("name", "types"), list(zip(CONVOLUTIONS, itertools.cycle(SIGNS))), ids=str)
def test_conv_integer(rng, named_target, name, types):
    x, w, attributes = convolution(rng, name, *types)
    arguments = x.values, constant(w.values), constant(x.zero), constant(w.zero)
    got = run_on(named_target, *node_model("ConvInteger", *arguments, **attributes))
    assert_exact(got, convolve(x.centred, w.centred, **attributes))


@pytest.mark.parametrize("x_type", [U8, I8])
@pytest.mark.parametrize("name", CONVOLUTIONS)
def test_qdq_convolution(rng, named_target, name, x_type):
    """As quantisers write it, with no zero point in the weights."""
    x, w, attributes = convolution(rng, name, x_type, I8, symmetric=True)
    bias = random_bias(rng, x, w, len(w.values))
    y = fitted(convolved(x, w, bias, attributes), x_type)
    assert_within_a_step(run_on(named_target, *qdq_model("Conv", [x, w, bias], y, **attributes)), y.values)


@pytest.mark.parametrize(("name", "types"), list(zip(CONVOLUTIONS, itertools.cycle(SIGNS[::-1]))), ids=str)
def test_q_linear_conv(rng, named_target, name, types):
    x, w, attributes = convolution(rng, name, *types)
    bias = random_bias(rng, x, w, len(w.values))
    y = fitted(convolved(x, w, bias, attributes), types[1])
    arguments = *x.fed(), *w.constants(), *y.constants()[1:], constant(bias.values)
    got = run_on(named_target, *node_model("QLinearConv", *arguments, **attributes))
    assert_within_a_step(got, y.values)


@pytest.mark.parametrize("name", ["pointwise", "padded", "strided depthwise"])
def test_one_program_takes_any_size(rng, named_target, name):
    x, w, attributes = convolution(rng, name, U8, I8)
    arguments = x.values, constant(w.values), constant(x.zero), constant(w.zero)
    model, _ = node_model("ConvInteger", *arguments, free=(0, 2, 3), **attributes)
    compiled = intarsia.compile(model, target=named_target, cache=False)
    for batch, height, width in (2, 9, 17), (1, 1, 1), (0, 3, 3), (3, 2, 5):
        x.values = integers(rng, (batch, x.values.shape[1], height, width), U8)
        (got,) = compiled.run({"x0": x.values})
        if batch:
            assert_exact(got, convolve(x.centred, w.centred, **attributes))
        assert len(got) == batch


@pytest.mark.parametrize("name", ["padded", "depthwise"])
def test_weights_and_zero_points_may_be_inputs(rng, named_target, name):
    x, w, attributes = convolution(rng, name, U8, I8)
    got = run_on(named_target, *node_model("ConvInteger", x.values, w.values, x.zero, w.zero, **attributes))
    assert_exact(got, convolve(x.centred, w.centred, **attributes))


@pytest.mark.parametrize(("x_type", "w_type"), [(U16, I8), (I16, I16), (U16, U16)])
def test_sums_of_16_bit_values_may_pass_32_bits(rng, named_target, x_type, w_type):
    x, w, attributes = convolution(rng, "padded", x_type, w_type)
    y = fitted(np.maximum(convolve(x.real, w.real, **attributes), 0), x_type)
    got = run_on(named_target, *qdq_model("Conv", [x, w], y, then=["Relu"], **attributes))
    assert_within_a_step(got, y.values)


def test_scales_along_the_summed_axis(rng, named_target):
    x, w = random_quantized(rng, (1, 9, 5, 5), U8, axis=1), random_quantized(rng, (9, 9, 3, 3), I8, axis=1)
    y = fitted(convolve(x.real, w.real, **SAME), U8)
    assert_within_a_step(run_on(named_target, *qdq_model("Conv", [x, w], y, **SAME)), y.values)


def test_bias_with_a_scale_of_its_own(rng, named_target):
    x, w, attributes = convolution(rng, "pointwise", U8, I8)
    bias = random_quantized(rng, (58,), I16)
    y = fitted(convolved(x, w, bias, attributes), U8)
    assert_within_a_step(run_on(named_target, *qdq_model("Conv", [x, w, bias], y)), y.values)


@pytest.mark.parametrize(("x_type", "w_type"), SIGNS)
@pytest.mark.parametrize("group", [1, 36])
def test_extreme_products_do_not_saturate(named_target, x_type, w_type, group):
    """Each end of one range meets each end of the other in every term of a sum."""
    x_ends, w_ends = (np.array([np.iinfo(each).min, np.iinfo(each).max], each) for each in (x_type, w_type))
    x = np.tile(x_ends.reshape(2, 1, 1, 1), (1, 36, 5, 9))
    w = np.tile(w_ends.reshape(2, 1, 1, 1), (18, 36 // group, 3, 3))
    got = run_on(named_target, *node_model("ConvInteger", x, constant(w), group=group, **SAME))
    assert_exact(got, convolve(x.astype(np.int64), w.astype(np.int64), group=group, **SAME))


PRODUCTS = [
    ((1, 961), (961, 35)),
    ((13, 960), (960, 48)),
    ((7, 1), (1, 9)),
    ((2, 9, 6), (6, 1)),
    ((2, 1, 5, 19), (3, 19, 17)),
    ((67,), (67, 20)),
    ((20, 67), (67,)),
    ((3, 0), (0, 5)),
]


@pytest.mark.parametrize("fed", [False, True], ids=["weights", "inputs"])
@pytest.mark.parametrize(("shapes", "types"), list(zip(PRODUCTS, itertools.cycle(SIGNS))), ids=str)
def test_mat_mul_integer(rng, named_target, shapes, types, fed):
    a = random_quantized(rng, shapes[0], types[0])
    b = random_quantized(rng, shapes[1], types[1], axis=-1 if len(shapes[1]) > 1 else None)
    others = [each if fed else constant(each) for each in (b.values, a.zero, b.zero)]
    assert_exact(run_on(named_target, *node_model("MatMulInteger", a.values, *others)), a.centred @ b.centred)


@pytest.mark.parametrize("free", [False, True])
def test_zero_points_for_each_row_and_column(rng, named_target, free):
    a, b = integers(rng, (3, 5, 21), U8), integers(rng, (3, 21, 5), I8)
    for a_shape, b_shape in ((5,), (5,)), ((3, 5, 1), (3, 1, 5)):
        a_zero, b_zero = integers(rng, a_shape, U8), integers(rng, b_shape, I8)
        got = run_on(named_target, *node_model("MatMulInteger", a, b, a_zero, b_zero, free=free))
        assert_exact(got, (a.astype(int) - a_zero.reshape(-1, 5, 1)) @ (b.astype(int) - b_zero))


@pytest.mark.parametrize(("a_type", "b_type"), SIGNS)
def test_q_linear_mat_mul(rng, named_target, a_type, b_type):
    a, b = random_quantized(rng, (9, 45), a_type, axis=0), random_quantized(rng, (45, 9), b_type, axis=1)
    y = fitted(a.real @ b.real, a_type)
    got = run_on(named_target, *node_model("QLinearMatMul", *a.fed(), *b.constants(), *y.constants()[1:]))
    assert_within_a_step(got, y.values)


def test_qdq_product_of_two_activations(rng, named_target):
    a, b = random_quantized(rng, (2, 3, 17, 32), U8), random_quantized(rng, (2, 3, 32, 17), U8)
    y = fitted(a.real @ b.real, U8)
    assert_within_a_step(run_on(named_target, *qdq_model("MatMul", [a, b], y, fed=2, free=(0, 1))), y.values)


@pytest.mark.parametrize(("swap_a", "swap_b", "alpha"), [(0, 1, 1.0), (1, 0, 0.5)])
def test_q_gemm(rng, named_target, swap_a, swap_b, alpha):
    # Unsigned weights, with which ONNX Runtime saturates on no processor.
    a, b = random_quantized(rng, (19, 19), U8), random_quantized(rng, (19, 19), U8, axis=1 - swap_b)
    bias = random_bias(rng, a, b, 19)
    real = alpha * ((a.real.T if swap_a else a.real) @ (b.real.T if swap_b else b.real) + bias.real)
    y = fitted(real, U8)
    arguments = *a.fed(), *b.constants(), constant(bias.values)
    attributes = {"transA": swap_a, "transB": swap_b, "alpha": alpha}
    check_real(named_target, microsoft_model("QGemm", *arguments, **attributes), real)
    check_steps(named_target, microsoft_model("QGemm", *arguments, *y.constants()[1:], **attributes), y)


def check_real(target, case, real):
    """ONNX Runtime's result shows that the test reads the op's specification as its authors do."""
    assert_close([run_on(target, *case), *onnx_runtime(*case)], [np.float32(real)] * 2)


def check_steps(target, case, y):
    assert_within_a_step(run_on(target, *case), y.values)
    assert np.abs(onnx_runtime(*case)[0] - y.values.astype(int)).max() <= 1


@pytest.mark.parametrize("factor", [1, 0])
def test_products_with_float_results(rng, named_target, factor):
    x, bias = factor * random_array(rng, (2, 5, 37)), random_array(rng, (19,))
    a, b = dynamically_quantized(x), random_quantized(rng, (37, 19), U8, axis=1)
    real = a.real @ b.real + bias
    check_real(
        named_target, microsoft_model("DynamicQuantizeMatMul", x, *b.constants(), constant(bias)), real
    )
    arguments = itertools.chain(*zip((a.values, a.scale, a.zero), b.constants(), strict=True))
    check_real(named_target, microsoft_model("MatMulIntegerToFloat", *arguments, constant(bias)), real)


def float_result(op, *operands, opset=22, **attributes):
    return reference(*node_model(op, *operands, opset=opset, **attributes))[0]


@pytest.mark.parametrize("dtype", [U8, I8])
@pytest.mark.parametrize(
    ("op", "shapes", "attributes"),
    [
        ("Add", [(2, 19, 5, 5)] * 2, {}),
        ("Mul", [(2, 19, 5, 5), (19, 1, 1)], {}),
        ("LeakyRelu", [(7, 33)], {"alpha": 0.3}),
        ("Sigmoid", [(7, 33)], {}),
        ("GlobalAveragePool", [(2, 58, 7, 7)], {}),
        ("AveragePool", [(1, 9, 8, 7)], SAME | {"kernel_shape": [3, 3], "strides": [2, 2]}),
        ("AveragePool", [(1, 9, 8, 7)], SAME | {"kernel_shape": [3, 3], "count_include_pad": 1}),
    ],
    ids=str,
)
def test_float_ops_between_conversions(rng, named_target, dtype, op, shapes, attributes):
    operands = [random_quantized(rng, shape, dtype) for shape in shapes]
    y = fitted(float_result(op, *(x.real for x in operands), **attributes), dtype)
    arguments = *itertools.chain(*(x.fed() for x in operands)), *y.constants()[1:]
    check_steps(named_target, microsoft_model(f"QLinear{op}", *arguments, **attributes), y)
    got = run_on(named_target, *qdq_model(op, operands, y, fed=len(operands), **attributes))
    assert_within_a_step(got, y.values)


def test_zero_points_may_be_left_out(rng, named_target):
    a, b = (random_quantized(rng, (5, 9), I8, symmetric=True) for _ in range(2))
    scale = scales(rng)
    case = microsoft_model("QLinearAdd", *a.fed()[:2], None, *b.fed()[:2], None, scale)
    assert_within_a_step(run_on(named_target, *case), quantize(a.real + b.real, scale, a.zero))


def test_channels_last(rng, named_target):
    x, w, attributes = convolution(rng, "stem", U8, U8)
    last = np.moveaxis(x.values, 1, -1).copy(), *x.fed()[1:]
    for op, others, real, options in (
        ("QLinearConv", w.constants(), convolve(x.real, w.real, **attributes), attributes),
        ("QLinearGlobalAveragePool", (), x.real.mean((2, 3), keepdims=True), {}),
    ):
        y = fitted(np.moveaxis(real, 1, -1), U8)
        case = microsoft_model(op, *last, *others, *y.constants()[1:], channels_last=1, **options)
        check_steps(named_target, case, y)


@pytest.mark.parametrize(("opset", "axes"), [(13, (1,)), (11, (1, 2))])
def test_q_linear_softmax(rng, named_target, opset, axes):
    x = random_quantized(rng, (3, 5, 7), U8)
    real = np.exp(x.real) / np.exp(x.real).sum(axes, keepdims=True)
    y = Quantized(
        np.uint8(np.rint(real * 256).clip(0, 255)), np.asarray(1 / 256, np.float32), np.zeros((), U8)
    )
    model, feeds = microsoft_model("QLinearSoftmax", *x.fed(), *y.constants()[1:], axis=1)
    model.graph.node[0].attribute.append(make_attribute("opset", opset))
    check_steps(named_target, (model, feeds), y)


@pytest.mark.parametrize("dtype", [U8, I8])
def test_pieces_with_different_scales(rng, named_target, dtype):
    pieces = [random_quantized(rng, (2, channels, 3, 3), dtype) for channels in (58, 1, 5)]
    y = fitted(np.concatenate([piece.real for piece in pieces], 1), dtype)
    arguments = itertools.chain(y.constants()[1:], *(piece.fed() for piece in pieces))
    check_steps(named_target, microsoft_model("QLinearConcat", *arguments, axis=1), y)
    assert_within_a_step(run_on(named_target, *qdq_model("Concat", pieces, y, fed=3, axis=1)), y.values)


def test_q_linear_where(rng, named_target):
    test = random_array(rng, (5, 19), np.bool_)
    a, b = random_quantized(rng, (5, 19), U8), random_quantized(rng, (19,), U8)
    y = fitted(np.where(test, a.real, b.real), U8)
    check_steps(
        named_target, microsoft_model("QLinearWhere", test, *a.fed(), *b.fed(), *y.constants()[1:]), y
    )


@pytest.mark.parametrize("sign", [1, -1])
def test_max_pool_follows_the_sign_of_the_scale(rng, named_target, sign):
    x = random_quantized(rng, (1, 24, 9, 9), I8)
    x.scale *= sign
    attributes = SAME | {"kernel_shape": [3, 3], "strides": [2, 2]}
    y = fitted(float_result("MaxPool", x.real, **attributes), U8)
    assert_within_a_step(run_on(named_target, *qdq_model("MaxPool", [x], y, **attributes)), y.values)


def test_a_layout_for_the_weights_reaches_them(rng):
    x, w, attributes = convolution(rng, "padded", U8, I8)
    y = fitted(convolve(x.real, w.real, **attributes), U8)
    model, feeds = node_model("QLinearConv", *x.fed(), *w.constants(), *y.constants()[1:], **attributes)
    compiled = intarsia.compile(model, layouts={"QLinearConv": ["NHWC", "HWIO"]}, cache=False)
    assert_within_a_step(compiled.run(feeds)[0], y.values)
    assert "NHWC" in [layout for kernel in compiled.plan()["kernels"] for layout in kernel["layouts"]]
