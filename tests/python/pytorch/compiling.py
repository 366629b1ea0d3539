"""Compiles a function, and compares it with eager PyTorch."""

import torch

from bench.accuracy import assert_close
from bench.pytorch.precision import tensors


def compiled(function, **options):
    return torch.compile(function, backend="intarsia", **options)


def assert_same(result, expected):
    assert_close(*([tensor.numpy(force=True) for tensor in tensors(side)] for side in (result, expected)))


def check(function, *calls, **options):
    """Compiles once, and compares the results for each tuple of arguments."""
    fast = compiled(function, **options)
    for arguments in calls:
        assert_same(fast(*arguments), function(*arguments))
    return fast


def small_network():
    layers = [torch.nn.Conv2d(3, 8, 3), torch.nn.BatchNorm2d(8), torch.nn.ReLU(), torch.nn.Conv2d(8, 5, 1)]
    return torch.nn.Sequential(*layers).eval()
