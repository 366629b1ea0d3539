"""Quantised tensors, and the specification of their arithmetic in int64 and float64."""

from dataclasses import dataclass

import numpy as np
from onnx import helper
from op_models import constant, node_model

import intarsia


@dataclass
class Quantized:
    values: np.ndarray
    scale: np.ndarray
    zero: np.ndarray
    #: The axis along which the scale and the zero point run, if they are vectors.
    axis: int = 0

    def spread(self, parameter):
        return (
            parameter.reshape(-1, *[1] * (self.values.ndim - 1 - self.axis)) if parameter.ndim else parameter
        )

    @property
    def centred(self):
        return self.values.astype(np.int64) - self.spread(self.zero)

    @property
    def real(self):
        return self.centred * self.spread(self.scale).astype(np.float64)

    def fed(self):
        """The arguments of a node, of which the first is an input."""
        return self.values, constant(self.scale), constant(self.zero)

    def constants(self):
        return constant(self.values), constant(self.scale), constant(self.zero)


def integers(rng, shape, dtype):
    """A quarter of them lie at each end of the type's range, so that sums of a few products pass 16 bits."""
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    return np.asarray(
        np.clip(rng.integers((3 * low - high) // 2, (3 * high - low) // 2, shape), low, high), dtype
    )


def scales(rng, shape=()):
    return np.asarray(rng.uniform(0.01, 0.05, shape), np.float32)


def random_quantized(rng, shape, dtype, axis=None, symmetric=False):
    """With a scale and a zero point for the tensor, or for each slice along `axis`."""
    each = () if axis is None else (shape[axis],)
    zero = np.zeros(each, dtype) if symmetric else integers(rng, each, dtype)
    return Quantized(integers(rng, shape, dtype), scales(rng, each), zero, (axis or 0) % max(len(shape), 1))


def quantize(real, scale, zero):
    limits = np.iinfo(zero.dtype)
    return np.asarray(np.clip(np.rint(real / scale) + zero, limits.min, limits.max), zero.dtype)


def fitted(real, dtype):
    """`real` in steps that leave a few values to saturate at each end."""
    limits = np.iinfo(dtype)
    low, high = np.quantile(np.append(real, 0), [0.02, 0.98])
    low, high = min(low, 0), max(high, 1e-3)
    scale = np.asarray((high - low) / (limits.max - limits.min), np.float32)
    zero = np.asarray(limits.min - round(low / scale), dtype)
    return Quantized(quantize(real, scale, zero), scale, zero)


def dynamically_quantized(x):
    low, high = x.min(initial=0), x.max(initial=0)
    scale = np.asarray((high - low) / np.float32(255) or 1, np.float32)
    zero = quantize(-low, scale, np.zeros((), np.uint8))
    return Quantized(quantize(x, scale, zero), scale, zero)


def convolve(x, w, group=1, strides=None, dilations=None, pads=None):
    rank = x.ndim - 2
    strides, dilations, pads = strides or [1] * rank, dilations or [1] * rank, pads or [0] * 2 * rank
    padded = np.pad(x, [(0, 0), (0, 0), *zip(pads[:rank], pads[rank:], strict=True)])
    spans = [(taps - 1) * step + 1 for taps, step in zip(w.shape[2:], dilations, strict=True)]
    windows = np.lib.stride_tricks.sliding_window_view(padded, spans, tuple(range(2, x.ndim)))
    windows = windows[(..., *(slice(None, None, step) for step in [*strides, *dilations]))]
    sizes = windows.shape[2 : 2 + rank]
    windows = windows.reshape(len(x), group, w.shape[1], np.prod(sizes), -1)
    filters = w.reshape(group, len(w) // group, w.shape[1], -1)
    return np.einsum("ngcpt,goct->ngop", windows, filters).reshape(len(x), len(w), *sizes)


def microsoft_model(op, *arguments, **options):
    """As `node_model`, for one of ONNX Runtime's own ops."""
    model, feeds = node_model(op, *arguments, domain="com.microsoft", **options)
    model.opset_import.append(helper.make_opsetid("com.microsoft", 1))
    return model, feeds


def run_on(target, model, feeds):
    """The only output."""
    (output,) = intarsia.compile(model, target=target, cache=False).run(feeds)
    return output


def assert_exact(got, want):
    np.testing.assert_array_equal(got, want.astype(np.int32), strict=True)
