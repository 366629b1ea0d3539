"""Times kernels of the tile language, and checks them against a reference."""

import enum
import functools
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from intarsia import _frameworks
from intarsia._errors import InvalidInput
from intarsia.language._function import Parameter
from intarsia.language._scalar import dynamic

if TYPE_CHECKING:
    from intarsia._kernel import Kernel

__all__ = ["Profiler", "TensorSupplyType", "do_bench"]

_BATCHES = 10
_SUMMARIES: dict[str, Callable[..., Any]] = {
    "min": np.min,
    "max": np.max,
    "mean": np.mean,
    "median": np.median,
}


class TensorSupplyType(enum.Enum):
    """What made-up arguments hold."""

    Auto = enum.auto()
    """As Uniform. Whatever the choice, apart from Zero and One, integers are as in Integer."""
    Integer = enum.auto()
    Uniform = enum.auto()
    Normal = enum.auto()
    Randn = enum.auto()
    Zero = enum.auto()
    One = enum.auto()


def do_bench(
    fn: Callable[[], object],
    warmup: float = 25,
    rep: float = 100,
    *,
    quantiles: Sequence[float] | None = None,
    return_mode: str = "mean",
    **hints: object,
) -> Any:
    """The milliseconds that a call takes with warm caches, measured for `rep` of them after `warmup`.

    Calls are timed in batches, over which `return_mode` or `quantiles` range.
    """
    if return_mode not in _SUMMARIES:
        raise InvalidInput(f"return_mode must be one of {', '.join(_SUMMARIES)}, got {return_mode!r}")

    def batch(calls: int) -> float:
        start = time.perf_counter()
        for _ in range(calls):
            fn()
        _frameworks.synchronize()
        return (time.perf_counter() - start) * 1e3

    batch(1)  # It may compile.
    calls, spent = 1, batch(1)
    while spent < warmup:
        spent += batch(calls)
        calls *= 2
    budget = max(1, round(rep * calls / spent))
    size = max(1, budget // _BATCHES)
    times = [batch(size) / size for _ in range(budget // size)]
    if quantiles is None:
        return float(_SUMMARIES[return_mode](times))
    found = np.quantile(times, quantiles).tolist()
    return found[0] if len(found) == 1 else found


class Profiler:
    """What `kernel.get_profiler()` returns.

    Made-up arguments are PyTorch's if it has been imported, and then on the GPU if the kernel can run there.
    Otherwise they are NumPy's.
    """

    def __init__(self, kernel: "Kernel", supply_type: TensorSupplyType = TensorSupplyType.Auto) -> None:
        self.func, self.supply_type = kernel, supply_type

    def __call__(self, *arguments: Any) -> Any:
        return self.func(*arguments)

    def make_inputs(self, sizes: Mapping[str, int] | None = None) -> list[Any]:
        """Seeded arguments. `sizes` gives the free sizes by name."""
        rng = np.random.default_rng(0)
        values = {repr(dynamic(name)): size for name, size in (sizes or {}).items()}
        return [self._make(parameter, values, rng) for parameter in self.func.inputs]

    def run_once(self, func: Callable[..., Any] | None = None) -> Any:
        return (func or self.func)(*self.make_inputs())

    def do_bench(
        self,
        func: Callable[..., Any] | None = None,
        warmup: float = 25,
        rep: float = 100,
        *,
        input_tensors: Sequence[Any] | None = None,
        dynamic_symbolic_constraints: Mapping[str, int] | None = None,
        **options: Any,
    ) -> Any:
        """The milliseconds that the kernel takes, or that `func` does with the same arguments."""
        inputs = self.make_inputs(dynamic_symbolic_constraints) if input_tensors is None else input_tensors
        return do_bench(functools.partial(func or self.func, *inputs), warmup, rep, **options)

    def assert_allclose(
        self,
        reference_program: Callable[..., Any],
        input_tensors: Sequence[Any] | None = None,
        atol: float = 1e-2,
        rtol: float = 1e-2,
        max_mismatched_ratio: float = 0.01,
    ) -> None:
        """Compares the kernel's results with the reference's. Without `out_idx`, the arguments afterwards."""
        inputs = self.make_inputs() if input_tensors is None else input_tensors
        ours = [_frameworks.clone(each) for each in inputs]
        theirs, expected = _run_reference(reference_program, inputs)
        actual = _as_list(self.func(*ours))
        if not actual and not expected:
            actual, expected = ours, theirs
        if len(actual) != len(expected):
            raise AssertionError(
                f"the kernel returns {len(actual)} results, and the reference {len(expected)}"
            )
        for position, pair in enumerate(zip(actual, expected, strict=True)):
            if pair[1] is None:
                continue
            got, wanted = (_frameworks.to_numpy(each).astype(np.float64) for each in pair)
            if got.shape != wanted.shape:
                raise AssertionError(f"result {position} has shape {got.shape}, not {wanted.shape}")
            wrong = ~np.isclose(got, wanted, rtol, atol, equal_nan=True)
            if wrong.sum() > max_mismatched_ratio * wrong.size:
                first = tuple(np.argwhere(wrong)[0].tolist())
                raise AssertionError(
                    f"result {position} differs in {wrong.sum()} of {wrong.size} elements; "
                    f"at {list(first)} it is {got[first]}, not {wanted[first]}"
                )

    def _make(self, parameter: Parameter, sizes: Mapping[str, int], rng: np.random.Generator) -> Any:
        dtype, supply = parameter.dtype, self.supply_type
        if parameter.shape is None:
            return 1
        shape = [
            extent if isinstance(extent, int) else sizes.get(repr(extent), -1) for extent in parameter.shape
        ]
        if -1 in shape:
            raise InvalidInput(
                f"`{parameter.name}` has a free size, so its tensor cannot be made up; pass one"
            )
        values: Any
        if supply in (TensorSupplyType.Zero, TensorSupplyType.One):
            values = np.full(shape, supply is TensorSupplyType.One)
        elif supply is TensorSupplyType.Integer or not dtype.is_float:
            values = rng.integers(0 if dtype.startswith(("uint", "bool")) else -2, 3, shape)
        elif supply in (TensorSupplyType.Normal, TensorSupplyType.Randn):
            values = rng.standard_normal(shape)
        else:
            values = rng.uniform(-1, 1, shape)
        if not (torch := sys.modules.get("torch")):
            return values.astype(_frameworks.numpy_type(dtype))
        options = self.func.options
        is_on_gpu = (
            (options.target or "cuda").startswith("cuda")
            and not options.simulate
            and torch.cuda.is_available()
        )
        return torch.from_numpy(values).to("cuda" if is_on_gpu else "cpu", getattr(torch, dtype))


def _as_list(results: Any) -> list[Any]:
    return [] if results is None else list(results) if isinstance(results, list | tuple) else [results]


def _run_reference(reference: Callable[..., Any], inputs: Sequence[Any]) -> tuple[list[Any], list[Any]]:
    """Its copies of the arguments, and its results. One that fails on PyTorch's tensors is given NumPy's."""
    copies = [_frameworks.clone(each) for each in inputs]
    try:
        return copies, _as_list(reference(*copies))
    except (AttributeError, TypeError):
        if not any(map(_frameworks.torch_of, inputs)):
            raise
        return _run_reference(
            reference, [_frameworks.to_numpy(x) if _frameworks.torch_of(x) else x for x in inputs]
        )
