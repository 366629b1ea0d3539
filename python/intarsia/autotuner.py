"""Picks the fastest of several configurations of a kernel."""

import contextlib
import functools
import hashlib
import inspect
import json
import platform
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any, NamedTuple, Self

from intarsia import _frameworks, _native
from intarsia._errors import InvalidInput, Unsupported
from intarsia._jit import JitFunction, jit
from intarsia._kernel import Kernel, Options
from intarsia.language._function import PrimFunc
from intarsia.profiler import TensorSupplyType

__all__ = ["AutoTuner", "AutotuneResult", "autotune", "jit", "set_autotune_inputs"]

Config = dict[str, Any]
Configs = Iterable[Mapping[str, Any]] | Callable[..., Iterable[Mapping[str, Any]]]

# What a configuration raises if it exceeds a limit, fails its author's assertion or gives wrong results.
_UNFIT = (Unsupported, InvalidInput, AssertionError)

_given_inputs: ContextVar[Sequence[Any] | None] = ContextVar("given_inputs", default=None)


@contextlib.contextmanager
def set_autotune_inputs(*inputs: Any) -> Iterator[None]:
    """Within this, kernels are tuned at once, on copies of these arguments."""
    token = _given_inputs.set(
        inputs[0] if len(inputs) == 1 and isinstance(inputs[0], list | tuple) else inputs
    )
    try:
        yield
    finally:
        _given_inputs.reset(token)


@dataclass(frozen=True)
class _Trial:
    """How each configuration is checked and timed."""

    warmup: float = 25
    rep: float = 100
    supply_type: TensorSupplyType = TensorSupplyType.Auto
    supply_prog: Callable[..., Sequence[Any]] | None = None
    ref_prog: Callable[..., Any] | None = None
    manual_check_prog: Callable[..., object] | None = None
    skip_check: bool = False
    rtol: float = 1e-2
    atol: float = 1e-2
    max_mismatched_ratio: float = 0.01

    def updated(self, arguments: Mapping[str, Any]) -> Self:
        """Other arguments, such as `timeout`, are hints."""
        return replace(
            self, **{each.name: arguments[each.name] for each in fields(self) if each.name in arguments}
        )

    def inputs_for(self, kernel: Kernel) -> Sequence[Any]:
        if self.supply_prog:
            return self.supply_prog(kernel.inputs)
        return kernel.get_profiler(self.supply_type).make_inputs()

    def run(self, kernel: Kernel, inputs: Sequence[Any]) -> float:
        def scratch() -> list[Any]:
            return [_frameworks.clone(each) for each in inputs]

        profiler = kernel.get_profiler()
        if self.ref_prog and not self.skip_check:
            if self.manual_check_prog:
                results = kernel(*scratch()), self.ref_prog(*scratch())
                self.manual_check_prog(
                    *(each if isinstance(each, list | tuple) else [each] for each in results)
                )
            else:
                profiler.assert_allclose(
                    self.ref_prog, inputs, self.atol, self.rtol, self.max_mismatched_ratio
                )
        return float(
            profiler.do_bench(None, self.warmup, self.rep, input_tensors=scratch(), return_mode="median")
        )


class AutotuneResult(NamedTuple):
    kernel: Kernel
    config: Config
    latency: float
    """In milliseconds."""
    ref_latency: float | None = None


@dataclass(frozen=True)
class _Search:
    trace: Callable[..., PrimFunc]
    configs: Sequence[Config]
    options: Options
    trial: _Trial

    def run(self, inputs: Sequence[Any] | None) -> AutotuneResult:
        failures: list[Exception] = []
        candidates: dict[int, PrimFunc] = {}
        for number, config in enumerate(self.configs):
            with _noting(failures):
                candidates[number] = self.trace(**config)

        memo = self._memo(candidates, inputs)
        times = memo.load() if memo else {}
        if not times.keys() & candidates.keys():
            for number, function in candidates.items():
                with _noting(failures):
                    kernel = Kernel(function, self.options)
                    times[number] = self.trial.run(
                        kernel, self.trial.inputs_for(kernel) if inputs is None else inputs
                    )
            if not times:
                failures[0].add_note(
                    f"None of the {len(self.configs)} configurations works; this is the first error."
                )
                raise failures[0]
            if memo:
                memo.store(times)
        best = min(times.keys() & candidates.keys(), key=times.__getitem__)
        return AutotuneResult(Kernel(candidates[best], self.options), self.configs[best], times[best])

    def _memo(self, candidates: Mapping[int, PrimFunc], inputs: Sequence[Any] | None) -> "_Memo | None":
        folder, build = _native.cache_folder(), _native.build_id()
        if not (self.options.cache and folder and build):
            return None
        shapes = [(getattr(each, "shape", each), _frameworks.is_on_gpu(each)) for each in inputs or ()]
        checks = self.trial.ref_prog is None or self.trial.skip_check, self.trial.rtol, self.trial.atol
        texts = {number: function.text for number, function in candidates.items()}
        key = repr((texts, self.options, shapes, checks, build, platform.node()))
        return _Memo(Path(folder, "autotune", f"{hashlib.sha256(key.encode()).hexdigest()[:32]}.json"))


@contextlib.contextmanager
def _noting(failures: list[Exception]) -> Iterator[None]:
    try:
        yield
    except _UNFIT as error:
        failures.append(error)


class _Memo(NamedTuple):
    """The time of each configuration that works, on disk. Like the compile cache, it is only a shortcut."""

    path: Path

    def load(self) -> dict[int, float]:
        try:
            return {int(number): float(time) for number, time in json.loads(self.path.read_text()).items()}
        except (OSError, ValueError, TypeError, AttributeError):
            return {}

    def store(self, times: Mapping[int, float]) -> None:
        with contextlib.suppress(OSError):
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.NamedTemporaryFile("w", dir=self.path.parent, delete=False) as file:
                json.dump(times, file)
            Path(file.name).replace(self.path)


class TunedKernel:
    """The best kernel of a search, which runs at the first call, on copies of its arguments.

    It has the attributes of an `AutotuneResult` and of a kernel. Asking for one before any call tunes on
    made-up arguments.
    """

    def __init__(self, search: _Search) -> None:
        self._search = search
        self._result: AutotuneResult | None = None

    def tune(self, inputs: Sequence[Any] | None = None) -> AutotuneResult:
        if self._result is None:
            self._result = self._search.run(inputs)
        return self._result

    def is_choice_of(self, search: _Search) -> bool:
        """Whether it is tuned, and `search` would trace the chosen configuration to the same IR."""
        if self._result is None or search.configs != self._search.configs:
            return False
        return search.trace(**self._result.config).text == self._result.kernel.prim_func.text

    def __call__(self, *arguments: Any) -> Any:
        return (self._result or self.tune(arguments)).kernel(*arguments)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        result = self.tune()
        return getattr(result if name in result._fields else result.kernel, name)


def _list_configs(configs: Configs, arguments: Sequence[Any], keywords: Mapping[str, Any]) -> list[Config]:
    if callable(configs):
        configs = configs(*arguments, **keywords) if inspect.signature(configs).parameters else configs()
    listed = list(configs)
    if not listed or not all(isinstance(config, Mapping) for config in listed):
        raise InvalidInput(f"configs must be a list of dicts that is not empty, got {listed!r:.80}")
    return [dict(config) for config in listed]


def autotune(configs: Configs, **trial: Any) -> Callable[[JitFunction], Callable[..., TunedKernel]]:
    """Decorates a `jit` function, so that it returns its fastest kernel. The choice is remembered on disk.

    Configurations that exceed a limit of the target, or that differ from `ref_prog`, are skipped.

    Args:
        configs: Dicts of keyword arguments, or a function from a call's arguments to them. An argument that
            the call gives is not tuned.
        trial: `warmup` and `rep` in milliseconds; `ref_prog`, with `rtol`, `atol`, `max_mismatched_ratio`,
            `manual_check_prog` and `skip_check`; `supply_prog` or `supply_type`.
    """
    space = configs if callable(configs) else list(configs)
    settings = _Trial().updated(trial)

    def decorate(function: JitFunction) -> Callable[..., TunedKernel]:
        if not isinstance(function, JitFunction):
            raise InvalidInput("@autotune goes above @intarsia.jit")
        signature = inspect.signature(function.function)
        tuned: dict[str, TunedKernel] = {}

        @functools.wraps(function.function)
        def best(*arguments: Any, **keywords: Any) -> TunedKernel:
            given = signature.bind_partial(*arguments, **keywords).arguments.keys() | keywords.keys()
            choices: list[Config] = []
            for config in _list_configs(space, arguments, keywords):
                if (choice := {name: config[name] for name in config if name not in given}) not in choices:
                    choices.append(choice)
            trace = functools.partial(function.get_tir, *arguments, **keywords)
            search = _Search(trace, choices, function.options, settings)
            key = repr((arguments, keywords))
            if key not in tuned or not tuned[key].is_choice_of(search):
                tuned[key] = TunedKernel(search)
            if _given_inputs.get() is not None or settings.supply_prog:
                tuned[key].tune(_given_inputs.get())
            return tuned[key]

        return best

    return decorate


class AutoTuner:
    """`autotune` as an object: `AutoTuner.from_kernel(f, configs).set_compile_args(out_idx=-1).run()`."""

    def __init__(self, fn: Callable[..., PrimFunc] | JitFunction, configs: Configs) -> None:
        self._function = fn if isinstance(fn, JitFunction) else JitFunction(fn, Options.parse())
        self._configs = _list_configs(configs, (), {})
        self._options = self._function.options
        self._trial = _Trial()

    @classmethod
    def from_kernel(cls, kernel: Callable[..., PrimFunc] | JitFunction, configs: Configs) -> Self:
        return cls(kernel, configs)

    def set_compile_args(self, **options: Any) -> Self:
        """Takes those of `jit`, and as older kernels pass them here, those of `set_profile_args`."""
        trial = {each.name for each in fields(_Trial)}
        self._options = Options.parse(**{name: options[name] for name in options.keys() - trial})
        return self.set_profile_args(**options)

    def set_profile_args(self, **trial: Any) -> Self:
        """Takes those of `autotune`."""
        self._trial = self._trial.updated(trial)
        return self

    def run(self, **trial: Any) -> AutotuneResult:
        search = _Search(self._function.get_tir, self._configs, self._options, self._trial.updated(trial))
        return search.run(_given_inputs.get())
