"""The layers that tracing must not take apart, since ONNX has an op for each that compiles to better code.

PyTorch would flatten the batch of a product into its rows, pick one of its own attention kernels, and resize
by gathering with computed indices.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch._export.utils import _get_decomp_for_cia
from torch.export.exported_program import _override_composite_implicit_decomp
from torch.fx.experimental.symbolic_shapes import statically_known_true

aten = torch.ops.aten


def _always(*_: object, **__: object) -> bool:
    return True


def _is_onnx_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attn_mask: Tensor | None = None,
    dropout_p: float = 0,
    *_: object,
    enable_gqa: bool = False,
    **__: object,
) -> bool:
    """ONNX's op has four axes, and broadcasts neither the heads nor a mask along the keys."""
    if not query.dim() == key.dim() == value.dim() == 4 or dropout_p != 0:
        return False
    heads_fit = query.shape[1] > key.shape[1] if enable_gqa else query.shape[1] == key.shape[1]
    mask_fits = attn_mask is None or attn_mask.shape[-1:] == key.shape[2:3]
    return bool(heads_fit and mask_fits and key.shape[1] == value.shape[1])


def _has_exact_factors(
    x: Tensor, sizes: object, align_corners: bool, factors: Sequence[float] | None
) -> bool:
    """ONNX holds them as float32, and rounding one may change the size of the result."""
    return not factors or (not align_corners and all(float(np.float32(f)) == f for f in factors))


def _only_repeats(x: Tensor, sizes: Sequence[int] | None, factors: Sequence[float] | None) -> bool:
    """Otherwise the rounding of PyTorch's own arithmetic decides which element is nearest."""
    if factors:
        return all(factor == int(factor) for factor in factors)
    return all(
        statically_known_true(new % old == 0) for new, old in zip(sizes or (), x.shape[2:], strict=True)
    )


#: For each op, the test of its arguments that says whether it stays whole.
_LAYERS: dict[Any, Callable[..., bool]] = {
    aten.linear.default: _always,
    aten.matmul.default: _always,
    aten.scaled_dot_product_attention.default: _is_onnx_attention,
    aten.upsample_bicubic2d.vec: _has_exact_factors,
    aten.upsample_bilinear2d.vec: _has_exact_factors,
    aten.upsample_nearest2d.vec: _only_repeats,
}


def _decompose_unless(
    stays: Callable[..., bool], decompose: Callable[..., Any], *args: Any, **kwargs: Any
) -> Any:
    return NotImplemented if stays(*args, **kwargs) else decompose(*args, **kwargs)


@contextmanager
def keeping_layers_whole() -> Iterator[None]:
    rules = {op: partial(_decompose_unless, stays, _get_decomp_for_cia(op)) for op, stays in _LAYERS.items()}
    with _override_composite_implicit_decomp(rules):
        yield
