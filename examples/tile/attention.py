"""Causal flash attention: the softmax is corrected as the keys go by, so no row of scores is ever whole."""

import math

import numpy as np

import intarsia
import intarsia.language as T


@intarsia.jit(out_idx=-1)
def attention(
    batch: int,
    heads: int,
    tokens: int,
    dim: int,
    block_M: int = 32,
    block_N: int = 32,
    num_stages: int = 1,
    threads: int = 64,
    dtype: str = "float32",
) -> T.PrimFunc:
    shape = (batch, heads, tokens, dim)
    scale = math.log2(math.e) / math.sqrt(dim)  # Powers of 2 are cheaper than those of e.

    @T.prim_func
    def main(
        Q: T.Tensor(shape, dtype),
        K: T.Tensor(shape, dtype),
        V: T.Tensor(shape, dtype),
        out: T.Tensor(shape, dtype),
    ):
        with T.Kernel(T.ceildiv(tokens, block_M), heads, batch, threads=threads) as (block, head, item):
            queries = T.alloc_shared((block_M, dim), dtype)
            keys = T.alloc_shared((block_N, dim), dtype)
            values = T.alloc_shared((block_N, dim), dtype)
            scores = T.alloc_fragment((block_M, block_N), "float32")
            weights = T.alloc_fragment((block_M, block_N), dtype)
            mixed = T.alloc_fragment((block_M, dim), "float32")
            peak, old_peak, decay, mass, new_mass = (
                T.alloc_fragment((block_M,), "float32") for _ in range(5)
            )
            top = block * block_M

            T.copy(Q[item, head, top, 0], queries)
            T.clear(mixed)
            T.clear(mass)
            T.fill(peak, -T.infinity("float32"))
            # Keys after the block's last query are never visited.
            for step in T.Pipelined(T.ceildiv(T.min(top + block_M, tokens), block_N), num_stages=num_stages):
                left = step * block_N
                T.copy(K[item, head, left, 0], keys)
                T.copy(V[item, head, left, 0], values)
                for i, j in T.Parallel(block_M, block_N):
                    scores[i, j] = T.if_then_else(left + j <= top + i, 0, -T.infinity("float32"))
                T.gemm(queries, keys, scores, transpose_B=True, policy=T.GemmWarpPolicy.FullRow)

                T.copy(peak, old_peak)
                T.reduce_max(scores, peak, dim=1, clear=False)
                for i, j in T.Parallel(block_M, block_N):
                    scores[i, j] = T.exp2((scores[i, j] - peak[i]) * scale)
                T.reduce_sum(scores, new_mass, dim=1)
                # What has been summed so far was measured against the old peak.
                for i in T.Parallel(block_M):
                    decay[i] = T.exp2((old_peak[i] - peak[i]) * scale)
                    mass[i] = mass[i] * decay[i] + new_mass[i]
                for i, d in T.Parallel(block_M, dim):
                    mixed[i, d] *= decay[i]

                T.copy(scores, weights)
                T.gemm(weights, values, mixed, policy=T.GemmWarpPolicy.FullRow)
            for i, d in T.Parallel(block_M, dim):
                mixed[i, d] /= mass[i]
            T.copy(mixed, out[item, head, top, 0])

    return main


def reference(q: np.ndarray, k: np.ndarray, v: np.ndarray) -> np.ndarray:
    tokens, dim = q.shape[-2:]
    scores = np.float64(q) @ np.float64(k).swapaxes(-1, -2) / math.sqrt(dim)
    scores = np.where(np.tri(tokens, dtype=bool), scores, -np.inf)
    weights = np.exp(scores - scores.max(axis=-1, keepdims=True))
    return weights / weights.sum(axis=-1, keepdims=True) @ np.float64(v)


if __name__ == "__main__":
    profiler = attention(1, 8, 1024, 64).get_profiler()
    profiler.assert_allclose(reference)
    print(f"{profiler.do_bench():.3f} ms")
