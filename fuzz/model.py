"""Puts ONNX nodes together into a model."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike, DTypeLike
from onnx import ModelProto, NodeProto, helper, numpy_helper

OPSET = 22


def element_type(dtype: DTypeLike) -> int:
    return helper.np_dtype_to_tensor_dtype(np.dtype(dtype))


def make_model(
    nodes: Sequence[NodeProto],
    inputs: Mapping[str, tuple[DTypeLike, Sequence[int | None]]],
    outputs: Iterable[str],
    constants: Mapping[str, ArrayLike],
    opset: int = OPSET,
) -> ModelProto:
    """An input has a type and a shape, in which None is a free size. The outputs declare neither."""
    graph = helper.make_graph(
        nodes,
        "test",
        [
            helper.make_tensor_value_info(name, element_type(dtype), shape)
            for name, (dtype, shape) in inputs.items()
        ],
        [helper.make_empty_tensor_value_info(name) for name in outputs],
        [numpy_helper.from_array(np.asarray(value), name) for name, value in constants.items()],
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)], ir_version=10)
