"""The constructs of the tile language."""

import itertools
import math

import ml_dtypes
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from tile_devices import on_each_kind_of_device

import intarsia
import intarsia.language as T

pytestmark = on_each_kind_of_device

SIZE = 45
INTEGERS = np.arange(SIZE, dtype=np.int32) - 20


def run(function, device, *arguments, out_idx=-1):
    return intarsia.compile(function, out_idx, **device)(*arguments)


def elementwise(device, formulas, x, dtype=None):
    """A row for each formula, which is given each element of `x` in a parallel loop."""

    @T.prim_func
    def main(X: T.Tensor(x.shape, x.dtype), Y: T.Tensor((len(formulas), len(x)), dtype or x.dtype)):
        with T.Kernel(T.ceildiv(len(x), 16), threads=8) as block:
            for i in T.Parallel(16):
                for row, formula in enumerate(formulas):
                    Y[row, block * 16 + i] = formula(X[block * 16 + i])

    return run(main, device, x)


def assert_as_in_python(device, *functions):
    """Each function gives the same on traced integers, as a macro, as it does on Python's."""
    expected = [[function(x) for x in INTEGERS.tolist()] for function in functions]
    assert_array_equal(elementwise(device, [T.macro(each) for each in functions], INTEGERS), expected)


def test_integer_operators_are_pythons(device):
    formulas = [
        lambda x: (x + 3) * (2 - x) - -x,
        lambda x: x // 3 + 100 * (x % 3),
        lambda x: x // -3 + 100 * (x % -3),
        lambda x: 50 // (abs(x) + 1) + x**2,
        lambda x: (x & 5) + (x | 9) + (x ^ 3) + ~x,
        lambda x: (x << 3) + (x >> 2) + (1 << (x & 7)),
        lambda x: (x < 3) + 2 * (x <= 3) + 4 * (x > 3) + 8 * (x >= 3) + 16 * (x == 3) + 32 * (x != 3),
        lambda x: np.int32(2) * x + T.ceildiv(x, 4) + T.floordiv(x, 4) + T.floormod(x, 4),
        lambda x: T.max(x, -2, 1 - x) + T.min(x, 4) + T.abs(x),
    ]
    expected = [[formula(x) for x in INTEGERS.tolist()] for formula in formulas]
    assert_array_equal(elementwise(device, formulas, INTEGERS), expected)


def test_functions(device):
    x = np.linspace(0.1, 2.9, SIZE, dtype=np.float32)
    names = [
        "exp",
        "exp2",
        "log",
        "log2",
        "log10",
        "log1p",
        "sqrt",
        "tanh",
        "sin",
        "cos",
        "floor",
        "ceil",
        "round",
    ]
    pairs = [(getattr(T, name), getattr(np, name)) for name in names] + [
        (T.exp10, lambda x: 10**x),
        (T.rsqrt, lambda x: x**-0.5),
        (T.erf, np.vectorize(math.erf)),
        (T.sigmoid, lambda x: 1 / (1 + np.exp(-x))),
        (lambda x: T.tan(x / 3), lambda x: np.tan(x / 3)),
        (lambda x: T.trunc(-x), lambda x: np.trunc(-x)),
        (lambda x: T.pow(x, 1.5) + 2**x, lambda x: x**1.5 + 2**x),
        (lambda x: T.clamp(x, 1, 2) + T.fma(x, x, 1), lambda x: np.clip(x, 1, 2) + x * x + 1),
        (lambda x: T.exp(T.if_then_else(x > 1, -T.infinity("float"), x)), lambda x: np.exp(x) * (x <= 1)),
        (lambda x: T.isfinite(x) + T.isnan(x) + T.isinf(x), np.ones_like),
    ]
    actual = elementwise(device, [ours for ours, _ in pairs], x)
    assert_allclose(actual, [theirs(np.float64(x)) for _, theirs in pairs], rtol=1e-4, atol=1e-5)


def test_casts_in_every_spelling(device):
    x = np.linspace(-100.3, 100.3, SIZE, dtype=np.float32)
    formulas = [
        lambda x: x.astype("int8"),
        lambda x: T.cast(x, np.int16),
        lambda x: T.Cast(np.dtype("int32"), x),
        lambda x: T.int32(x) * T.float32(1),
        lambda x: T.reinterpret(x, T.int32) >> 23,
        lambda x: T.reinterpret("float", T.reinterpret("uint32", x) ^ 0x80000000),
        lambda x: T.half(x),
        lambda x: T.max_value("int8") + T.min_value("float16"),
    ]
    expected = [np.trunc(x)] * 4 + [x.view(np.int32) >> 23, -x, np.float16(x), np.full(SIZE, 127 - 65504)]
    assert_array_equal(elementwise(device, formulas, x), expected)


@pytest.mark.parametrize("dtype", [bool, np.int8, np.uint16, np.float16, ml_dtypes.bfloat16])
def test_narrow_types_are_loaded_and_stored(device, dtype):
    x = np.abs(INTEGERS).astype(dtype)
    actual = elementwise(device, [lambda x: x, lambda x: x == 0], x)
    assert actual.dtype == dtype
    assert_array_equal(np.float32(actual), np.float32([x, x == 0]))


def test_conditional_expressions(device):
    def choice(x):
        return x * 2 if x > 0 else -1 if x < -5 else 7

    def logic(x):
        return 1 if (x > 2 and x % 2) or not x or (SIZE == 0 and 1 // 0) else 0

    def chain(x):
        return 1 if -3 < x <= 9 != x * 3 else 0

    def builtins(x):
        return min(x, 3) + max([x, -x, 5]) + abs(x) + max(1, 2) + len(min("ab", "c", key=len))

    assert_as_in_python(device, choice, logic, chain, builtins)


def test_variables_branches_and_loops(device):
    def program(start):
        """Its variables come from `start`, so it runs as Python too."""

        def branches(x):
            y = start(0)
            step = 5
            if x < 0:
                step = 2
                y = step
            elif x % 2:
                y += step
            else:
                y -= x
            return y

        def ranges(x):
            total = start(0)
            for i in range(3, x, 4):
                total += i
            for i in range(x, -4, -3):
                total = total * 2 % 1000 + i
            for power in [1, 10]:
                total += power
            return total

        def swaps(x):
            a, b = start(0), start(1)
            before = b
            for _ in range(x):
                a, b = b, (a + b) % 100
            return a + before

        def collatz(x):
            n, steps = start(abs(x) + 1), start(0)
            while n != 1:
                n = 3 * n + 1 if n % 2 else n // 2
                steps += 1
            return steps

        def jumps(x):
            total = start(0)
            for i in range(20):
                if i % 3 == 0:
                    continue
                if i > x:
                    total += 100
                    break
                j = start(0)
                while True:
                    j += 1
                    if j == 2:
                        continue
                    if j >= i:
                        break
                    total += j
            return total

        return [branches, ranges, swaps, collatz, jumps]

    macros = [T.macro(each) for each in program(lambda value: T.alloc_var("int32", value))]
    expected = [[function(x) for x in INTEGERS.tolist()] for function in program(int)]
    assert_array_equal(elementwise(device, macros, INTEGERS), expected)


def test_kinds_of_loop(device):
    @T.prim_func
    def main(Y: T.Tensor((5, 12), "int32")):
        with T.Kernel(1, threads=4) as (block,):
            for i in T.serial(2, 12, 3):
                Y[block, i] = i
            for i in T.unroll(4):
                Y[1, i] = i + 1
            for i in T.vectorized(1, 7):
                Y[2, i] = -i
            for i, j in T.grid(3, 4):
                if i == 2:
                    T.loop_break()
                Y[3, i * 4 + j] = i * 10 + j
            for i in T.Pipelined(8, 10, num_stages=2):
                Y[4, i] = 1

    assert run(main, device).tolist() == [
        [0, 0, 2, 0, 0, 5, 0, 0, 8, 0, 0, 11],
        [1, 2, 3, 4, 0, 0, 0, 0, 0, 0, 0, 0],
        [0, -1, -2, -3, -4, -5, -6, 0, 0, 0, 0, 0],
        [0, 1, 2, 3, 10, 11, 12, 13, 0, 0, 0, 0],
        [0, 0, 0, 0, 0, 0, 0, 0, 1, 1, 0, 0],
    ]


def test_macros_return_values_and_assign_through_references(device):
    @T.macro
    def bump(counter: T.Ref, by=1):
        old = counter
        counter += by
        return old, counter

    @T.prim_func
    def main(Y: T.Tensor((4,), "int32")):
        with T.Kernel(1, threads=1):
            count = T.alloc_var(T.int32, init=5)

            @T.macro
            def doubled():
                return count[0] * 2

            Y[0], Y[1] = bump(count, by=2)
            Y[2] = doubled()
            bump(Y[3])

    assert run(main, device).tolist() == [5, 7, 14, 1]


def test_threads_of_a_tuple_exchange_through_shared_memory(device):
    @T.prim_func
    def main(X: T.Buffer((3, 5), "float"), Y: T.Buffer((5, 3), "float")):
        with T.Kernel(1, threads=(5, 3)):
            x, y, z = T.get_thread_bindings()
            staged = T.alloc_shared((3, 5), "float")
            staged[y, x] = X[y, x] + z
            T.sync_threads()
            row, column = divmod(T.get_thread_binding(1) * T.get_thread_extent(0) + x, 3)
            Y[row, column] = staged[column, row]

    x = np.arange(15, dtype=np.float32).reshape(3, 5)
    assert_array_equal(run(main, device, x), x.T)


def test_reads_outside_give_zero_and_writes_there_are_dropped(device):
    @T.prim_func
    def main(X: T.Tensor((5,), "int32"), at: T.Tensor((6,), "int32"), Y: T.Tensor((2, 6), "int32")):
        with T.Kernel(1, threads=4):
            for i in T.Parallel(6):
                Y[0, i] = X[at[i]]
                Y[1, at[i]] = 9

    at = np.int32([4, -1, 5, 2**31 - 1, -(2**31), 0])
    assert run(main, device, np.int32([1, 2, 3, 4, 5]), at).tolist() == [
        [5, 0, 0, 0, 0, 1],
        [9, 0, 0, 0, 9, 9],
    ]


def test_free_sizes_numbers_and_several_kernels(device):
    m, n = T.dynamic("m"), T.dyn["n"]

    @T.prim_func
    def main(X: T.Tensor[(m, n), T.float32], scale: T.float32, shift: T.int32, Y: T.Tensor((n, m))):
        twice = scale * 2
        with T.Kernel(T.ceildiv(X.shape[0], 4), threads=4) as block:
            for j in T.serial(n):
                for i in T.Parallel(4):
                    Y[j, block * 4 + i] = X[block * 4 + i, j] * twice
        with T.Kernel(n, m, threads=1) as (j, i):
            Y[j, i] += shift + twice + n

    kernel = intarsia.compile(main, -1, **device)
    for shape in [(5, 3), (1, 9), (0, 2)]:
        x = np.arange(math.prod(shape), dtype=np.float32).reshape(shape)
        assert_array_equal(kernel(x, 1.5, -7), x.T * 3 - 4 + shape[1])


def test_copies_from_corners_and_slices(device):
    @T.prim_func
    def main(
        X: T.Tensor((2, 7, 3, 5), "float32"), ends: T.Tensor((2,), "int32"), Y: T.Tensor((4, 4, 5), "float16")
    ):
        with T.Kernel(1, threads=8):
            tile = T.alloc_shared((4, 5), "float16")
            T.copy(X[1, 2:6, 2, :], tile, coalesced_width=4)
            T.copy(tile, Y[0, 0, 0])
            T.copy(X[0, 5:9, 1, :], Y[1, :, :])
            T.copy(X[0, ends[0] : ends[1], 0, :], tile)
            T.copy(tile, Y[2, 0, 0])
            T.fill(Y[3, 1:3, 1:], 7)
            T.copy(X[1, 1, 1, 1], Y[3, 0, 0])

    x = np.arange(210, dtype=np.float32).reshape(2, 7, 3, 5)
    expected = np.zeros((4, 4, 5))
    expected[0], expected[1, :2], expected[2, :3] = x[1, 2:6, 2], x[0, 5:, 1], x[0, 1:4, 0]
    expected[3, 1:3, 1:], expected[3, 0, 0] = 7, x[1, 1, 1, 1]
    assert_array_equal(run(main, device, x, np.int32([1, 4])), expected)


def test_views_and_reshapes(device):
    @T.prim_func
    def main(
        X: T.Tensor((3, 4), "float32"), bits: T.Tensor((2, 6), "int32"), octets: T.Tensor((3, 16), "uint8")
    ):
        flat = T.Tensor((12,), "float32", X.data)
        with T.Kernel(1, threads=4):
            staged = T.alloc_shared((4, 3), "float32")
            T.copy(flat, T.reshape(staged, [12]))
            T.copy(T.view(staged, (2, 6), "int32"), bits)
            T.copy(T.view(X, dtype="uint8"), octets)

    x = np.linspace(-1, 1, 12, dtype=np.float32).reshape(3, 4)
    bits, octets = run(main, device, x, out_idx=[1, 2])
    assert_array_equal(bits, x.view(np.int32).reshape(2, 6))
    assert_array_equal(octets, x.view(np.uint8))


@pytest.mark.parametrize(
    ("dtype", "total", "transposes"),
    [
        ("float16", "float32", (True, False)),
        ("float32", "float32", (True, True)),
        ("int8", "int32", (False, True)),
    ],
)
def test_gemm_transposes_and_clears(device, rng, dtype, total, transposes):
    a, b = rng.integers(-9, 9, (3, 32, 32)).astype(dtype), rng.integers(-9, 9, (3, 32, 32)).astype(dtype)

    @T.prim_func
    def main(A: T.Tensor(a.shape, dtype), B: T.Tensor(b.shape, dtype), C: T.Tensor((32, 32), total)):
        with T.Kernel(1, threads=64):
            left, right = T.alloc_shared((32, 32), dtype), T.alloc_shared((32, 32), dtype)
            product = T.alloc_fragment((32, 32), total)
            T.fill(product, 5)
            for k in T.serial(3):
                T.copy(A[k, 0, 0], left)
                T.copy(B[k, 0, 0], right)
                T.gemm(
                    left, right, product, *transposes, T.GemmWarpPolicy.FullCol, clear_accum=k == 1, k_pack=1
                )
            T.copy(product, C)

    left, right = (np.float64(x.mT if flips else x) for x, flips in zip((a, b), transposes, strict=True))
    assert_array_equal(run(main, device, a, b), (left @ right)[1:].sum(axis=0))


@pytest.mark.parametrize("axis", [0, -1])
def test_reductions(device, rng, axis):
    x = rng.integers(-9, 9, (7, SIZE), dtype=np.int32)
    pairs = [
        (T.reduce_sum, x.sum(axis)),
        (T.reduce_max, x.max(axis)),
        (T.reduce_min, x.min(axis)),
        (T.reduce_abssum, abs(x).sum(axis)),
        (T.reduce_absmax, abs(x).max(axis)),
        (T.reduce_bitand, np.bitwise_and.reduce(x, axis)),
        (T.reduce_bitor, np.bitwise_or.reduce(x, axis)),
        (T.reduce_bitxor, np.bitwise_xor.reduce(x, axis)),
        (lambda *tiles, dim: T.reduce_sum(*tiles, dim, clear=False), x.sum(axis) + 1),
    ]
    length = len(x.sum(axis))

    @T.prim_func
    def main(X: T.Tensor(x.shape, "int32"), Y: T.Tensor((len(pairs), length), "int32")):
        with T.Kernel(1, threads=32):
            tile = T.alloc_fragment(x.shape, "int32")
            T.copy(X, tile)
            for row, (reduce, _) in enumerate(pairs):
                result = T.alloc_fragment(length, "int32")
                T.fill(result, 1)
                reduce(tile, result, dim=axis)
                T.copy(result, Y[row, :])

    assert_array_equal(run(main, device, x), [expected for _, expected in pairs])


def test_reducers(device, rng):
    x = rng.integers(-9, 9, (7, SIZE)).astype(np.float32)

    @T.prim_func
    def main(X: T.Tensor(x.shape), Y: T.Tensor((2, 7))):
        with T.Kernel(1, threads=32):
            sums = T.alloc_reducer(7, "float32", replication="all")
            peaks = T.alloc_reducer(7, "float32", op="max")
            T.clear(sums)
            T.fill(peaks, -T.infinity("float32"))
            for i, j in T.Parallel(7, SIZE):
                sums[i] += X[i, j]
                peaks[i] = T.max(peaks[i], X[i, j])
            T.finalize_reducer(sums)
            T.finalize_reducer(peaks)
            T.copy(sums, Y[0, :])
            T.copy(peaks, Y[1, :])

    assert_array_equal(run(main, device, x), [x.sum(1), x.max(1)])


def test_scans(device, rng):
    x = rng.integers(-9, 9, (5, SIZE)).astype(np.float32)

    @T.prim_func
    def main(X: T.Tensor(x.shape), Y: T.Tensor((3, *x.shape))):
        with T.Kernel(1, threads=32):
            shared, fragment = T.alloc_shared(x.shape, "float32"), T.alloc_fragment(x.shape, "float32")
            T.copy(X, shared)
            T.cumsum(shared, fragment, dim=1, reverse=True)
            T.copy(fragment, Y[0, 0, 0])
            T.cummax(shared, fragment, dim=-1)
            T.copy(fragment, Y[1, 0, 0])
            T.cumsum(shared)
            T.copy(shared, Y[2, 0, 0])

    assert_array_equal(
        run(main, device, x), [x[:, ::-1].cumsum(1)[:, ::-1], np.maximum.accumulate(x, 1), x.cumsum(0)]
    )


def test_atomics(device):
    @T.prim_func
    def main(
        X: T.Tensor((SIZE,), "int32"),
        counts: T.Tensor((3,), "float32"),
        ends: T.Tensor((3,), "int32"),
        order: T.Tensor((SIZE,), "int32"),
    ):
        with T.Kernel(5, threads=9) as block:
            x = X[block * 9 + T.get_thread_binding()]
            T.atomic_add(counts[x % 3], 0.5)
            T.atomic_min(ends[0], x)
            T.atomic_max(ends[1], x, memory_order="relaxed")
            order[T.atomic_add(ends[2], 1, return_prev=True)] = x

    counts, ends, order = run(main, device, INTEGERS, out_idx=[1, 2, 3])
    assert (counts.tolist(), ends.tolist()) == ([7.5] * 3, [-20, 24, SIZE])
    assert_array_equal(np.sort(order), INTEGERS)


def test_layouts_change_no_result(device, rng):
    x = rng.standard_normal((2, 16, 32), dtype=np.float32)

    @T.prim_func
    def main(X: T.Tensor(x.shape), Y: T.Tensor(x.shape)):
        with T.Kernel(1, 2, threads=32) as (_, item):
            padded, swizzled = (T.alloc_shared((16, 32), "float32") for _ in range(2))
            held, copied = (T.alloc_fragment((16, 32), "float32") for _ in range(2))
            T.use_swizzle(panel_size=10, enable=True)
            T.annotate_layout(
                {
                    padded: T.Layout(padded.shape, lambda i, j: j * 17 + i),
                    swizzled: intarsia.layout.make_swizzled_layout(swizzled),
                    held: T.Fragment(held.shape, forward_fn=lambda i, j: (j, i)),
                    copied: T.Fragment(
                        held.shape, forward_thread_fn=lambda i, j, copy: i + 16 * copy, replicate=2
                    ),
                }
            )
            stops = [X[item, :, :], padded, held, copied, swizzled, Y[item, :, :]]
            for source, target in itertools.pairwise(stops):
                T.copy(source, target)

    assert_array_equal(run(main, device, x), x)


def test_print(device, capsys):
    @T.prim_func
    def main(X: T.Tensor((1, 2), "float16"), Y: T.Tensor((1,), "int32")):
        with T.Kernel(2, threads=4) as block:
            if block == 1:
                T.print(block - 3, msg="block")
                T.print(X, msg="X")
                T.print(X[0, 0] > 1, msg="is large:")
                T.print(msg="done")
                Y[0] = 4

    assert run(main, device, np.float16([[1.5, -2]])).tolist() == [4]
    lines = capsys.readouterr().out.splitlines()
    assert sorted(lines) == ["X [0, 0] = 1.5", "X [0, 1] = -2.0", "block -2", "done", "is large: True"]
