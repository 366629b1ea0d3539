"""A matrix product with a bias and a ReLU, which are applied while the tile is still in registers."""

import numpy as np

import intarsia
import intarsia.language as T


@intarsia.jit(out_idx=-1)
def gemm(
    M: int,
    N: int,
    K: int,
    block_M: int = 64,
    block_N: int = 64,
    block_K: int = 32,
    num_stages: int = 2,
    threads: int = 128,
    dtype: str = "float32",
) -> T.PrimFunc:
    @T.prim_func
    def main(
        A: T.Tensor((M, K), dtype),
        B: T.Tensor((K, N), dtype),
        bias: T.Tensor((N,), dtype),
        C: T.Tensor((M, N), dtype),
    ):
        with T.Kernel(T.ceildiv(N, block_N), T.ceildiv(M, block_M), threads=threads) as (bx, by):
            a = T.alloc_shared((block_M, block_K), dtype)
            b = T.alloc_shared((block_K, block_N), dtype)
            total = T.alloc_fragment((block_M, block_N), "float32")
            top, left = by * block_M, bx * block_N

            T.clear(total)
            # No size need divide: what lies past the edge of a matrix reads as zero, and is not written.
            for step in T.Pipelined(T.ceildiv(K, block_K), num_stages=num_stages):
                T.copy(A[top, step * block_K], a)
                T.copy(B[step * block_K, left], b)
                T.gemm(a, b, total)
            for i, j in T.Parallel(block_M, block_N):
                total[i, j] = T.max(total[i, j] + bias[left + j], 0)
            T.copy(total, C[top, left])

    return main


def reference(a: np.ndarray, b: np.ndarray, bias: np.ndarray) -> np.ndarray:
    return np.maximum(np.float64(a) @ np.float64(b) + np.float64(bias), 0)


if __name__ == "__main__":
    profiler = gemm(512, 512, 512).get_profiler()
    profiler.assert_allclose(reference)
    print(f"{profiler.do_bench():.3f} ms")
