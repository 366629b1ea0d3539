"""The ops that are written in terms of other PyTorch ops before a graph is exported."""

import math
from collections.abc import Callable, Sequence
from functools import cache
from itertools import accumulate
from typing import Any

import torch
from torch import Tensor
from torch.fx.experimental.symbolic_shapes import statically_known_true

from intarsia._errors import Unsupported
from intarsia.torch import _transformer
from intarsia.torch._translations import find_translation

aten = torch.ops.aten

#: The exporter translates these into ONNX ops that we lack, or loses some of their meaning.
_BY_PYTORCH = {
    aten._native_batch_norm_legit,
    aten._native_batch_norm_legit_functional,
    aten._scaled_dot_product_flash_attention_for_cpu,
    aten.pixel_shuffle,
    aten.pixel_unshuffle,
    aten.split,
    aten.unsafe_split,
}


@cache
def decompositions() -> dict[Any, Callable[..., Any]]:
    """PyTorch's own for each op that has no translation, and ours."""
    theirs = {
        op: decomposition
        for op, decomposition in torch._decomp.decomposition_table.items()
        if isinstance(op, torch._ops.OpOverload)
        and (op.overloadpacket in _BY_PYTORCH or not find_translation(op))
    }
    del theirs[aten.lift_fresh.default]  # Tracing needs it, to capture a tensor that the code spells out.
    return theirs | {
        aten._native_multi_head_attention.default: _transformer.multi_head_attention,
        aten._transformer_encoder_layer_fwd.default: _transformer.encoder_layer,
        aten.arange.default: lambda end, **options: _arange(0, end, **options),
        aten.arange.start: _arange,
        aten.arange.start_step: _arange,
        aten.as_strided.default: _as_strided,
        aten.expm1.default: _expm1,
        aten.index_put.default: _index_put,
        aten.log1p.default: _log1p,
        aten.select_scatter.default: _select_scatter,
        aten.slice_scatter.default: _slice_scatter,
        aten.split_with_sizes.default: _split_with_sizes,
        aten.unbind.int: _unbind,
    }


def _split_with_sizes(x: Tensor, sizes: Sequence[int], dim: int = 0) -> list[Tensor]:
    return [aten.slice(x, dim, end - size, end) for size, end in zip(sizes, accumulate(sizes), strict=True)]


def _unbind(x: Tensor, dim: int = 0) -> list[Tensor]:
    return [x.select(dim, index) for index in range(x.shape[dim])]


def _slice_scatter(
    x: Tensor, part: Tensor, dim: int = 0, start: int | None = None, end: int | None = None, step: int = 1
) -> Tensor:
    """An assignment to a slice. As a concatenation, it can be written in place."""
    if step != 1:
        return torch._decomp.decompositions.slice_scatter(x, part, dim, start, end, step)
    before = aten.slice(x, dim, 0, start or 0)
    after = aten.slice(x, dim, before.shape[dim] + part.shape[dim])
    pieces = [piece for piece in (before, part, after) if not statically_known_true(piece.shape[dim] == 0)]
    return aten.copy(x, torch.cat(pieces or [x], dim))


def _select_scatter(x: Tensor, part: Tensor, dim: int, index: int) -> Tensor:
    return _slice_scatter(x, part.unsqueeze(dim), dim, index)


def _index_put(x: Tensor, indices: Sequence[Tensor | None], value: Tensor, accumulate: bool = False) -> Any:
    """`x[mask] = number`, which needs no scatter."""
    *whole_axes, mask = indices
    is_masked = mask is not None and mask.dtype == torch.bool and all(axis is None for axis in whole_axes)
    if not is_masked or accumulate or value.dim() > 0:
        return NotImplemented
    assert mask is not None
    last_axes = [None] * (x.dim() - len(whole_axes) - mask.dim())
    return aten.copy(x, torch.where(mask[(..., *last_axes)], value, x))


def _arange(start: float, end: float, step: float = 1, **options: Any) -> Any:
    """ONNX would count in float32, which may change the length, and cannot count to a free size in floats."""
    dtype = options.pop("dtype", None)
    bounds = (start, end, step)
    has_floats = any(isinstance(bound, float | torch.SymFloat) for bound in bounds)
    if not has_floats and (dtype is None or not dtype.is_floating_point):
        return NotImplemented
    if not has_floats:
        return torch.arange(start, end, step, **options).to(dtype)
    steps = torch.arange(math.ceil((end - start) / step), **options)
    return (steps.double() * step + start).to(dtype or torch.get_default_dtype())


def _as_strided(x: Tensor, shape: Sequence[int], strides: Sequence[int], offset: int | None = None) -> Any:
    """The exporter takes the tensor for the whole of its memory, in row-major order."""
    if tuple(shape) == x.shape and offset in (None, x.storage_offset()):
        steps = zip(shape, strides, x.stride(), strict=True)
        if all(size == 1 or new == old for size, new, old in steps):
            return aten.alias(x)
    if not x.is_contiguous() or x.storage_offset() != 0:
        raise Unsupported("the op aten.as_strided is supported only on a contiguous tensor")
    return NotImplemented


def _expm1(x: Tensor) -> Tensor:
    """The exporter's formulas for this and the next lose all precision near zero."""
    t = torch.tanh(x / 2)
    return torch.where(x < 1, 2 * t / (1 - t), torch.exp(x) - 1)


def _log1p(x: Tensor) -> Tensor:
    rounded = x + 1
    # The quotient undoes the rounding of the sum.
    correction = torch.where(x < 1, x / (rounded - 1), 1)
    return torch.where(rounded == 1, x, torch.log(rounded) * correction)
