"""RMS normalisation of the rows of a matrix. The number of rows is free, so one kernel serves them all."""

import numpy as np

import intarsia
import intarsia.language as T

EPSILON = 1e-6


@intarsia.jit(out_idx=-1)
def rms_norm(width: int, block_rows: int = 4, threads: int = 128, dtype: str = "float32") -> T.PrimFunc:
    rows = T.dynamic("rows")

    @T.prim_func
    def main(
        X: T.Tensor((rows, width), dtype), gain: T.Tensor((width,), dtype), Y: T.Tensor((rows, width), dtype)
    ):
        with T.Kernel(T.ceildiv(rows, block_rows), threads=threads) as block:
            x = T.alloc_fragment((block_rows, width), "float32")
            squares = T.alloc_fragment((block_rows, width), "float32")
            factor = T.alloc_fragment((block_rows,), "float32")
            top = block * block_rows

            T.copy(X[top : top + block_rows, :], x)
            for i, j in T.Parallel(block_rows, width):
                squares[i, j] = x[i, j] * x[i, j]
            T.reduce_sum(squares, factor, dim=1)
            for i in T.Parallel(block_rows):
                factor[i] = T.rsqrt(factor[i] / width + EPSILON)
            for i, j in T.Parallel(block_rows, width):
                Y[top + i, j] = x[i, j] * factor[i] * gain[j]

    return main


def reference(x: np.ndarray, gain: np.ndarray) -> np.ndarray:
    x = np.float64(x)
    return x / np.sqrt(np.mean(x * x, axis=1, keepdims=True) + EPSILON) * np.float64(gain)


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    inputs = [rng.standard_normal(shape, dtype=np.float32) for shape in [(4096, 768), 768]]
    profiler = rms_norm(768).get_profiler()
    profiler.assert_allclose(reference, inputs)
    print(f"{profiler.do_bench(input_tensors=inputs):.3f} ms")
