"""A function of the tile language that can be called."""

import functools
import json
import operator
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from intarsia import _frameworks, _native
from intarsia._arguments import set_options
from intarsia._errors import InvalidInput
from intarsia._libraries import offer_gpu_libraries
from intarsia.language._function import Parameter, PrimFunc
from intarsia.language._print import print_log
from intarsia.profiler import Profiler, TensorSupplyType

_CPU_ALIASES = ("llvm", "c")
_MOST_KEPT = 256


class _PassConfigKeys:
    """`PassConfigKey.TL_ENABLE_FAST_MATH` is "tl.enable_fast_math", and so on for any name."""

    def __getattr__(self, name: str) -> str:
        if not name.isupper():
            raise AttributeError(name)
        return name.lower().replace("_", ".", 1)


PassConfigKey = _PassConfigKeys()


@dataclass(frozen=True)
class Options:
    """The arguments of `jit`, checked and in one spelling."""

    out_idx: tuple[int, ...]
    target: str | None
    threads: int | None
    disable: tuple[str, ...]
    simulate: bool
    cache: bool

    @staticmethod
    def parse(
        out_idx: int | Sequence[int] | None = None,
        target: str | None = None,
        *,
        threads: int | None = None,
        disable: Iterable[str] = (),
        simulate: bool = False,
        cache: bool = True,
        pass_configs: Mapping[str, Any] | None = None,
        execution_backend: object = None,
        target_host: object = None,
        verbose: object = None,
        compile_flags: object = None,
        debug_root_path: object = None,
    ) -> "Options":
        names = [disable] if isinstance(disable, str) else disable
        checked = set_options(
            _native.TileOptions(),
            target=target or "auto",
            threads=threads,
            disable=names,
            simulate=simulate,
            cache=cache,
        )
        disabled = set(checked.disable)
        if (pass_configs or {}).get("tl.disable_thread_storage_sync"):
            disabled.add("insert-barriers")
        if checked.target == "auto":
            target = "cuda:sm_80" if simulate else None
        elif checked.target in _CPU_ALIASES:
            target = "cpu"
        try:
            positions = out_idx if isinstance(out_idx, Iterable) else [] if out_idx is None else [out_idx]
            outputs = tuple(map(operator.index, positions))
        except TypeError:
            raise InvalidInput(f"out_idx must be an int or a list of them, got {out_idx!r}") from None
        return Options(outputs, target, threads, tuple(sorted(disabled)), simulate, cache)


@dataclass(frozen=True)
class _Request:
    """Equal requests compile to the same code, whichever closures and helpers they were traced from."""

    name: str
    text: str
    outputs: tuple[int, ...]
    target: str
    options: Options
    function: PrimFunc = field(compare=False)

    def compile(self) -> _native.Compiled:
        if self.target.startswith(("webgpu", "cuda")):
            offer_gpu_libraries()
        options = set_options(
            _native.TileOptions(),
            target=self.target,
            outputs=self.outputs,
            threads=self.options.threads,
            disable=self.options.disable,
            simulate=self.options.simulate,
            cache=self.options.cache,
        )
        trace = self.function.trace
        return _native.Compiled(self.name, trace.parameters, trace.kernels, options)


_compile_once = functools.lru_cache(maxsize=_MOST_KEPT)(_Request.compile)


class Kernel:
    """What `jit` functions and `compile` return. Any number of threads may call it at once.

    A call takes the parameters that `out_idx` does not name, and returns those that it does: nothing, one
    tensor or a list. They are of the arguments' library, and what the kernel does not write of them is zero.
    """

    def __init__(self, function: PrimFunc, options: Options) -> None:
        if not isinstance(function, PrimFunc):
            raise InvalidInput(f"expected a T.prim_func, got {function!r:.80}")
        self.prim_func, self.options = function, options
        self.out_idx = _resolve(options.out_idx, function.params)
        self._follows_tensors = options.target is None
        self._messages = function.messages
        self._by_target: dict[str, _native.Compiled] = {}
        self._latest = self.compile_for(options.target) if options.target else None

    def __repr__(self) -> str:
        return f"<intarsia kernel {self.prim_func.name}({', '.join(each.name for each in self.inputs)})>"

    def __call__(self, *arguments: Any) -> Any:
        latest = self._latest
        results = latest.call(arguments, _frameworks, self._follows_tensors) if latest else NotImplemented
        if results is NotImplemented:
            target = "cuda" if any(map(_frameworks.is_on_gpu, arguments)) else "cpu"
            self._latest = latest = self.compile_for(target)
            results = latest.call(arguments, _frameworks, False)
        return self._print(results) if self._messages else results

    @property
    def params(self) -> list[Parameter]:
        return self.prim_func.params

    @property
    def inputs(self) -> list[Parameter]:
        """The parameters that a call takes."""
        return [each for position, each in enumerate(self.params) if position not in self.out_idx]

    def compile_for(self, target: str) -> _native.Compiled:
        if target not in self._by_target:
            function = self.prim_func
            log = (len(function.params),) if self._messages else ()
            request = _Request(
                function.name, function.text, self.out_idx + log, target, self.options, function
            )
            self._by_target[target] = _compile_once(request) if self.options.cache else request.compile()
        return self._by_target[target]

    def get_kernel_source(self, stage: str = "source") -> str:
        """The generated LLVM IR, WGSL or CUDA; or at stage "traced", "kernel" (the lowered IR) or "asm".

        With no target, that of the last call, or else the CPU's.
        """
        if str(stage).upper() not in _native.Stage.__members__:
            raise InvalidInput(f'the stage must be "traced", "kernel", "source" or "asm", got {stage!r}')
        return (self._latest or self.compile_for("cpu")).emit(_native.Stage[stage.upper()])

    def report(self) -> dict[str, Any]:
        """What the simulator counted in the last call."""
        if not (self.options.simulate and self._latest):
            raise InvalidInput("only a kernel compiled with simulate=True has a report")
        report: dict[str, Any] = json.loads(self._latest.report())
        return report

    def get_profiler(self, tensor_supply_type: TensorSupplyType = TensorSupplyType.Auto) -> Profiler:
        return Profiler(self, tensor_supply_type)

    def _print(self, results: Any) -> Any:
        *outputs, log = results if self.out_idx else [results]
        print_log(_frameworks.to_numpy(log), self._messages)
        return None if not outputs else outputs[0] if len(outputs) == 1 else outputs


def _resolve(positions: Sequence[int], parameters: Sequence[Parameter]) -> tuple[int, ...]:
    count = len(parameters)
    if not all(-count <= position < count for position in positions):
        raise InvalidInput(f"out_idx is {list(positions)}, but there are {count} parameters")
    resolved = tuple(position % count for position in positions)
    if len(set(resolved)) < len(resolved) or any(parameters[each].shape is None for each in resolved):
        raise InvalidInput(f"out_idx must name different tensors, got {list(positions)}")
    return resolved
