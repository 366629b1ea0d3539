"""The plain matrix product, which the benchmarks time."""

import numpy as np

import intarsia
import intarsia.language as T


@intarsia.jit(out_idx=-1)
def matmul(
    M: int,
    N: int,
    K: int,
    block_M: int = 64,
    block_N: int = 64,
    block_K: int = 32,
    num_stages: int = 2,
    threads: int = 128,
    dtype: str = "float32",
    staged: bool = False,
) -> T.PrimFunc:
    @T.prim_func
    def main(A: T.Tensor((M, K), dtype), B: T.Tensor((K, N), dtype), C: T.Tensor((M, N), dtype)):
        with T.Kernel(T.ceildiv(N, block_N), T.ceildiv(M, block_M), threads=threads) as (bx, by):
            a = T.alloc_shared((block_M, block_K), dtype)
            b = T.alloc_shared((block_K, block_N), dtype)
            total = T.alloc_fragment((block_M, block_N), "float32")
            top, left = by * block_M, bx * block_N
            T.use_swizzle(8)

            T.clear(total)
            for step in T.Pipelined(T.ceildiv(K, block_K), num_stages=num_stages):
                T.copy(A[top, step * block_K], a)
                T.copy(B[step * block_K, left], b)
                T.gemm(a, b, total)
            if staged:
                # On a GPU the stores are then 16 bytes wide. This buffer takes the memory of the other two.
                c = T.alloc_shared((block_M, block_N), dtype)
                T.copy(total, c)
                T.copy(c, C[top, left])
            else:
                T.copy(total, C[top, left])

    return main


def reference(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.float64(a) @ np.float64(b)


if __name__ == "__main__":
    profiler = matmul(512, 512, 512).get_profiler()
    profiler.assert_allclose(reference)
    print(f"{profiler.do_bench():.3f} ms")
