"""Kernels whose plainest translation would be wrong: aliases, loaded indices and reductions in disguise."""

import re

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from tile_devices import on_each_kind_of_device

import intarsia
import intarsia.language as T

pytestmark = on_each_kind_of_device


def run(device, body, x, shape, dtype="float32", threads=32):
    @T.prim_func
    def main(X: T.Tensor(x.shape, x.dtype), Y: T.Tensor(shape, dtype)):
        with T.Kernel(1, threads=threads):
            T.macro(body)(X, Y)

    return intarsia.compile(main, -1, **device)(x)


def whole_numbers(rng, *shape):
    return rng.integers(-9, 9, shape).astype(np.float32)


def test_an_index_is_computed_from_large_values_before_it_is_tested(device):
    def body(X, Y):
        for i in T.Parallel(4):
            Y[0, i] = X[X[i] % 4]
            Y[1, i] = X[X[i] - X[0]]

    x = np.int32([1_700_000_001, 1_700_000_003, -2_000_000_001, 1_700_000_004])
    assert_array_equal(run(device, body, x, (2, 4), "int32"), [x[x % 4], [x[0], x[2], 0, x[3]]])


@pytest.mark.parametrize(
    ("update", "expected"),
    [
        (lambda s, x, j: s + x + 1, lambda x: (x + 1).sum(1)),
        (lambda s, x, j: 1 - x + s, lambda x: (1 - x).sum(1)),
        (lambda s, x, j: T.fma(x, x, s), lambda x: (x * x).sum(1)),
        (lambda s, x, j: T.if_then_else(j < 50, s + x, s), lambda x: x[:, :50].sum(1)),
    ],
)
def test_sums_in_other_words(device, rng, update, expected):
    def body(X, Y):
        sums = T.alloc_fragment((4,), "float32")
        T.clear(sums)
        for i, j in T.Parallel(4, 64):
            sums[i] = update(sums[i], X[i, j], j)
        T.copy(sums, Y)

    x = whole_numbers(rng, 4, 64)
    assert_array_equal(run(device, body, x, (4,)), expected(x))


def test_an_iteration_reads_its_own_update(device, rng):
    def body(X, Y):
        sums = T.alloc_shared((8,), "float32")
        T.fill(sums, 1)
        for i, j in T.Parallel(8, 32):
            if j == 0:
                sums[i] += X[i]
                Y[i] = sums[i]

    x = whole_numbers(rng, 8)
    assert_array_equal(run(device, body, x, (8,)), x + 1)


def test_an_update_of_a_slice_that_is_wider_than_its_tensor(device):
    def body(X, Y):
        wide = Y[0:4, 0:8]
        for i, j in T.Parallel(4, 8):
            wide[i, j] = wide[i, j] * 2 + X[i]

    assert_array_equal(run(device, body, np.float32([1, 2, 3, 4]), (4, 1)), [[1], [2], [3], [4]])


@pytest.mark.parametrize(
    ("statement", "expected"),
    [
        (lambda s: T.copy(s[0:15, :], s[1:16, :]), lambda x: np.r_[x[:1], x[:15]]),
        (lambda s: T.gemm(s, s, s), lambda x: x + x @ x),
        (lambda s: T.gemm(s, s, s, clear_accum=True), lambda x: x @ x),
        (lambda s: T.gemm(s, s, s, clear_accum=s[0, 0] < 99), lambda x: x @ x),
        (lambda s: T.reduce_sum(s, s[:, 0]), lambda x: np.c_[x.sum(1), x[:, 1:]]),
    ],
)
def test_a_target_may_overlap_its_source(device, rng, statement, expected):
    def body(X, Y):
        tile = T.alloc_shared((16, 16), "float32")
        T.copy(X, tile)
        statement(tile)
        T.copy(tile, Y)

    x = whole_numbers(rng, 16, 16)
    assert_array_equal(run(device, body, x, x.shape), expected(x))


def test_a_pipeline_keeps_the_rows_that_it_does_not_fill(device, rng):
    def body(X, Y):
        rows = T.alloc_shared((2, 32), "float32")
        for row in range(2):
            for k in T.Pipelined(4, num_stages=2):
                T.copy(X[row, k, :], rows[row, :])
                for i in T.Parallel(32):
                    Y[i] += rows[0, i]

    x = whole_numbers(rng, 2, 4, 32)
    assert_array_equal(run(device, body, x, (32,)), x[0].sum(0) + 4 * x[0, 3])


def test_a_vectorized_loop_that_all_threads_run(device, rng):
    def body(X, Y):
        shared, own = T.alloc_shared((4,), "float32"), T.alloc_local((4,), "float32")
        T.copy(X, shared)
        for v in T.vectorized(4):
            own[v] = shared[v]
            shared[v] = own[v] + 1
        for v in range(4):
            Y[T.get_thread_binding(), v] = own[v] + shared[v]

    x = whole_numbers(rng, 4)
    assert_array_equal(run(device, body, x, (64, 4), threads=64), np.tile(2 * x + 1, (64, 1)))


def test_powers_of_two_are_exact(device):
    def body(X, Y):
        for i in T.Parallel(30):
            Y[0, i] = 2**i
            Y[1, i] = T.log2(X[i])

    exponents = np.arange(30) * 3 - 45
    result = run(device, body, np.float32(2.0**exponents), (2, 30))
    assert_array_equal(result, [2 ** np.arange(30), exponents])


def test_a_choice_between_comparisons(device, rng):
    def body(X, Y):
        t = T.get_thread_binding()
        Y[t] = T.if_then_else(X[t] > 0, t >= 3, X[7 - t] < X[0])

    x = whole_numbers(rng, 8)
    expected = np.where(x > 0, np.arange(8) >= 3, x[::-1] < x[0])
    assert_array_equal(run(device, body, x, (8,), "int32", threads=8), expected)


def test_a_bounds_test_on_an_xor(device, rng):
    def body(X, Y):
        t = T.get_thread_binding()
        Y[t] = X[(t - 4) ^ 3]

    x = whole_numbers(rng, 9)
    positions = (np.arange(32) - 4) ^ 3
    assert_array_equal(run(device, body, x, (32,)), [x[p] if 0 <= p < 9 else 0 for p in positions])


def test_a_loaded_number_picks_a_tile(device):
    def body(X, Y):
        T.copy(X[X[0, 1] * 4, X[0, 1] * 32], Y)

    x = np.arange(800, dtype=np.int32).reshape(20, 40)
    assert_array_equal(run(device, body, x, (4, 8), "int32"), x[4:8, 32:])


def test_sines_of_large_angles(device):
    def body(X, Y):
        for i in T.Parallel(512):
            Y[i] = T.sin(X[i])

    x = np.geomspace(1, 1e5 if device["target"] == "webgpu" else 1e9, 512, dtype=np.float32)
    assert_allclose(run(device, body, x, x.shape), np.sin(x.astype(np.float64)), rtol=0, atol=1e-5)


def test_a_long_loop_runs_to_its_end_or_is_reported(device):
    def body(X, Y):
        count = T.alloc_var("int32")
        for _ in range(X[0]):
            count += X[1]
        Y[0] = count

    try:
        outcome = run(device, body, np.int32([70_000, 1]), (1,), "int32", threads=1).item()
    except intarsia.Error as error:
        outcome = f"{device['target']}: {error}"
    assert outcome == 70_000 or re.match("webgpu: .*ends a thread's loops after 65535 trips", outcome)
