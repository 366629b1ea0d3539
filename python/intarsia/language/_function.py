"""Functions of the tile language, and the annotations of their parameters."""

import functools
import inspect
import sys
from collections import ChainMap
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from types import FrameType
from typing import Any, NamedTuple, TypeVar

from intarsia import _native
from intarsia._errors import InvalidInput
from intarsia.language._buffer import Buffer, Element, Variable, view
from intarsia.language._print import LogNeeded, Message
from intarsia.language._rewrite import rewrite
from intarsia.language._scalar import Index, Scalar, Shape, from_size, sizes_of
from intarsia.language._trace import Trace, tracing
from intarsia.language._types import DType

Result = TypeVar("Result")


@dataclass(frozen=True)
class TensorType:
    """`T.Tensor` itself, or what calling or subscripting it gives."""

    shape: "Shape | None" = None
    dtype: Any = "float32"

    def __call__(
        self, shape: Shape, dtype: Any = "float32", data: Buffer | None = None, *, scope: str = ""
    ) -> Any:
        """The type of a parameter; or given another buffer's `data`, a view of that."""
        return TensorType(shape, dtype) if data is None else view(data, shape, dtype)

    def __getitem__(self, key: Any) -> "TensorType":
        has_dtype = isinstance(key, tuple) and len(key) == 2 and not isinstance(key[1], Scalar | int)
        return TensorType(*key) if has_dtype else TensorType(key)


class Ref:
    """Marks a parameter of a macro as a variable or an element of the caller's, which it may assign to."""


class Parameter(NamedTuple):
    name: str
    dtype: DType
    shape: tuple[Index, ...] | None
    """None for a number."""

    def native(self) -> _native.Parameter:
        return _native.Parameter(self.name, self.dtype, sizes_of(self.shape or ()), self.shape is None)


@dataclass(frozen=True, eq=False, repr=False)
class PrimFunc:
    """A traced function, ready for `intarsia.compile`."""

    name: str
    params: list[Parameter]
    trace: Trace

    @property
    def messages(self) -> list[Message]:
        """If there are any, the kernels have one more parameter, their log."""
        return self.trace.messages or []

    @functools.cached_property
    def text(self) -> str:
        """The traced IR, which is all that decides what it compiles to."""
        return "\n".join(map(str, self.trace.kernels))

    def __str__(self) -> str:
        return self.text

    def __repr__(self) -> str:
        return f"<T.prim_func {self.name}({', '.join(parameter.name for parameter in self.params)})>"


def prim_func(function: Callable[..., object]) -> PrimFunc:
    """Traces a function whose parameters are annotated with `T.Tensor` or a type of number."""
    body = rewrite(function)
    start = Trace()
    start.move_to(f"{function.__code__.co_filename}:{function.__code__.co_firstlineno}")
    scope = _enclosing_scope(function, sys._getframe(1))
    with tracing(start):
        parameters = [
            _parameter(function, each, scope) for each in inspect.signature(function).parameters.values()
        ]
        natives = [parameter.native() for parameter in parameters]
        trace = Trace(natives)
    try:
        _run(body, parameters, trace, start.origin)
    except LogNeeded:
        trace = Trace(natives, has_log=True)
        _run(body, parameters, trace, start.origin)
    return PrimFunc(function.__name__, parameters, trace)


def _run(body: Callable[..., object], parameters: list[Parameter], trace: Trace, origin: str) -> None:
    def argument(position: int) -> Buffer | Scalar:
        if parameters[position].shape is None:
            return Scalar(lambda builder: builder.read(builder.parameter(position), []))
        return Buffer(lambda builder: builder.parameter(position), "global")

    trace.move_to(origin)
    with tracing(trace):
        if body(*map(argument, range(len(parameters)))) is not None:
            raise InvalidInput("a T.prim_func returns nothing; name its results with out_idx")
        if not trace.kernels:
            raise InvalidInput("a T.prim_func needs a `with T.Kernel(...)`")


def _enclosing_scope(function: Callable[..., object], frame: FrameType | None) -> Mapping[str, Any]:
    """The variables that an annotation which is kept as text may name. Closures do not capture them."""
    code = function.__code__
    scopes = []
    while frame:
        holds_function = code.co_qualname.startswith(f"{frame.f_code.co_qualname}.<locals>.")
        if holds_function and frame.f_globals is function.__globals__:
            scopes.append(frame.f_locals)
        frame = frame.f_back
    return ChainMap(*scopes)


def _parameter(
    function: Callable[..., object], declared: inspect.Parameter, scope: Mapping[str, Any]
) -> Parameter:
    name, annotation = declared.name, declared.annotation
    if type(annotation) is str:
        try:
            annotation = eval(annotation, function.__globals__ | dict(scope))
        except NameError as error:
            raise InvalidInput(
                f"the annotation of `{name}` cannot be evaluated: {error}. With `from __future__ import "
                "annotations` it sees only variables that are global, or used by a function still running"
            ) from None
    if declared.kind <= declared.POSITIONAL_OR_KEYWORD:
        if isinstance(annotation, TensorType) and annotation.shape is not None:
            return Parameter(name, DType(annotation.dtype), tuple(map(from_size, sizes_of(annotation.shape))))
        if isinstance(annotation, DType) or annotation in (bool, int, float):
            return Parameter(name, DType(annotation), None)
    raise InvalidInput(
        f"`{name}` must be positional, and annotated with T.Tensor(shape, dtype) or a type such as T.int32"
    )


def macro(function: Callable[..., Result]) -> Callable[..., Result]:
    """Lets a helper use the language's control flow. It is traced at each call, and may return values."""
    body = rewrite(function)
    signature = inspect.signature(function)
    references = [
        name
        for name, parameter in signature.parameters.items()
        if parameter.annotation is Ref or str(parameter.annotation).split(".")[-1] == "Ref"
    ]

    @functools.wraps(function)
    def expand(*arguments: Any, **keywords: Any) -> Result:
        bound = signature.bind(*arguments, **keywords)
        for name in references:
            element = bound.arguments.get(name)
            if not isinstance(element, Element):
                raise InvalidInput(f"`{name}` is a T.Ref, so it takes a variable or an element of a buffer")
            bound.arguments[name] = Variable(element.buffer, element.point)
        result: Result = body(*bound.args, **bound.kwargs)
        return result

    return expand
