"""Where the rewrites of quantised graphs have to hold back, and what they make of ordinary ones."""

import numpy as np
import onnx.parser
import pytest
from onnx.numpy_helper import from_array
from quantized import integers, quantize
from test_models import path_of

import intarsia
from bench.accuracy import assert_close, assert_within_a_step
from bench.assembly import GATHER, SCALAR_ARITHMETIC, count

MIDDLE = np.uint8(128)


def model_of(text, **constants):
    model = onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["": 21]> g {text}')
    model.graph.initializer.extend(from_array(np.asarray(value), name) for name, value in constants.items())
    return model


def run(text, feeds, **constants):
    return intarsia.compile(model_of(text, **constants)).run(feeds)[0]


@pytest.mark.parametrize(
    ("x", "factor", "addend"),
    [([0, 1, 0, 1], np.finfo(np.float32).min, 1), (3e6 + np.arange(4) / 4, 2, -6e6)],
    ids=["attention mask", "cancelling terms"],
)
def test_large_constants_before_a_quantize(x, factor, addend):
    x, factor, addend, scale = map(np.float32, (x, factor, addend, 0.03))
    text = """(float[4] x) => (uint8[4] y) {
        p = Mul(x, factor)  s = Add(p, addend)  y = QuantizeLinear(s, scale, z)
    }"""
    got = run(text, {"x": x}, factor=factor, addend=addend, scale=scale, z=MIDDLE)
    np.testing.assert_array_equal(got, quantize(np.float64(x * factor + addend), scale, MIDDLE))


PRODUCT = """(uint8[2, k] x, int8[k, 3] w) => (float[2, 3] y) {
    a = DequantizeLinear(x, sx)  b = DequantizeLinear(w, sw)  y = MatMul(a, b)
}"""


@pytest.mark.parametrize(("sx", "sw", "codes"), [(1e-19, 1e-20, 200), (2e19, 2e19, 0)])
def test_scales_whose_product_leaves_float32(sx, sw, codes):
    feeds = {"x": np.full((2, 8), codes, np.uint8), "w": np.full((8, 3), 100, np.int8)}
    got = run(PRODUCT, feeds, sx=np.float32(sx), sw=np.float32(sw))
    assert_close([got], [np.full((2, 3), 8 * codes * sx * 100 * sw, np.float32)])


def test_a_free_number_of_terms_is_summed_exactly(rng):
    x = np.tile(integers(rng, (2, 15000), np.uint8), 2)
    w = np.repeat(np.int8([[127] * 3, [-127] * 3]), 15000, axis=0)
    assert not run(PRODUCT, {"x": x, "w": w}, sx=np.float32(0.1), sw=np.float32(0.1)).any()


def test_a_fixed_sum_beyond_32_bits_does_not_wrap():
    feeds = {"x": np.full((2, 70000), 255, np.uint8), "w": np.full((70000, 3), -128, np.int8)}
    got = run(PRODUCT.replace("k", "70000"), feeds, sx=np.float32(1), sw=np.float32(1))
    np.testing.assert_allclose(got, 70000 * 255 * -128.0, rtol=1e-3)


def test_the_maximum_of_no_codes():
    pool = "MaxPool<kernel_shape = [2], dilations = [2], pads = [1, 1]>"
    feeds = {"x": np.full((1, 8, 1), 9, np.uint8)}
    text = f"(uint8[1, 8, 1] x) => (float[1, 8, 1] y) {{ a = DequantizeLinear(x, s)  y = {pool}(a) }}"
    assert np.isneginf(run(text, feeds, s=np.float32(0.1))).all()
    text = f"(uint8[1, 8, 1] x) => (int32[1, 2, 1] y) {{ a = {pool}(x)  y = ConvInteger(a, w) }}"
    assert not run(text, feeds, w=np.full((2, 8, 1), 100, np.int8)).any()


def test_a_product_with_no_columns():
    text = "(uint8[m, 16] x) => (int32[m, 0] y) { y = MatMulInteger(x, w, zx, zw) }"
    feeds = {"x": np.ones((4, 16), np.uint8)}
    assert run(text, feeds, w=np.ones((16, 0), np.int8), zx=np.uint8(3), zw=np.int8(5)).shape == (4, 0)


@pytest.mark.parametrize("pins", [["NHWC", "OHWI"], ["NHWC", "HWIO"], ["NCHW4c", "OIHW4o", "NCHW4c"]])
def test_pins_hold_on_a_quantised_layer(rng, pins):
    text = """(uint8[1, 10, 6, 7] x) => (uint8[1, 12, 6, 7] y) {
        a = DequantizeLinear(x, s, z)  b = DequantizeLinear(w, s)
        c = Conv<pads = [1, 1, 1, 1]>(a, b)  y = QuantizeLinear(c, t, z)
    }"""
    weights = integers(rng, (12, 10, 3, 3), np.int8)
    model = model_of(text, w=weights, s=np.float32(0.01), t=np.float32(0.2), z=MIDDLE)
    feeds = {"x": integers(rng, (1, 10, 6, 7), np.uint8)}
    pinned = intarsia.compile(model, layouts={"Conv": pins})
    assert_within_a_step(pinned.run(feeds)[0], intarsia.compile(model).run(feeds)[0])
    (product,) = (kernel for kernel in pinned.plan()["kernels"] if "contract" in kernel["name"])
    assert product["layouts"][:2] == pins[:2]


@pytest.mark.parametrize(("processor", "product"), [("avx512-vnni", "vpdpbusd"), ("avx2", "vpmaddwd")])
def test_a_shuffled_network_has_integer_products_and_no_gathers(command, processor, product):
    assembly = command(f"compile {path_of('shufflenet_v2_int8')} --target cpu:{processor} --emit asm").stdout
    assert count(product, assembly)
    assert not count(f"{GATHER}|{SCALAR_ARITHMETIC}|vpmaddubsw", assembly)
