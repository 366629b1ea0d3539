"""The examples of the tile language, on every device, at sizes that divide by nothing."""

import numpy as np
import pytest
from tile_devices import CUDA, on_each_kind_of_device, on_every_device, simulated

import intarsia
from examples.tile import (
    attention,
    convolution,
    dequantize_gemm,
    dequantize_gemv,
    gemm,
    matmul,
    rms_norm,
    split_k,
)

M, N, K = 33, 47, 961

in_both_precisions = pytest.mark.parametrize("dtype", ["float32", "float16"])


@pytest.fixture
def check(rng):
    """Runs an example on random arguments, and compares its last result with the reference's."""

    def run(example, reference, device, *sizes, free_size=None, **options):
        kernel = intarsia.compile(example.get_tir(*sizes, **options), example.options.out_idx, **device)
        inputs = []
        for _, dtype, declared in kernel.inputs:
            shape = [extent if isinstance(extent, int) else free_size for extent in declared]
            values = rng.standard_normal(shape) if dtype.is_float else rng.integers(0, 2**32, shape)
            inputs.append(values.astype(dtype))
        results = kernel(*inputs)
        expected = reference(*inputs)
        tolerance = 2e-3 if options.get("dtype") == "float16" else 1e-5
        actual = results[-1] if isinstance(results, list) else results
        np.testing.assert_allclose(actual, expected, tolerance, tolerance * np.abs(expected).max())

    return run


@on_every_device
@in_both_precisions
def test_gemm(check, device, dtype):
    check(gemm.gemm, gemm.reference, device, M, N, K, dtype=dtype)


@on_each_kind_of_device
def test_gemm_of_several_blocks_with_odd_tiles_and_threads(check, device):
    check(gemm.gemm, gemm.reference, device, M, N, 45, block_M=12, block_N=20, block_K=7, threads=48)


@on_every_device
@in_both_precisions
def test_dequantize_gemm(check, device, dtype):
    check(dequantize_gemm.dequantize_gemm, dequantize_gemm.reference, device, M, N, K, dtype=dtype)


@on_each_kind_of_device
@pytest.mark.parametrize(("group", "padding"), [(1, 0), (2, 0), (8, 0), (8, 2), (4, 1)])
def test_dequantize_gemm_through_any_swizzle(check, device, group, padding):
    options = {"group": group, "padding": padding, "dtype": "float16"}
    check(dequantize_gemm.dequantize_gemm, dequantize_gemm.reference, device, M, N, 45, **options)


@on_every_device
@pytest.mark.parametrize(("dtype", "dim"), [("float32", 45), ("float16", 64)])
def test_attention(check, device, dtype, dim):
    check(attention.attention, attention.reference, device, 1, 2, N, dim, dtype=dtype)


@on_every_device
@in_both_precisions
def test_convolution(check, device, dtype):
    # One channel under a window of 31 gives 961 terms, for each of 3 x 11 pixels.
    options = {"window": 31, "padding": 1, "dtype": dtype}
    check(convolution.convolution, convolution.reference, device, 1, 31, 39, 1, N, **options)


@on_each_kind_of_device
def test_convolution_with_stride_and_dilation(check, device):
    window = {"stride": 2, "dilation": 2, "padding": 3}
    check(
        convolution.convolution,
        lambda *x: convolution.reference(*x, **window),
        device,
        2,
        9,
        11,
        5,
        7,
        **window,
    )


@on_every_device
@pytest.mark.parametrize(("dtype", "width"), [("float32", 45), ("float32", 383), ("float16", 383)])
def test_rms_norm(check, device, dtype, width):
    check(rms_norm.rms_norm, rms_norm.reference, device, width, free_size=M, dtype=dtype)


@on_every_device
@pytest.mark.parametrize(("name", "dtype"), [("split_k", "float32"), ("ordered_split_k", "float16")])
def test_split_k(check, device, name, dtype):
    check(getattr(split_k, name), split_k.reference, device, M, N, K, dtype=dtype)


@on_every_device
@in_both_precisions
def test_dequantize_gemv(check, device, dtype):
    check(dequantize_gemv.dequantize_gemv, dequantize_gemv.reference, device, N, K, 4, 16, dtype=dtype)


@pytest.mark.parametrize("device", [CUDA, simulated("cuda:sm_90")])
@pytest.mark.parametrize("blocks", [(128, 128, 64, 4, 256), (64, 32, 32, 3, 128), (128, 16, 16, 1, 128)])
@pytest.mark.parametrize("depth", [161, 320])
def test_products_of_warp_groups(check, device, blocks, depth):
    """Each number of stages waits in its own way, and each width has its own swizzle."""
    check(matmul.matmul, matmul.reference, device, 130, 48, depth, *blocks, dtype="float16", staged=True)


@pytest.mark.parametrize("device", [CUDA, simulated("cuda:sm_90")])
def test_attention_by_warp_groups(check, device):
    check(attention.attention, attention.reference, device, 1, 1, 200, 64, 128, 64, 2, 256, dtype="float16")
