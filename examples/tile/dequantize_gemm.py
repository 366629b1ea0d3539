"""A matrix product whose weights have 4 bits, and are unpacked by hand into swizzled shared memory.

Each thread stores 8 neighbouring weights at once, but the swizzle keeps only `group` of them together. The
compiler works out the widest stores that the layout allows: with groups of 4, two stores of 4.
"""

import numpy as np

import intarsia
import intarsia.language as T

RUN = 8  # The weights that a thread unpacks at a time.
ZERO_POINT = 8


def swizzle(rows: int, columns: int, group: int, padding: int) -> T.Layout:
    """Xors the number of each group of columns with the row, and leaves `padding` elements after each row."""
    groups = columns // group
    return T.Layout(
        (rows, columns),
        lambda i, j: i * (columns + padding) + ((j // group) ^ (i % groups)) * group + j % group,
    )


@intarsia.jit(out_idx=-1)
def dequantize_gemm(
    M: int,
    N: int,
    K: int,
    block_M: int = 64,
    block_N: int = 64,
    block_K: int = 32,
    group: int = 4,
    padding: int = 0,
    num_stages: int = 2,
    threads: int = 128,
    dtype: str = "float32",
) -> T.PrimFunc:
    runs_per_row = block_K // RUN

    @T.prim_func
    def main(
        A: T.Tensor((M, K), dtype),
        packed: T.Tensor((N, T.ceildiv(K, 2)), "uint8"),
        scales: T.Tensor((N,), dtype),
        C: T.Tensor((M, N), dtype),
    ):
        with T.Kernel(T.ceildiv(N, block_N), T.ceildiv(M, block_M), threads=threads) as (bx, by):
            a = T.alloc_shared((block_M, block_K), dtype)
            pairs = T.alloc_shared((block_N, block_K // 2), "uint8")
            weights = T.alloc_shared((block_N, block_K), dtype)
            own_pairs = T.alloc_local((RUN // 2,), "uint8")
            own_weights = T.alloc_local((RUN,), dtype)
            total = T.alloc_fragment((block_M, block_N), "float32")
            T.annotate_layout({weights: swizzle(block_N, block_K, group, padding)})
            top, left = by * block_M, bx * block_N
            thread = T.get_thread_binding()

            T.clear(total)
            for step in T.Pipelined(T.ceildiv(K, block_K), num_stages=num_stages):
                T.copy(A[top, step * block_K], a)
                T.copy(packed[left, step * block_K // 2], pairs)
                for turn in T.serial(T.ceildiv(block_N * runs_per_row, threads)):
                    row, run = divmod(turn * threads + thread, runs_per_row)
                    for v in T.vectorized(0, RUN // 2):
                        own_pairs[v] = pairs[row, run * (RUN // 2) + v]
                    for v in T.unroll(RUN):
                        own_weights[v] = ((own_pairs[v // 2] >> (v % 2 * 4)) & 15) - ZERO_POINT
                    for v in T.vectorized(0, RUN):
                        weights[row, run * RUN + v] = own_weights[v]
                T.gemm(a, weights, total, transpose_B=True)
            for i, j in T.Parallel(block_M, block_N):
                total[i, j] *= scales[left + j]
            T.copy(total, C[top, left])

    return main


def reference(a: np.ndarray, packed: np.ndarray, scales: np.ndarray) -> np.ndarray:
    """A byte holds two weights of a row, the first in its low bits."""
    nibbles = np.stack([packed & 15, packed >> 4], axis=-1).reshape(len(packed), -1)[:, : a.shape[1]]
    return np.float64(a) @ (np.float64(nibbles) - ZERO_POINT).T * np.float64(scales)


if __name__ == "__main__":
    profiler = dequantize_gemm(512, 512, 512).get_profiler()
    profiler.assert_allclose(reference)
    print(f"{profiler.do_bench():.3f} ms")
