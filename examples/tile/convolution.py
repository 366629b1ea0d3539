"""A convolution of NHWC images, as a matrix product whose left operand is gathered a tile at a time."""

import numpy as np

import intarsia
import intarsia.language as T


def output_size(size: int, window: int, stride: int, dilation: int, padding: int) -> int:
    return (size + 2 * padding - dilation * (window - 1) - 1) // stride + 1


@intarsia.jit(out_idx=-1)
def convolution(
    batch: int,
    height: int,
    width: int,
    channels: int,
    filters: int,
    window: int = 3,
    stride: int = 1,
    dilation: int = 1,
    padding: int = 1,
    block_M: int = 64,
    block_N: int = 64,
    block_K: int = 32,
    num_stages: int = 2,
    threads: int = 128,
    dtype: str = "float32",
) -> T.PrimFunc:
    rows, columns = (output_size(size, window, stride, dilation, padding) for size in (height, width))
    pixels, taps = batch * rows * columns, window * window * channels

    @T.prim_func
    def main(
        images: T.Tensor((batch, height, width, channels), dtype),
        weights: T.Tensor((window, window, channels, filters), dtype),
        out: T.Tensor((batch, rows, columns, filters), dtype),
    ):
        weight_matrix = T.reshape(weights, (taps, filters))
        out_matrix = T.reshape(out, (pixels, filters))
        with T.Kernel(T.ceildiv(filters, block_N), T.ceildiv(pixels, block_M), threads=threads) as (bx, by):
            patches = T.alloc_shared((block_M, block_K), dtype)
            b = T.alloc_shared((block_K, block_N), dtype)
            total = T.alloc_fragment((block_M, block_N), "float32")

            T.clear(total)
            for step in T.Pipelined(T.ceildiv(taps, block_K), num_stages=num_stages):
                T.im2col(images, patches, by, step, window, stride, dilation, padding)
                T.copy(weight_matrix[step * block_K, bx * block_N], b)
                T.gemm(patches, b, total)
            T.copy(total, out_matrix[by * block_M, bx * block_N])

    return main


def reference(
    images: np.ndarray, weights: np.ndarray, stride: int = 1, dilation: int = 1, padding: int = 1
) -> np.ndarray:
    padded = np.pad(np.float64(images), [(0, 0), (padding, padding), (padding, padding), (0, 0)])
    reach = dilation * (len(weights) - 1) + 1
    windows = np.lib.stride_tricks.sliding_window_view(padded, (reach, reach), axis=(1, 2))
    patches = windows[:, ::stride, ::stride, :, ::dilation, ::dilation]
    return np.einsum("nhwcij,ijcf->nhwf", patches, np.float64(weights), optimize=True)


if __name__ == "__main__":
    profiler = convolution(1, 56, 56, 64, 64).get_profiler()
    profiler.assert_allclose(reference)
    print(f"{profiler.do_bench():.3f} ms")
