"""Arithmetic, comparisons, logic, casts and activations."""

import math

import numpy as np
import pytest
from onnx import helper
from op_models import check_model, check_op, constant, node_model, random_array, random_shape, run

import intarsia

INTEGERS = [np.int8, np.uint8, np.int16, np.uint16, np.int32, np.uint32, np.int64, np.uint64]
EXTREMES = np.array(
    [-np.inf, -1e30, -200, -1.5, -0.5, -0.0, 0, 0.5, 2.5, 200, 1e30, np.inf, np.nan], np.float32
)


def broadcast_pair(rng, dtype):
    a, b, c = random_shape(rng, 3)
    return random_array(rng, (a, 1, c), dtype), random_array(rng, (b, c), dtype)


@pytest.mark.parametrize(
    "op",
    [
        "Abs",
        "Ceil",
        "Erf",
        "Exp",
        "Floor",
        "Neg",
        "Reciprocal",
        "Round",
        "Sign",
        "Tanh",
        "Relu",
        "Sigmoid",
        "HardSwish",
        "Softplus",
        "Softsign",
        "Mish",
        "Gelu",
        "Selu",
    ],
)
def test_function(op, rng):
    check_op(op, 3 * random_array(rng, random_shape(rng, 3)))


@pytest.mark.parametrize("op", ["Log", "Sqrt"])
def test_function_of_positive_numbers(op, rng):
    check_op(op, np.exp(5 * random_array(rng, random_shape(rng, 2))))


@pytest.mark.parametrize(
    ("op", "attributes"),
    [
        ("Celu", {"alpha": 1.5}),
        ("Elu", {"alpha": 0.7}),
        ("Gelu", {"approximate": "tanh"}),
        ("HardSigmoid", {"alpha": 0.4, "beta": 0.3}),
        ("LeakyRelu", {"alpha": 1.5}),
        ("Shrink", {"bias": 0.2, "lambd": 1.0}),
        ("Swish", {"alpha": 1.7}),
        ("ThresholdedRelu", {"alpha": 0.3}),
    ],
)
def test_activation_with_attributes(op, attributes, rng):
    check_op(op, 3 * random_array(rng, random_shape(rng, 2)), opset=24, **attributes)


@pytest.mark.parametrize("op", ["Relu", "LeakyRelu", "Sigmoid", "Tanh", "Sign", "Round", "IsNaN", "IsInf"])
def test_extreme_values(op):
    check_op(op, EXTREMES, free=False)


@pytest.mark.parametrize(
    ("op", "exact", "values"),
    [
        ("Elu", math.expm1, [-1e-20, -1e-7, -1e-3, -50]),
        ("Softplus", lambda x: np.logaddexp(x, 0), [-60, -17, -10, 0, 200]),
        ("Sigmoid", lambda x: 1 / (1 + math.exp(-x)), [-60, -17, 0, 60]),
    ],
)
def test_small_results_keep_their_precision(op, exact, values):
    (got,) = run(*node_model(op, np.array(values, np.float32)))
    np.testing.assert_allclose(got, [exact(x) for x in values], rtol=1e-5)


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.uint8, np.int32, np.int64])
@pytest.mark.parametrize("op", ["Add", "Sub", "Mul", "Div", "Min", "Max", "Equal", "Less", "GreaterOrEqual"])
def test_binary(op, dtype, rng):
    a, b = broadcast_pair(rng, dtype)
    check_op(op, a, np.where(b == 0, 1, b), free=dtype == np.float32)


@pytest.mark.parametrize(
    ("op", "dtype"),
    [
        ("And", np.bool_),
        ("Or", np.bool_),
        ("Xor", np.bool_),
        ("BitwiseAnd", np.int16),
        ("BitwiseOr", np.uint64),
        ("BitwiseXor", np.int8),
        ("Greater", np.int8),
        ("LessOrEqual", np.uint32),
    ],
)
def test_logic(op, dtype, rng):
    check_op(op, *broadcast_pair(rng, dtype))


@pytest.mark.parametrize("dtype", [np.bool_, np.int8, np.uint16, np.uint64])
def test_inversion(dtype, rng):
    check_op("Not" if dtype == np.bool_ else "BitwiseNot", random_array(rng, (67,), dtype), free=False)


@pytest.mark.parametrize("fmod", [0, 1])
@pytest.mark.parametrize("dtype", [np.int32, np.uint8])
def test_mod(dtype, fmod, rng):
    a, b = broadcast_pair(rng, dtype)
    check_op("Mod", a, np.where(b == 0, 1, b), fmod=fmod, free=False)


@pytest.mark.parametrize("op", ["Sum", "Mean", "Min", "Max"])
def test_many_operands(op, rng):
    check_op(op, *(random_array(rng, shape) for shape in [(3, 5, 19), (5, 1), (19,), ()]))


def test_where_and_prelu(rng):
    a, b = broadcast_pair(rng, np.float32)
    check_op("Where", random_array(rng, b.shape, np.bool_), a, b)
    check_op("PRelu", random_array(rng, (2, 19, 3, 3)), constant(random_array(rng, (19, 1, 1))))


def test_a_free_size_broadcasts_in_the_calls_where_it_is_one(rng):
    pairs = [((3, 19), (3, 19)), ((1, 19), (3, 1)), ((3, 1), (1, 1)), ((0, 5), (1, 5)), ((1, 1), (2, 0))]
    calls = [{"x0": random_array(rng, a), "x1": random_array(rng, b)} for a, b in pairs]
    model, _ = node_model("Sub", *calls[0].values(), free=True)
    check_model(model, *calls)
    with pytest.raises(intarsia.InvalidInput, match=r"Sub.*broadcast"):
        run(model, {"x0": random_array(rng, (3, 19)), "x1": random_array(rng, (2, 19))})


@pytest.mark.parametrize("exponent", [0, 1, 2, 3, 7, -1, -2, 0.5, -0.5])
def test_pow(exponent, rng):
    check_op("Pow", random_array(rng, (19,)), constant([[exponent]], np.float32), free=False)


def test_pow_of_integers_is_exact():
    check_op("Pow", np.array([-3, 0, 7, 1001], np.int64), constant(6), free=False)


def test_pow_with_any_exponent():
    values = np.array([0, 1, 2, 3, 0.3, 7.5, 1e-3, np.inf, np.nan], np.float32)
    x, exponent = np.meshgrid(*[np.concatenate([values, -values])] * 2)
    (y,) = run(*node_model("Pow", x, exponent))
    with np.errstate(all="ignore"):
        np.testing.assert_allclose(y, x**exponent, 1e-5)
    check_op("Pow", np.abs(x), constant(0.3, np.float32), free=False)


@pytest.mark.parametrize("exponent", [constant(-1), constant([1, 2]), np.ones(2, np.int64)])
def test_other_exponents_of_integers_are_refused(exponent):
    with pytest.raises(intarsia.Unsupported, match="Pow"):
        run(*node_model("Pow", np.ones(2, np.int64), exponent))


@pytest.mark.parametrize("op", ["Sin", "Cos"])
def test_sine_and_cosine(op, rng):
    check_op(op, random_array(rng, (3, 37)) * np.array([[1e-3], [1], [1e5]], np.float32))


def test_clip(rng):
    x = random_array(rng, (5, 19))
    low, high = np.array(-0.5, np.float32), np.array(0.3, np.float32)
    for bounds in [(low, high), (None, constant(high)), (low,), (high, low)]:
        check_op("Clip", x, *bounds, free=False)
    check_op("Clip", x, min=-0.5, max=0.3, opset=10)


@pytest.mark.parametrize("dtype", [np.bool_, np.float64, *INTEGERS])
def test_cast(dtype, rng):
    x = np.abs(40 * random_array(rng, (37,))).clip(max=120).round(1) * random_array(rng, (37,), np.bool_)
    check_op("Cast", x, to=helper.np_dtype_to_tensor_dtype(np.dtype(dtype)), free=False)
    check_op("CastLike", random_array(rng, (37,), dtype), constant(0, np.float32), free=False)
