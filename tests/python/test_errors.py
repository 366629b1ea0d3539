"""Wrong models, arguments and tensors are refused with a message that says what to change."""

import copy
import pickle
import re

import numpy as np
import pytest
from onnx import helper
from small_models import ROWS, add_bias, look_up, make_model, product_and_difference, random_rows

import intarsia

X = random_rows(2)


def refuses(text, error=intarsia.InvalidInput):
    return pytest.raises(error, match=re.escape(text))


@pytest.fixture(scope="module")
def model():
    return intarsia.compile(add_bias())


@pytest.mark.parametrize("error", [intarsia.InvalidInput, intarsia.Unsupported, intarsia.InternalError])
def test_errors_share_a_base_and_cross_processes(error):
    assert issubclass(error, intarsia.Error)
    assert type(pickle.loads(pickle.dumps(error("why")))) is error


def test_a_model_can_be_copied_but_not_pickled(model):
    assert copy.copy(model) is copy.deepcopy(model) is model
    with refuses("use model.save(path) and intarsia.load(path)", intarsia.Unsupported):
        pickle.dumps(model)


@pytest.mark.parametrize(
    ("feeds", "message"),
    [
        ({}, 'missing input "x"'),
        ({"X": X}, 'unknown input "X"; the model\'s inputs are "x"'),
        ({"x": X, "extra": X}, 'unknown input "extra"'),
        ({"x\udcff": X}, 'unknown input "x\udcff"'),
        ({0: X}, "name must be a str, got int"),
        ([X], "feeds must map input names to arrays, got list"),
        (None, "feeds must map input names to arrays, got NoneType"),
        ({"x": X.astype(np.float64)}, 'input "x": expected type float32, got float64'),
        ({"x": X.astype(np.complex64)}, 'input "x" (expected an array of float32): got the unsupported type'),
        ({"x": X.tolist()}, 'input "x" (expected an array of float32): got list'),
        ({"x": None}, 'input "x" (expected an array of float32): got NoneType'),
        ({"x": X[0]}, 'input "x": expected shape [batch, 4], got [4] (rank 1, not 2)'),
        ({"x": X[:, :3]}, 'input "x": expected shape [batch, 4], got [2, 3]'),
    ],
    ids=lambda value: ascii(value) if isinstance(value, str) else "",
)
def test_wrong_feeds(model, feeds, message):
    with refuses(message):
        model.run(feeds)


@pytest.mark.parametrize(
    ("out", "message"),
    [
        ([], "expected 1 output, got 0"),
        (X.copy(), "out must be a list"),
        ([None], "out[0]: got NoneType"),
        ([np.broadcast_to(X, X.shape)], "out[0]: got a read-only array"),
        ([np.zeros((2, 4))], 'output "y": expected type float32, got float64'),
        ([np.zeros((3, 4), np.float32)], 'output "y": expected shape [2, 4], got [3, 4]'),
    ],
)
def test_wrong_out(model, out, message):
    with refuses(message):
        model.run({"x": X}, out=out)


@pytest.mark.parametrize("runs", ["3", 2.5, None, 0])
def test_wrong_runs(model, runs):
    with refuses("runs must be"):
        model.profile({"x": X}, runs=runs)


def test_an_initialiser_that_is_also_an_input_is_a_constant():
    proto = add_bias()
    proto.graph.input.append(helper.make_tensor_value_info("bias", ROWS[0], [4]))
    with refuses('unknown input "bias"'):
        intarsia.compile(proto).run({"x": X, "bias": X[0]})


def test_a_tensor_on_another_device(model):
    class OnGpu:
        def __dlpack__(self, **options):
            raise BufferError("it is on the GPU")

    with refuses("DLPack cannot share with the CPU: it is on the GPU"):
        model.run({"x": OnGpu()})


def test_only_some_inputs_or_sizes_that_disagree():
    model = intarsia.compile(product_and_difference())
    with refuses('missing input "b"'):
        model.run({"a": X})
    with refuses('input "a" has shape [2, 4]'):
        model.run({"a": X, "b": random_rows(3)})


@pytest.mark.parametrize("index", [3, -4, 2**62])
def test_an_index_out_of_range_leaves_the_model_usable(index):
    model = intarsia.compile(look_up())
    with pytest.raises(intarsia.InvalidInput):
        model.run({"index": np.array(index)})
    assert model.run({"index": np.array(-1)})[0].tolist() == [8, 9, 10, 11]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"threads": 0}, "threads must be from 1"),
        ({"threads": "2"}, "threads must be an int or None, got '2'"),
        ({"target": None}, "target must be a str"),
        ({"target": "abacus"}, "abacus"),
        ({"disable": ["fuze"]}, "fuze"),
        ({"shapes": {"x": 3}}, "shapes must be a dict"),
        ({"shapes": {"nobody": [1, 4]}}, "nobody"),
    ],
)
def test_wrong_options(options, message):
    with refuses(message, (intarsia.InvalidInput, intarsia.Unsupported)):
        intarsia.compile(add_bias(), **options)


def test_what_is_no_model(tmp_path):
    with refuses("absent.onnx': No such file"):
        intarsia.compile(tmp_path / "absent.onnx")
    with refuses("not a regular file"):
        intarsia.compile(tmp_path)
    with refuses("must be a path, bytes or an onnx.ModelProto, got int"):
        intarsia.compile(3)

    whole = add_bias().SerializeToString()
    for contents in b"", b"version https://git-lfs.github.com/spec/v1\n", whole[: len(whole) // 2]:
        (tmp_path / "bad.onnx").write_bytes(contents)
        with refuses("bad.onnx"):
            intarsia.compile(tmp_path / "bad.onnx")


def test_unsupported_nodes_are_reported_together():
    nodes = [
        helper.make_node("StringNormalizer", ["x"], ["t"]),
        helper.make_node("StringSplit", ["t"], ["y", "z"]),
    ]
    with pytest.raises(intarsia.Unsupported, match=r"(?s)StringNormalizer.*StringSplit"):
        intarsia.compile(make_model(nodes, {"x": ROWS}, {"y": ROWS}))


def test_saved_programs(model, tmp_path):
    path = tmp_path / "model.intarsia"
    with refuses("cannot write"):
        model.save(tmp_path / "absent" / "model.intarsia")
    with refuses("expected a path, got None"):
        model.save(None)

    model.save(path)
    with refuses("is a saved program, not an ONNX model"):
        intarsia.compile(path)
    path.write_bytes(path.read_bytes()[:-1])
    with refuses("is truncated"):
        intarsia.load(path)
    path.write_bytes(add_bias().SerializeToString())
    with refuses("exists and is not a saved program"):
        model.save(path)
    with refuses("is not a saved Intarsia program"):
        intarsia.load(path)
