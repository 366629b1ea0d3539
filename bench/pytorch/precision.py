"""The precision promise, with eager PyTorch as the reference."""

import copy
from typing import Any

import torch
from torch.utils import _pytree

from bench.accuracy import TOLERANCE
from bench.pytorch.networks import Example

#: Where eager's own float32 misses the tolerance, ours may be this many times as far off.
TIMES_EAGER = 4


def tensors(result: Any) -> list[torch.Tensor]:
    return [leaf for leaf in _pytree.tree_leaves(result) if isinstance(leaf, torch.Tensor)]


def in_float64(example: Example) -> Example:
    def widen(tensor: torch.Tensor) -> torch.Tensor:
        return tensor.double() if tensor.is_floating_point() else tensor

    inputs = _pytree.tree_map_only(torch.Tensor, widen, (example.arguments, example.keywords))
    return Example(copy.deepcopy(example.network).double(), *inputs)


def share_of_tolerance(result: Any, example: Example) -> float:
    """The largest error in what a compiled network returned, over what is allowed. NaN counts as infinite."""
    wide = in_float64(example)
    references = zip(tensors(example.call(example.network)), tensors(wide.call(wide.network)), strict=True)
    shares = []
    for got, (eager, exact) in zip(tensors(result), references, strict=True):
        if (got.shape, got.dtype) != (eager.shape, eager.dtype):
            return float("inf")
        allowed = TOLERANCE * (exact.abs().max() + exact.abs())
        allowed = allowed.clamp(min=TIMES_EAGER * (eager - exact).abs().max())
        share = torch.where(got == exact, 0, (got - exact).abs() / allowed)
        shares.append(float(share.nan_to_num(float("inf")).max()))
    return max(shares)
