"""Intarsia, a layout-aware tensor compiler.

>>> model = intarsia.compile("resnet50.onnx")
>>> (logits,) = model.run({"x": image})
"""

import importlib
from types import ModuleType

from intarsia import autotuner, language, layout, profiler
from intarsia._compile import compile, load, optimizations
from intarsia._errors import Error, InternalError, InvalidInput, Unsupported
from intarsia._jit import jit
from intarsia._kernel import Kernel, PassConfigKey
from intarsia._layouts import Node
from intarsia._model import Model, TensorInfo
from intarsia._native import version as __version__
from intarsia.autotuner import autotune
from intarsia.language import cdiv
from intarsia.layout import Fragment, Layout
from intarsia.profiler import Profiler, TensorSupplyType

JITKernel = Kernel


def next_power_of_2(x: int) -> int:
    return 1 << max(x - 1, 0).bit_length()


def __getattr__(name: str) -> ModuleType:
    """`intarsia.torch` imports PyTorch, so it is loaded on first use."""
    if name == "torch":
        return importlib.import_module("intarsia.torch")
    raise AttributeError(f"module 'intarsia' has no attribute {name!r}")


__all__ = [
    "Error",
    "Fragment",
    "InternalError",
    "InvalidInput",
    "JITKernel",
    "Kernel",
    "Layout",
    "Model",
    "Node",
    "PassConfigKey",
    "Profiler",
    "TensorInfo",
    "TensorSupplyType",
    "Unsupported",
    "__version__",
    "autotune",
    "autotuner",
    "cdiv",
    "compile",
    "jit",
    "language",
    "layout",
    "load",
    "next_power_of_2",
    "optimizations",
    "profiler",
]
