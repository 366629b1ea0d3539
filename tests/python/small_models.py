"""Models just large enough to test the interfaces with."""

import numpy as np
from onnx import TensorProto, helper, numpy_helper
from op_models import graph_model

BIAS = np.array([1, 2, 3, 4], np.float32)


def make_model(nodes, inputs, outputs, **weights):
    """`inputs` and `outputs` map names to an element type and a shape."""

    def values(tensors):
        return [helper.make_tensor_value_info(name, *tensor) for name, tensor in tensors.items()]

    initializers = [numpy_helper.from_array(array, name) for name, array in weights.items()]
    graph = helper.make_graph(nodes, "small", values(inputs), values(outputs), initializers)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)])


ROWS = (TensorProto.FLOAT, ["batch", 4])


def add_bias(bias=BIAS, output="y"):
    """y = x + bias, for x: float32[batch, 4]."""
    node = helper.make_node("Add", ["x", "bias"], [output], name="add")
    return make_model([node], {"x": ROWS}, {output: ROWS}, bias=bias)


def product_and_difference():
    """Two inputs, whose batches must agree, and two outputs, neither in alphabetical order."""
    nodes = [
        helper.make_node("Mul", ["b", "a"], ["product"]),
        helper.make_node("Sub", ["b", "a"], ["difference"]),
    ]
    return make_model(nodes, {"b": ROWS, "a": ROWS}, {"product": ROWS, "difference": ROWS})


def look_up():
    """Row `index`, an int64 scalar, of a table of three."""
    node = helper.make_node("Gather", ["table", "index"], ["row"])
    table = np.arange(12, dtype=np.float32).reshape(3, 4)
    return make_model(
        [node], {"index": (TensorProto.INT64, [])}, {"row": (TensorProto.FLOAT, [4])}, table=table
    )


def transpose(x):
    """y = x.T, for arrays of this one's type and shape."""
    element_type = helper.np_dtype_to_tensor_dtype(x.dtype)
    node = helper.make_node("Transpose", ["x"], ["y"])
    return make_model([node], {"x": (element_type, x.shape)}, {"y": (element_type, x.T.shape)})


def perceptron():
    """Two layers from x: float32[batch, 4] to y of the same shape, wide enough for threads to pay."""
    nodes = [
        helper.make_node("MatMul", ["x", "up"], ["wide"]),
        helper.make_node("Relu", ["wide"], ["active"]),
        helper.make_node("MatMul", ["active", "down"], ["y"]),
    ]
    return make_model(nodes, {"x": ROWS}, {"y": ROWS}, up=random_rows(1001).T, down=random_rows(1001, seed=1))


def random_rows(batch, seed=0):
    return np.random.default_rng(seed).standard_normal((batch, 4), np.float32)


CONVOLUTION_INPUT = np.random.default_rng(0).standard_normal((2, 3, 7, 9), np.float32)


def two_convolutions(free=False, outputs=("y",)):
    """Conv, Relu and Conv on CONVOLUTION_INPUT, with channels that no block divides."""
    nodes = [
        helper.make_node("Conv", ["x", "w1", "b1"], ["wide"], name="first", pads=[1, 1, 1, 1]),
        helper.make_node("Relu", ["wide"], ["active"], name="relu"),
        helper.make_node("Conv", ["active", "w2"], ["y"], name="second"),
    ]
    shapes = {"w1": (19, 3, 3, 3), "b1": (19,), "w2": (6, 19, 3, 1)}
    random = np.random.default_rng(1)
    weights = {name: random.standard_normal(shape, np.float32) for name, shape in shapes.items()}
    return graph_model(nodes, {"x": CONVOLUTION_INPUT}, outputs=outputs, constants=weights, free=free)
