"""Models of one node or a few, and their comparison with an oracle."""

import re

import numpy as np
from onnx import helper, numpy_helper
from onnx.reference import ReferenceEvaluator

import intarsia
from bench.accuracy import assert_close
from fuzz.model import OPSET, make_model

INT64_MAX = np.iinfo(np.int64).max
INT64_MIN = np.iinfo(np.int64).min

# Sizes below, at and above the vector widths. Drawn with replacement, so they are both equal and distinct.
SIZES = (1, 2, 3, 5, 7, 8, 16, 17, 19, 33)


def random_shape(rng, rank):
    return tuple(int(size) for size in rng.choice(SIZES, rank))


def random_array(rng, shape, dtype=np.float32):
    if np.issubdtype(dtype, np.floating):
        return rng.standard_normal(shape).astype(dtype)
    if dtype == np.bool_:
        return np.asarray(rng.random(shape) < 0.5)
    return np.asarray(rng.integers(max(np.iinfo(dtype).min, -100), 100, shape, dtype))


def stored(array, layout):
    """An NCHW array as it lies in a layout that has at most one block for each axis."""
    blocks = {letter.upper(): int(size) for size, letter in re.findall(r"(\d+)([a-z])", layout)}
    sizes = [blocks.get(letter, 1) for letter in "NCHW"]
    padded = np.pad(array, [(0, -size % block) for size, block in zip(array.shape, sizes, strict=True)])
    digits = [d for size, block in zip(padded.shape, sizes, strict=True) for d in (size // block, block)]
    return np.einsum("NnCcHhWw->" + re.sub(r"\d", "", layout), padded.reshape(digits)).copy()


def constant(values, dtype=None):
    """Marks an argument of `node_model` as an initialiser."""
    return numpy_helper.from_array(np.asarray(values, dtype))


def graph_model(nodes, feeds, *, outputs=("y",), constants=(), free=False, opset=OPSET):
    """Takes the inputs' types from `feeds`. `free` frees every size, or those of the axes that it lists."""

    def declare(array):
        free_axes = range(array.ndim) if free is True else free or ()
        return array.dtype, [None if axis in free_axes else size for axis, size in enumerate(array.shape)]

    inputs = {name: declare(array) for name, array in feeds.items()}
    return make_model(nodes, inputs, outputs, dict(constants), opset)


def node_model(op, *arguments, outputs=1, free=False, opset=OPSET, **attributes):
    """A model and its feeds. An argument is an array to feed, a `constant`, or None to leave it out."""
    names = ["" if argument is None else f"x{i}" for i, argument in enumerate(arguments)]
    given = {name: argument for name, argument in zip(names, arguments, strict=True) if name}
    feeds = {name: value for name, value in given.items() if isinstance(value, np.ndarray)}
    constants = {name: numpy_helper.to_array(value) for name, value in given.items() if name not in feeds}
    results = [f"y{i}" for i in range(outputs)]
    node = helper.make_node(op, names, results, **attributes)
    return graph_model([node], feeds, outputs=results, constants=constants, free=free, opset=opset), feeds


def reference(model, feeds):
    with np.errstate(all="ignore"):
        return [np.asarray(output) for output in ReferenceEvaluator(model).run(None, feeds)]


def onnx_runtime(model, feeds):
    """For where the reference is slow, or knows only an op's newest version."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(model.SerializeToString(), options).run(None, feeds)


def run(model, feeds):
    return intarsia.compile(model, cache=False).run(feeds)


def check_model(model, *calls, oracle=reference):
    """Compiles once, and compares the outputs for each set of feeds."""
    compiled = intarsia.compile(model, cache=False)
    for feeds in calls:
        shapes = {name: array.shape for name, array in feeds.items()}
        assert_close(compiled.run(feeds), oracle(model, feeds), f"{model.graph.node[-1].op_type} of {shapes}")


def check_op(op, *arguments, oracle=reference, free=True, **options):
    """Checks a node with fixed sizes, and again with free ones."""
    for freed in (False, free) if free else (False,):
        check_model(*node_model(op, *arguments, free=freed, **options), oracle=oracle)
