"""Intarsia, a layout-aware tensor compiler.

>>> model = intarsia.compile("resnet50.onnx")
>>> (logits,) = model.run({"x": image})
"""

from intarsia._compile import compile, load, optimizations
from intarsia._errors import Error, InternalError, InvalidInput, Unsupported
from intarsia._layouts import Node
from intarsia._model import Model, TensorInfo
from intarsia._native import version as __version__

__all__ = [
    "Error",
    "InternalError",
    "InvalidInput",
    "Model",
    "Node",
    "TensorInfo",
    "Unsupported",
    "__version__",
    "compile",
    "load",
    "optimizations",
]
