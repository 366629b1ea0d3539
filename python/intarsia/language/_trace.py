"""The state of the function that is being traced."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import TYPE_CHECKING, Generic, TypeVar

from intarsia import _native
from intarsia._errors import Error, InvalidInput

if TYPE_CHECKING:
    from intarsia.language._print import Message

Native = TypeVar("Native")
_HAS_LINE = re.compile(r"[^:]+:\d+: ")


@dataclass
class Region:
    """The body of a kernel, of a loop or of a branch."""

    description: str
    is_open: bool = True


class Trace:
    """Gathers the kernels of one function."""

    def __init__(self, parameters: Sequence[_native.Parameter] = (), has_log: bool = False) -> None:
        self.parameters = [*parameters, _native.Parameter.log("printed")] if has_log else parameters
        self.messages: list[Message] | None = [] if has_log else None
        self.kernels: list[_native.Function] = []
        # Between kernels, a builder whose ops are thrown away still gives types and shapes.
        self.builder = self._idle_builder = _native.Builder(self.parameters, [_native.Expr(1)], 1)
        self.regions: list[Region] = []
        self.threads: Sequence[int] = ()
        self.origin = ""
        self.statement_count = 0

    def move_to(self, origin: str) -> None:
        """Says from which "file:line" the next ops and errors come."""
        self.origin = origin
        self.builder.set_origin(origin)

    def kernel_builder(self, subject: str) -> _native.Builder:
        if not self.regions:
            raise InvalidInput(f"{subject} must be inside `with T.Kernel(...)`")
        return self.builder

    def open_kernel(self, builder: _native.Builder, threads: Sequence[int]) -> None:
        if self.regions:
            raise InvalidInput("one T.Kernel cannot be inside another")
        self.builder, self.threads = builder, threads
        self.move_to(self.origin)
        self.enter("kernel")

    def close_kernel(self) -> None:
        self.leave()
        self.kernels.append(self.builder.finish())
        self.builder = self._idle_builder

    def enter(self, kind: str) -> Region:
        self.regions.append(Region(f"the {kind} at {self.origin}"))
        return self.regions[-1]

    def leave(self) -> None:
        self.regions.pop().is_open = False


_active: ContextVar[Trace | None] = ContextVar("trace", default=None)


def current() -> Trace:
    """Outside any function, an empty trace serves for arithmetic on sizes."""
    return _active.get() or Trace()


def statement(subject: str) -> _native.Builder:
    """The builder, for something that has an effect."""
    trace = current()
    trace.statement_count += 1
    return trace.kernel_builder(subject)


@contextmanager
def tracing(trace: Trace) -> Iterator[None]:
    """Makes `trace` the current one, and puts the user's line before any error."""
    token = _active.set(trace)
    try:
        yield
    except Error as error:
        if not _HAS_LINE.match(str(error)):
            error.args = (f"{trace.origin}: {error}",)
        raise
    finally:
        _active.reset(token)


class Scoped(Generic[Native]):
    """A term or a tile, which is valid until the end of the region that made it.

    Each kernel has a builder of its own, so what was made outside them all is made again at each use.
    """

    def __init__(self, make: Callable[[_native.Builder], Native]) -> None:
        trace = current()
        self.first = make(trace.builder)
        self.region = trace.regions[-1] if trace.regions else None
        is_portable = isinstance(self.first, _native.Term) and not self.first.is_op
        self._remake = None if self.region or is_portable else make

    def get(self) -> Native:
        if self._remake:
            return self._remake(current().builder)
        if self.region and not self.region.is_open:
            raise InvalidInput(
                f"a value from {self.region.description} is used after its end; "
                "keep it in T.alloc_var or in a buffer"
            )
        return self.first
