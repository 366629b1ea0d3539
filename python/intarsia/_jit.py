"""`intarsia.jit`."""

import functools
from collections.abc import Callable
from typing import Any, overload

from intarsia._errors import InvalidInput
from intarsia._kernel import Kernel, Options
from intarsia.language._function import PrimFunc


class JitFunction:
    """A function that returns a `T.prim_func`, made to return its kernel."""

    def __init__(self, function: Callable[..., PrimFunc], options: Options) -> None:
        functools.update_wrapper(self, function)
        self.function, self.options = function, options

    def __call__(self, *arguments: Any, **keywords: Any) -> Kernel:
        return Kernel(self.get_tir(*arguments, **keywords), self.options)

    def __get__(self, instance: object, owner: type | None = None) -> Callable[..., Kernel]:
        return self if instance is None else functools.partial(self, instance)

    def get_tir(self, *arguments: Any, **keywords: Any) -> PrimFunc:
        """The traced function, which `intarsia.compile` takes with any other options."""
        traced = self.function(*arguments, **keywords)
        if not isinstance(traced, PrimFunc):
            raise InvalidInput(f"{self.function.__name__} must return a T.prim_func, got {traced!r:.80}")
        return traced


@overload
def jit(function: PrimFunc, /, **options: Any) -> Kernel: ...
@overload
def jit(function: Callable[..., PrimFunc], /, **options: Any) -> JitFunction: ...
@overload
def jit(**options: Any) -> Callable[[Callable[..., PrimFunc]], JitFunction]: ...
def jit(function: Any = None, /, **options: Any) -> Any:
    """Decorates a function that returns a `T.prim_func`, so that it returns a kernel.

    Each call traces anew, so a changed closure or helper is never missed. Only new IR is compiled.

    Args:
        out_idx: The positions of the parameters that a call returns, and does not take.
        target: "cpu", "webgpu", "cuda", or one such as "cpu:avx2" or "cuda:sm_90". By default a kernel runs
            where its tensors are, and the simulator's is "cuda:sm_80".
        simulate: Whether calls go to the simulator, which finds races and needs no GPU.
        threads: The most processor threads that a call uses.
        disable: Names of optimisations to turn off.
        cache: Whether to keep and reuse compiled kernels.
        pass_configs: Hints, as are TileLang's other arguments. Only "tl.disable_thread_storage_sync" has an
            effect: the compiler then adds no barriers.
    """
    parsed = Options.parse(**options)

    def decorate(subject: Any) -> Kernel | JitFunction:
        if not (callable(subject) or isinstance(subject, PrimFunc)):
            raise InvalidInput(f"jit takes a function, and its options by keyword; got {subject!r:.80}")
        return Kernel(subject, parsed) if isinstance(subject, PrimFunc) else JitFunction(subject, parsed)

    return decorate if function is None else decorate(function)
