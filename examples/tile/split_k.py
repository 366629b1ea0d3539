"""A product with few tiles and a long sum, which several blocks share so that the device has enough to do."""

import numpy as np

import intarsia
import intarsia.language as T


@T.macro
def partial_product(A, B, top, left, part, parts, tile, num_stages):
    """One of `parts` shares of the sum for the tile at (`top`, `left`)."""
    block_M, block_N, block_K = tile
    a = T.alloc_shared((block_M, block_K), A.dtype)
    b = T.alloc_shared((block_K, block_N), B.dtype)
    total = T.alloc_fragment((block_M, block_N), "float32")
    steps = T.ceildiv(A.shape[1], block_K * parts)

    T.clear(total)
    for step in T.Pipelined(part * steps, (part + 1) * steps, num_stages=num_stages):
        T.copy(A[top, step * block_K], a)
        T.copy(B[step * block_K, left], b)
        T.gemm(a, b, total)
    return total


@intarsia.jit(out_idx=-1)
def split_k(
    M: int,
    N: int,
    K: int,
    parts: int = 4,
    block_M: int = 64,
    block_N: int = 64,
    block_K: int = 32,
    num_stages: int = 2,
    threads: int = 128,
    dtype: str = "float32",
) -> T.PrimFunc:
    """Adds the shares atomically to a result that starts as zeros. The last bits may differ between runs."""

    @T.prim_func
    def main(A: T.Tensor((M, K), dtype), B: T.Tensor((K, N), dtype), C: T.Tensor((M, N), "float32")):
        with T.Kernel(T.ceildiv(N, block_N), T.ceildiv(M, block_M), parts, threads=threads) as (bx, by, part):
            top, left = by * block_M, bx * block_N
            share = partial_product(A, B, top, left, part, parts, (block_M, block_N, block_K), num_stages)
            T.atomic_add(C[top, left], share)

    return main


@intarsia.jit(out_idx=[-2, -1])
def ordered_split_k(
    M: int,
    N: int,
    K: int,
    parts: int = 4,
    block_M: int = 64,
    block_N: int = 64,
    block_K: int = 32,
    num_stages: int = 2,
    threads: int = 128,
    dtype: str = "float32",
) -> T.PrimFunc:
    """Returns the shares, and their sum in order by a second kernel. All runs give the same bits."""

    @T.prim_func
    def main(
        A: T.Tensor((M, K), dtype),
        B: T.Tensor((K, N), dtype),
        shares: T.Tensor((parts, M, N), "float32"),
        C: T.Tensor((M, N), dtype),
    ):
        with T.Kernel(T.ceildiv(N, block_N), T.ceildiv(M, block_M), parts, threads=threads) as (bx, by, part):
            top, left = by * block_M, bx * block_N
            share = partial_product(A, B, top, left, part, parts, (block_M, block_N, block_K), num_stages)
            T.copy(share, shares[part, top, left])

        with T.Kernel(T.ceildiv(N, threads), M, threads=threads) as (bx, row):
            total = T.alloc_fragment((threads,), "float32")
            T.clear(total)
            for part in range(parts):
                for j in T.Parallel(threads):
                    total[j] += shares[part, row, bx * threads + j]
            T.copy(total, C[row, bx * threads])

    return main


def reference(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.float64(a) @ np.float64(b)


if __name__ == "__main__":
    profiler = split_k(64, 64, 16384).get_profiler()
    profiler.assert_allclose(reference)
    print(f"{profiler.do_bench():.3f} ms")
