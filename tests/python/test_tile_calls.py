"""Compiling, calling, profiling and tuning kernels of the tile language."""

import ctypes
import linecache
import runpy
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import intarsia
import intarsia.language as T
from intarsia.autotuner import AutoTuner, autotune, set_autotune_inputs

X = np.arange(12, dtype=np.float32).reshape(3, 4)


def axpy(block=4, change=lambda x: x):
    rows = T.symbolic("rows")

    @T.prim_func
    def main(a: T.int32, x: T.Tensor((rows, 4)), y: T.Tensor((rows, 4))):
        with T.Kernel(rows, T.ceildiv(4, block), threads=block) as (row, part):
            for j in T.Parallel(block):
                y[row, part * block + j] += a * change(x[row, part * block + j])

    return main


class Foreign:
    """A tensor of some other library, which speaks only DLPack."""

    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


class OnGpu:
    """Host memory that claims to be a CUDA device's."""

    def __init__(self, array, device=0):
        self.array, self.device = array, (2, device)

    def __dlpack_device__(self):
        return self.device

    def __dlpack__(self, stream):
        capsule = self.array.__dlpack__()
        signature = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
        tensor = signature(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor")
        (ctypes.c_int32 * 2).from_address(tensor + 8)[:] = self.device  # It follows the data pointer.
        return capsule


def test_out_idx():
    y = np.ones_like(X)
    assert intarsia.compile(axpy())(2, X, y) is None
    assert_array_equal(y, 2 * X + 1)
    for out_idx in [2, -1, [2], (-1,)]:
        assert_array_equal(intarsia.compile(axpy(), out_idx=out_idx)(2, X), 2 * X)
    for out_idx in [3, -4, [2, -1], 0, "y"]:
        with pytest.raises(intarsia.InvalidInput, match="out_idx"):
            intarsia.compile(axpy(), out_idx=out_idx)


def test_spellings_of_jit():
    hints = {intarsia.PassConfigKey.TL_ENABLE_FAST_MATH: True, "tl.disable_tma_lower": True}
    kernels = [
        intarsia.jit(axpy)(),
        intarsia.jit()(axpy)(block=2),
        intarsia.jit(target="llvm", pass_configs=hints, execution_backend="cython", threads=1)(axpy)(),
        intarsia.jit(target="auto", cache=False)(axpy()),
        intarsia.jit(simulate=True)(axpy)(),
    ]
    for kernel in kernels:
        y = np.zeros_like(X)
        kernel(1, X, y)
        assert_array_equal(y, X)


def test_a_changed_closure_or_helper_is_never_stale():
    offset = 0

    @intarsia.jit(out_idx=-1)
    def shifted():
        return axpy(change=lambda x: helper(x) + offset)

    for offset, helper in [(1, abs), (2, abs), (2, lambda x: -x)]:
        assert_array_equal(shifted()(1, X), helper(X) + offset)


def test_the_same_ir_is_compiled_once():
    first, second = (intarsia.compile(axpy(), -1).compile_for("cpu") for _ in range(2))
    assert first is second


def test_strided_and_foreign_tensors():
    kernel = intarsia.compile(axpy())
    for wrap in [np.asarray, Foreign]:
        y = np.zeros((4, 6), np.float32)
        kernel(1, wrap(X[::-1]), wrap(y.T[::2]))
        assert_array_equal(y.T[::2], X[::-1])
        assert not y.T[1::2].any()


def test_an_argument_may_be_passed_twice():
    y = X.copy()
    intarsia.compile(axpy())(2, y, y)
    assert_array_equal(y, 3 * X)


def read_only(array):
    return np.broadcast_to(array, array.shape)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((1, X), r"takes 3 arguments \(a, x, y\), got 2"),
        ((1.5, X, X), '"a": expected an integer, got float'),
        ((2**31, X, X), '"a": 2147483648 is out of the range of int32'),
        ((1, X.tolist(), X), '"x": got list, which is no NumPy array'),
        ((1, np.float64(X), X), '"x": expected type float32, got float64'),
        ((1, X.T, X), r'"x": expected shape \[rows, 4\], got \[4, 3\]'),
        ((1, X, X[:2]), '"y"'),
        ((1, OnGpu(X[::-1]), X), r'"x": .* must be contiguous, but .* strides \[-4, 1\]'),
        ((1, OnGpu(X), X), '"y": it is on the CPU, but "x" is on cuda:0'),
        ((1, OnGpu(X), OnGpu(X, 1)), '"y": it is on cuda:1, but "x" is on cuda:0'),
        ((1, OnGpu(X), OnGpu(X)), "the tensors are on a GPU, but the kernel does not run there"),
        ((1, X, read_only(X)), '"y": got a read-only array'),
        ((1, X, Foreign(read_only(X))), '"y": got a read-only array'),
    ],
)
def test_a_wrong_argument_is_named(arguments, message):
    with pytest.raises(intarsia.InvalidInput, match=message):
        intarsia.compile(axpy(), target="cpu")(*arguments)


@pytest.mark.parametrize(
    "options", [{"target": "tpu"}, {"target": "cpu", "disable": ["nothing"]}, {"threads": "2"}]
)
def test_a_wrong_option_is_refused(options):
    with pytest.raises(intarsia.Error, match=r"tpu|nothing|threads"):
        intarsia.compile(axpy(), **options)


def test_calls_from_many_threads():
    kernel = intarsia.compile(axpy(), -1)
    with ThreadPoolExecutor(4) as pool:
        for a, y in enumerate(pool.map(lambda a: kernel(a, X), range(64))):
            assert_array_equal(y, a * X)


def test_pytorch_in_gives_pytorch_out():
    torch = pytest.importorskip("torch")

    @T.prim_func
    def main(x: T.Tensor((4, 3), torch.bfloat16), y: T.Tensor((4, 3), torch.bfloat16)):
        with T.Kernel(1):
            for i, j in T.Parallel(4, 3):
                y[i, j] = x[i, j] * 2

    kernel = intarsia.compile(main, -1)
    x = torch.from_numpy(X).bfloat16().T
    assert torch.equal(kernel(x), x * 2)
    kernel.get_profiler().assert_allclose(lambda x: torch.add(x, x))
    if torch.cuda.is_available():
        with torch.cuda.stream(torch.cuda.Stream()):
            assert torch.equal(kernel(x.contiguous().cuda()), x.cuda() * 2)
        with pytest.raises(intarsia.InvalidInput, match=r'"x".*must be contiguous'):
            kernel(x.cuda())
        with pytest.raises(intarsia.InvalidInput, match=r'"y": it is on the CPU, but "x" is on cuda:0'):
            intarsia.compile(main)(x.contiguous().cuda(), x)


@pytest.mark.parametrize(
    ("target", "word"), [("cpu", "define "), ("webgpu", "@compute"), ("cuda:sm_90", "__global__")]
)
def test_sources(target, word):
    kernel = intarsia.compile(axpy(), target=target, simulate=target != "cpu")
    assert word in kernel.get_kernel_source()
    assert "buffer.output" in kernel.get_kernel_source("kernel")
    with pytest.raises(intarsia.InvalidInput, match="stage"):
        kernel.get_kernel_source("ptx")


SCRIPT = textwrap.dedent('''
    from __future__ import annotations

    import intarsia as tilelang
    import intarsia.language as T

    def outer(dtype):
        @tilelang.jit(out_idx=[0])
        def inner(size):
            @T.prim_func
            def main(Y: T.Tensor((size,), element)):
                """A docstring
    that is not indented."""
                with T.Kernel(1):
                    for i in T.Parallel(8):
                        Y[i] = i
            return main
        element = dtype
        return inner(3)

    result = outer("int8")()
''')


def test_annotations_that_are_kept_as_text(tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    assert_array_equal(runpy.run_path(str(tmp_path / "script.py"))["result"], np.int8([0, 1, 2]), strict=True)


def test_a_notebook_keeps_its_source_in_the_line_cache(monkeypatch):
    code = compile(SCRIPT, "<cell 1>", "exec")
    with pytest.raises(intarsia.Unsupported, match="must be defined in a file or in a notebook"):
        exec(code, {"__name__": "cell"})
    monkeypatch.setitem(linecache.cache, "<cell 1>", (len(SCRIPT), None, SCRIPT.splitlines(True), "<cell 1>"))
    exec(code, cell := {"__name__": "cell"})
    assert cell["result"].tolist() == [0, 1, 2]


def test_profiler():
    profiler = intarsia.compile(axpy(), -1).get_profiler(intarsia.TensorSupplyType.Normal)
    assert 0 < profiler.do_bench(warmup=1, rep=2, dynamic_symbolic_constraints={"rows": 3}) < 100
    profiler.assert_allclose(lambda a, x: a * x, [2, X])
    with pytest.raises(AssertionError, match=r"differs in 11 of 12 elements; at \[0, 1\] it is 2.0, not 1.0"):
        profiler.assert_allclose(lambda a, x: x, [2, X])
    with pytest.raises(intarsia.InvalidInput, match="`x` has a free size"):
        profiler.do_bench()


def repeat(size, rounds=1, shared=1, step=1):
    """Adds `step` to its argument, after as many useless rounds as asked."""

    @T.prim_func
    def main(y: T.Tensor((size,))):
        with T.Kernel(1, threads=1):
            staged = T.alloc_shared(shared, "float32")
            T.fill(staged, step)
            waste = T.alloc_var("float32", y[0])
            for _ in range(rounds):
                waste = T.sin(waste)
            for i in T.Parallel(size):
                y[i] += staged[i % shared] + (waste > 2)

    return main


QUICKLY = {"warmup": 0, "rep": 1}


def test_autotune_runs_on_copies_and_remembers(monkeypatch):
    def tuned():
        return autotune(configs=[{"rounds": 100_000}, {"rounds": 1}], **QUICKLY)(intarsia.jit(repeat))

    function, y = tuned(), np.zeros(3, np.float32)
    function(3)(y)
    assert y.tolist() == [1, 1, 1]
    assert function(3) is function(3)
    assert function(3).config == {"rounds": 1}
    assert function(3, rounds=7).config == {}

    monkeypatch.delattr(sys.modules["intarsia.profiler"], "do_bench")
    with set_autotune_inputs(y):
        assert tuned()(3).latency == function(3).latency
    assert y.tolist() == [1, 1, 1]


def test_autotune_skips_what_exceeds_a_limit_or_is_wrong():
    def reference(y):
        y += 1

    def tune(configs):
        tuner = AutoTuner.from_kernel(lambda **config: repeat(3, **config), configs)
        return tuner.set_compile_args(simulate=True).set_profile_args(ref_prog=reference).run(**QUICKLY)

    assert tune([{"shared": 1 << 20}, {"step": 2}, {"rounds": 50}]).config == {"rounds": 50}
    with pytest.raises(intarsia.Error, match="shared memory"):
        tune([{"shared": 1 << 20}])
