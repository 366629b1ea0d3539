"""The plain tile GEMM that the benchmarks time."""

import intarsia
import intarsia.language as T


@intarsia.jit(out_idx=-1)
def matmul(
    M, N, K, block_M, block_N, block_K, num_stages=1, threads=128, dtype="float32", staged=False, band=8
):
    @T.prim_func
    def main(A: T.Tensor((M, K), dtype), B: T.Tensor((K, N), dtype), C: T.Tensor((M, N), dtype)):
        with T.Kernel(T.ceildiv(N, block_N), T.ceildiv(M, block_M), threads=threads) as (bx, by):
            a = T.alloc_shared((block_M, block_K), dtype)
            b = T.alloc_shared((block_K, block_N), dtype)
            c = T.alloc_shared((block_M, block_N), dtype)
            total = T.alloc_fragment((block_M, block_N), "float32")
            T.use_swizzle(band)
            T.clear(total)
            for step in T.Pipelined(T.ceildiv(K, block_K), num_stages=num_stages):
                T.copy(A[by * block_M, step * block_K], a)
                T.copy(B[step * block_K, bx * block_N], b)
                T.gemm(a, b, total)
            if staged:
                T.copy(total, c)
                T.copy(c, C[by * block_M, bx * block_N])
            else:
                T.copy(total, C[by * block_M, bx * block_N])

    return main
