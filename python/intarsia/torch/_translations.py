"""The exporter's translations of ATen ops to ONNX, and ours where it has none or one that does not suit."""

import operator
from collections.abc import Callable
from functools import cache
from typing import Any

import onnx_ir as ir
import torch
from torch.onnx._internal.exporter import _registration

from intarsia.torch import _quantization
from intarsia.torch._onnx import OPSET, op

aten = torch.ops.aten

Translation = Callable[..., Any]


def find_translation(target: Any) -> Translation | None:
    """A function that takes the op's arguments, with ONNX values for tensors, and calls ONNX ops."""
    if isinstance(target, torch._ops.HigherOrderOperator):
        return None  # Control flow.
    return _OURS.get(target) or _exporters().get(_name(target))


def _name(target: Any) -> str:
    if isinstance(target, torch._ops.OpOverload):
        return str(target.name())
    return f"{target.__module__}::{target.__name__}"


@cache
def _exporters() -> dict[str, Translation]:
    """The exporter's registry holds the same, but takes half a second to inspect every signature."""
    known = {
        entry.qualified_name: entry.function
        for entry in _registration.onnxscript_apis.get_torchlib_ops()
        if not entry.is_complex
    }
    for entry in _registration._torchlib_registry.get_torchlib_ops():
        if not entry.is_complex and entry.opset_introduced <= OPSET:
            known[_name(entry.fx_target)] = entry.onnx_function
    return known


def _copy(target: ir.Value, source: ir.Value, non_blocking: bool = False) -> Any:
    """The exporter does not broadcast."""
    return op.Expand(op.CastLike(source, target), op.Shape(target))


def _average_pool(target: Any) -> Translation:
    """The exporter ignores the last argument."""

    def translate(*arguments: Any) -> Any:
        if arguments[6:] not in ((), (None,)):
            raise ValueError("it has a divisor_override")
        return _exporters()[_name(target)](*arguments)

    return translate


def _extreme(reduce: Translation) -> Translation:
    """The exporter needs the axes to be given."""
    return lambda x, dim=(), keepdim=False: reduce(x, dim or None, keepdims=keepdim)


_OURS: dict[Any, Translation] = _quantization.TRANSLATIONS | {
    operator.getitem: operator.getitem,
    aten.amax.default: _extreme(op.ReduceMax),
    aten.amin.default: _extreme(op.ReduceMin),
    aten.avg_pool2d.default: _average_pool(aten.avg_pool2d.default),
    aten.avg_pool3d.default: _average_pool(aten.avg_pool3d.default),
    aten.copy.default: _copy,
}
