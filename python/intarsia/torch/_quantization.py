"""Translations of the ops that PT2E quantisation leaves in a graph, into QuantizeLinear and DequantizeLinear.

The exporter's own ignore the limits of a quantised tensor, or take no scale that is computed.
"""

import importlib
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
import onnx_ir as ir
import torch

from intarsia.torch._onnx import op

importlib.import_module("torch.ao.quantization.fx._decomposed")  # It defines the ops.
_ops = torch.ops.quantized_decomposed

Parameter: TypeAlias = ir.Value | float | None


def _typed(parameter: Parameter, dtype: ir.DataType) -> Any:
    if isinstance(parameter, ir.Value):
        return op.Cast(parameter, to=dtype)
    return None if parameter is None else op.Constant(value=ir.tensor(parameter, dtype))


def _quantize_per_channel(
    x: ir.Value,
    scale: Parameter,
    zero: Parameter,
    axis: int,
    low: Parameter,
    high: Parameter,
    dtype: ir.DataType,
) -> Any:
    y = op.QuantizeLinear(x, _typed(scale, ir.DataType.FLOAT), _typed(zero, dtype), axis=axis)
    limits = np.iinfo(dtype.numpy())
    return (
        y if (low, high) == (limits.min, limits.max) else op.Clip(y, _typed(low, dtype), _typed(high, dtype))
    )


def _dequantize_per_channel(
    x: ir.Value,
    scale: Parameter,
    zero: Parameter,
    axis: int,
    *_: object,
    out_dtype: ir.DataType | None = None,
) -> Any:
    assert x.dtype is not None
    y = op.DequantizeLinear(x, _typed(scale, ir.DataType.FLOAT), _typed(zero, x.dtype), axis=axis)
    return y if out_dtype in (None, ir.DataType.FLOAT) else op.Cast(y, to=out_dtype)


def _per_tensor(per_channel: Callable[..., Any]) -> Callable[..., Any]:
    """One scale for the tensor applies along any axis."""
    return lambda x, scale, zero, *rest, **keywords: per_channel(x, scale, zero, 0, *rest, **keywords)


def _choose_parameters(x: ir.Value, low: int, high: int, least_scale: float, dtype: ir.DataType) -> Any:
    """Those of dynamic quantisation, which span the tensor and zero."""
    least = op.Min(op.Reshape(op.ReduceMin(x), [1]), 0.0)
    greatest = op.Max(op.ReduceMax(x, keepdims=0), 0.0)
    scale = op.Max(op.Div(op.Sub(greatest, least), float(high - low)), least_scale)
    zero = op.Clip(op.Sub(float(low), op.Round(op.Div(least, scale))), float(low), float(high))
    return op.Cast(scale, to=ir.DataType.DOUBLE), op.Cast(zero, to=ir.DataType.INT64)


def _overloads(packet: Any) -> list[Any]:
    return [getattr(packet, name) for name in packet.overloads()]


TRANSLATIONS: dict[Any, Callable[..., Any]] = {
    _ops.choose_qparams.tensor: _choose_parameters,
    _ops.dequantize_per_channel.default: _dequantize_per_channel,
    _ops.quantize_per_channel.default: _quantize_per_channel,
    **dict.fromkeys(_overloads(_ops.dequantize_per_tensor), _per_tensor(_dequantize_per_channel)),
    **dict.fromkeys(_overloads(_ops.quantize_per_tensor), _per_tensor(_quantize_per_channel)),
}
