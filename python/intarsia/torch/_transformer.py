"""Spells out the fused kernels that `torch.nn`'s transformer layers call in inference."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

#: The `mask_type` of a mask with the axes (batch, key). The others broadcast to the scores as they are.
_PADDING_MASK = 1


def multi_head_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    width: int,
    heads: int,
    in_weight: Tensor,
    in_bias: Tensor,
    out_weight: Tensor,
    out_bias: Tensor,
    mask: Tensor | None = None,
    need_weights: bool = True,
    average_weights: bool = True,
    mask_type: int | None = None,
) -> tuple[Tensor, Tensor | None]:
    """`aten._native_multi_head_attention`, in which any element of a mask but zero hides a key."""
    query, key, value = (
        functional.linear(x, weight, bias).unflatten(-1, (heads, width // heads)).transpose(1, 2)
        for x, weight, bias in zip((query, key, value), in_weight.chunk(3), in_bias.chunk(3), strict=True)
    )
    scores = query @ key.mT * (width // heads) ** -0.5
    if mask is not None:
        hidden = mask[:, None, None] if mask_type == _PADDING_MASK else mask
        scores = scores.masked_fill(hidden.bool(), -torch.inf)
    weights = scores.softmax(-1)
    y = functional.linear((weights @ value).transpose(1, 2).flatten(2), out_weight, out_bias)
    return y, (weights.mean(1) if average_weights else weights) if need_weights else None


def encoder_layer(
    x: Tensor,
    width: int,
    heads: int,
    in_weight: Tensor,
    in_bias: Tensor,
    out_weight: Tensor,
    out_bias: Tensor,
    use_gelu: bool,
    norm_first: bool,
    epsilon: float,
    *rest: Any,
) -> Tensor:
    """`aten._transformer_encoder_layer_fwd`."""
    first_norm, second_norm, widening, narrowing = (rest[start : start + 2] for start in range(0, 8, 2))
    masking = dict(zip(("mask", "mask_type"), rest[8:], strict=False))

    def attend(y: Tensor) -> Tensor:
        projections = (in_weight, in_bias, out_weight, out_bias)
        return multi_head_attention(y, y, y, width, heads, *projections, need_weights=False, **masking)[0]

    def feed_forward(y: Tensor) -> Tensor:
        activation = functional.gelu if use_gelu else functional.relu
        return functional.linear(activation(functional.linear(y, *widening)), *narrowing)

    for block, norm in ((attend, first_norm), (feed_forward, second_norm)):
        if norm_first:
            x = x + block(functional.layer_norm(x, [width], *norm, epsilon))
        else:
            x = functional.layer_norm(x + block(x), [width], *norm, epsilon)
    return x
