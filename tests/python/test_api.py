"""The Python interface, used as intended."""

import gc
from types import MappingProxyType

import numpy as np
import onnx
import pytest
from numpy.testing import assert_array_equal
from small_models import BIAS, add_bias, look_up, product_and_difference, random_rows, transpose

import intarsia


@pytest.fixture(scope="module")
def model():
    return intarsia.compile(add_bias())


class OnlyDlpack:
    """Another library's tensor."""

    def __init__(self, array):
        self.__dlpack__ = array.__dlpack__
        self.__dlpack_device__ = array.__dlpack_device__


def unaligned(array):
    copy = np.empty(array.nbytes + 1, np.uint8)[1:].view(array.dtype).reshape(array.shape)
    copy[...] = array
    assert not copy.flags.aligned
    return copy


def read_only(array):
    array.flags.writeable = False
    return array


# Each holds the same values as the array that it is given.
WRITABLE_FORMS = {
    "dense": np.copy,
    "fortran": np.asfortranarray,
    "strided": lambda array: np.repeat(array, 2, axis=1)[:, ::2],
    "reversed": lambda array: array[::-1].copy()[::-1],
    "unaligned": unaligned,
    "big-endian": lambda array: array.astype(">f4"),
}
FORMS = {
    **WRITABLE_FORMS,
    "read-only": read_only,
    "dlpack": lambda array: OnlyDlpack(np.asfortranarray(array)),
}


def test_compiles_a_path_bytes_or_a_proto(tmp_path):
    proto, path, x = add_bias(), tmp_path / "modèle 1.onnx", random_rows(3)
    onnx.save(proto, path)
    for source in path, str(path), path.read_bytes(), bytearray(path.read_bytes()), proto:
        assert_array_equal(intarsia.compile(source).run({"x": x})[0], x + BIAS)


def test_describes_inputs_and_outputs(model):
    assert model.inputs == [intarsia.TensorInfo("x", "float32", ("batch", 4))]
    ((name, element_type, (batch, width)),) = model.outputs
    assert (name, element_type, width) == ("y", "float32", 4)
    assert not isinstance(batch, int)


def test_shapes_fixes_free_sizes():
    model = intarsia.compile(add_bias(), shapes={"x": np.array([5, 4])})
    assert model.inputs[0].shape == model.outputs[0].shape == (5, 4)


def test_one_model_takes_any_batch(model):
    for batch in 3, 0, 1, 200_000, 3:
        x = random_rows(batch)
        assert_array_equal(model.run({"x": x})[0], x + BIAS, strict=True)


def test_inputs_go_by_name_and_outputs_by_the_models_order():
    a, b = random_rows(2), random_rows(2, seed=1)
    product, difference = intarsia.compile(product_and_difference()).run(MappingProxyType({"a": a, "b": b}))
    assert_array_equal(product, b * a)
    assert_array_equal(difference, b - a)


@pytest.mark.parametrize("form", FORMS)
def test_accepts_any_form_of_array(model, form):
    x = random_rows(5)
    assert_array_equal(model.run({"x": FORMS[form](x)})[0], random_rows(5) + BIAS)
    assert_array_equal(x, random_rows(5))


def test_accepts_a_numpy_scalar():
    assert_array_equal(intarsia.compile(look_up()).run({"index": np.int64(1)})[0], [4, 5, 6, 7])


@pytest.mark.parametrize("dtype", ["?", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f4", "f8"])
def test_every_element_type_passes_through(dtype):
    x = np.arange(6).reshape(2, 3).astype(dtype)
    model = intarsia.compile(transpose(x))
    assert model.inputs[0].type == x.dtype.name
    assert_array_equal(model.run({"x": x})[0], x.T, strict=True)


def test_results_are_fresh_and_outlive_the_model():
    model = intarsia.compile(add_bias())
    results = [model.run({"x": random_rows(7, seed)})[0] for seed in range(5)]
    del model
    gc.collect()
    for seed, y in enumerate(results):
        assert y.flags.writeable
        assert_array_equal(y, random_rows(7, seed) + BIAS)


@pytest.mark.parametrize("form", WRITABLE_FORMS)
def test_writes_into_any_form_of_array(model, form):
    x, y = random_rows(5), WRITABLE_FORMS[form](np.zeros((5, 4), np.float32))
    assert model.run({"x": x}, out=[y])[0] is y
    assert_array_equal(y, x + BIAS)


def test_out_may_overlap_the_input(model):
    rows = random_rows(1000)
    expected = rows[:-1] + BIAS
    model.run({"x": rows[:-1]}, out=[rows[1:]])
    assert_array_equal(rows[1:], expected)


def test_a_loaded_program_survives_its_file(model, tmp_path):
    path, x = tmp_path / "model.intarsia", random_rows(3)
    model.save(path)
    loaded = intarsia.load(path, threads=3)
    path.write_bytes(b"")

    assert_array_equal(loaded.run({"x": x})[0], x + BIAS)
    assert (loaded.inputs, loaded.plan(), loaded.threads) == (model.inputs, model.plan(), 3)


def test_plan_and_profile(model):
    (kernel,) = model.plan()["kernels"]
    assert kernel["nodes"] == ["add"]
    assert kernel.keys() >= {"name", "flops", "bytes", "layouts", "accesses"}

    x = random_rows(1000)
    (timed,) = model.profile({"x": x})["kernels"]
    assert timed.keys() == kernel.keys() | {"seconds"}
    assert timed["bytes"] >= 2 * x.nbytes


def test_every_optimization_can_be_disabled():
    x = random_rows(3)
    assert "fuse" in intarsia.optimizations()
    assert_array_equal(
        intarsia.compile(add_bias(), disable=intarsia.optimizations()).run({"x": x})[0], x + BIAS
    )
