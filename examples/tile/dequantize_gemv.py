"""A vector times a matrix of 4-bit weights, as a language model decodes. Its speed is that of memory."""

import numpy as np

import intarsia
import intarsia.language as T

PER_WORD = 8
WORDS = 4  # Of a row, that a thread loads at a time.
RUN = WORDS * PER_WORD
GROUP = 128  # The weights that share a scale.
ZERO_POINT = 8


@intarsia.jit(out_idx=-1)
def dequantize_gemv(
    N: int, K: int, block_N: int = 8, threads: int = 256, dtype: str = "float32"
) -> T.PrimFunc:
    @T.prim_func
    def main(
        x: T.Tensor((K,), dtype),
        packed: T.Tensor((N, T.ceildiv(K, PER_WORD)), "int32"),
        scales: T.Tensor((N, T.ceildiv(K, GROUP)), dtype),
        y: T.Tensor((N,), dtype),
    ):
        with T.Kernel(T.ceildiv(N, block_N), threads=threads) as block:
            inputs = T.alloc_local((RUN,), "float32")
            words = T.alloc_local((block_N, WORDS), "int32")
            own_sums = T.alloc_local((block_N,), "float32")
            partial_sums = T.alloc_shared((block_N, threads), "float32")
            sums = T.alloc_fragment((block_N,), "float32")
            top, thread = block * block_N, T.get_thread_binding()

            T.clear(own_sums)
            for step in T.serial(T.ceildiv(K, threads * RUN)):
                first = (step * threads + thread) * RUN
                T.copy(packed[top, first // PER_WORD], words)
                T.copy(x[first], inputs)
                for row in T.unroll(block_N):
                    dot = T.alloc_var("float32", init=0)
                    for k in T.unroll(RUN):
                        weight = ((words[row, k // PER_WORD] >> (k % PER_WORD * 4)) & 15) - ZERO_POINT
                        dot = T.fma(weight, inputs[k], dot)
                    own_sums[row] += dot * scales[top + row, first // GROUP]
            for row in T.unroll(block_N):
                partial_sums[row, thread] = own_sums[row]
            T.reduce_sum(partial_sums, sums, dim=1)
            T.copy(sums, y[top])

    return main


def reference(x: np.ndarray, packed: np.ndarray, scales: np.ndarray) -> np.ndarray:
    """A word holds eight weights of a row, the first in its low bits."""
    nibbles = (packed[..., None] >> 4 * np.arange(PER_WORD) & 15).reshape(len(packed), -1)
    weights = (nibbles - ZERO_POINT)[:, : len(x)] * np.float64(scales).repeat(GROUP, axis=1)[:, : len(x)]
    return weights @ np.float64(x)


if __name__ == "__main__":
    profiler = dequantize_gemv(4096, 4096).get_profiler()
    profiler.assert_allclose(reference)
    print(f"{profiler.do_bench():.3f} ms")
