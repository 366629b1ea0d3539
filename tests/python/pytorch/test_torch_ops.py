"""The ops whose way to ONNX is ours, and not the exporter's."""

import pytest
import torch
from compiling import check
from torch.nn import functional

from bench.export import perturb_vectors

attend = functional.scaled_dot_product_attention


def assign(x, place, value):
    y = x + 1
    y[place] = value
    return y


#: Each takes a tensor of [2, 4, 6, 6].
CASES = {
    "splits": lambda x: [p * 2 for p in (*x.split([1, 3], 1), *x.chunk(2, -1), *x.unbind(-4))],
    "assignments": lambda x: [
        assign(x, (..., slice(-4, -1)), x[..., :1]),
        assign(x, (..., slice(1, None, 2)), 3),
        assign(x, -1, 5),
        assign(x, (slice(None), x[0, :, :, 0] > 0), 7),
    ],
    "ranges": lambda x: [torch.arange(0.1, -7.9, -4), torch.arange(x.shape[0], dtype=x.dtype) + x.amax()],
    "near zero": lambda x: [(x * 1e-9).expm1(), (x * 1e-9).log1p(), (20 * x).expm1(), (20 * x).abs().log1p()],
    "pooled channels-last": lambda x: (
        functional.adaptive_avg_pool2d(x.contiguous(memory_format=torch.channels_last), 1) * 2
    ),
    "attention": lambda x: [
        attend(x, x[:, :2], x[:, 2:], is_causal=True, enable_gqa=True),
        attend(x, x[:, :1], x[:, :1], scale=0.3),
        attend(x[0], x[1], x[1]),
    ],
    "attention to no key": lambda x: [attend(x, x, x, x > 1), attend(x, x, x, x[..., :1] > 0)],
    "resizing": lambda x: [
        functional.interpolate(x, scale_factor=2),
        functional.interpolate(x, size=(7, 17)),
        functional.interpolate(x, scale_factor=1.7, mode="bilinear"),
        functional.interpolate(x, size=(7, 3), mode="bilinear", align_corners=True),
        functional.interpolate(x, scale_factor=1.25, mode="bicubic"),
    ],
}


@pytest.mark.parametrize("function", CASES.values(), ids=list(CASES))
def test_an_op_matches_eager(function):
    check(function, [torch.randn(2, 4, 6, 6)], [torch.randn(3, 4, 6, 6)], fullgraph=True)


PADDING = torch.arange(9) >= torch.tensor([[9], [5]])
CAUSAL = torch.ones(9, 9, dtype=torch.bool).triu(1)


@pytest.mark.parametrize(
    ("options", "masks"),
    [
        ({}, []),
        ({"norm_first": True, "activation": "gelu"}, [None, PADDING]),
        ({}, [CAUSAL, PADDING]),
    ],
)
def test_the_fused_encoder_layer(options, masks):
    layer = torch.nn.TransformerEncoderLayer(16, 2, 24, batch_first=True, **options).eval()
    perturb_vectors(layer)
    check(layer, [torch.randn(2, 9, 16), *masks], fullgraph=True)


@pytest.mark.parametrize("need_weights", [False, True])
def test_fused_attention(need_weights):
    layer, x = torch.nn.MultiheadAttention(16, 2, batch_first=True).eval(), torch.randn(2, 9, 16)
    perturb_vectors(layer)
    check(lambda: layer(x, x, x, PADDING, need_weights), [], fullgraph=True)
