"""Control flow, as rewritten functions call it. On Python's values it is Python's; on others it is traced."""

import builtins
from collections.abc import Callable, Iterator
from typing import Any, Self

from intarsia._errors import InvalidInput, Unsupported
from intarsia.language import _loops, _math
from intarsia.language._buffer import Variable
from intarsia.language._memory import alloc_var
from intarsia.language._names import Names, Stale, value_of
from intarsia.language._scalar import Scalar, apply, cast
from intarsia.language._trace import current

Thunk = Callable[[], Any]


class Frame:
    """One call of a rewritten function."""

    def __init__(self, file: str, closure: Thunk) -> None:
        self.names = Names(closure)
        self.trace = current()
        self._file = file
        self._caller = self.trace.origin
        self._depth = max(len(self.trace.regions), 1)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: type[BaseException] | None, *details: object) -> None:
        if error is None:
            self.trace.move_to(self._caller)

    def at(self, line: int) -> None:
        self.trace.move_to(f"{self._file}:{line}")

    def result(self, value: Any) -> Any:
        if len(self.trace.regions) > self._depth:
            raise Unsupported(f"cannot return from inside {self.trace.regions[-1].description}")
        return value

    def branch(self, condition: Any) -> "Branch | TracedBranch":
        return TracedBranch(self, condition) if isinstance(condition, Scalar) else Branch(condition)

    def loop(self, has_break: bool, has_continue: bool) -> "Loop":
        return Loop(self, has_break, has_continue)

    def counting(self, function: Any) -> Any:
        """The function that the head of a `for` calls."""
        return _loops.serial if function is builtins.range and self.trace.regions else function

    @staticmethod
    def load(held: Any) -> Any:
        value = value_of(held)
        if isinstance(value, Variable):
            return value.read()
        return _math.minimum if value is builtins.min else _math.maximum if value is builtins.max else value

    @staticmethod
    def negate(operand: Any) -> Any:
        return apply("not", operand) if isinstance(operand, Scalar) else not operand

    def both(self, left: Any, right: Thunk) -> Any:
        if isinstance(left, Scalar):
            return _math.all_of(left, self._speculate(right))
        return left and right()

    def either(self, left: Any, right: Thunk) -> Any:
        if isinstance(left, Scalar):
            return _math.any_of(left, self._speculate(right))
        return left or right()

    def choose(self, condition: Any, then: Thunk, otherwise: Thunk) -> Any:
        if isinstance(condition, Scalar):
            return apply("select", condition, self._speculate(then), self._speculate(otherwise))
        return then() if condition else otherwise()

    def chain(self, left: Any, *links: tuple[Callable[[Any, Any], Any], Thunk]) -> Any:
        """`a < b < c`, with a comparison and its right operand in each link."""
        (compare, operand), *rest = links
        right = operand()
        holds = compare(left, right)
        return self.both(holds, lambda: self.chain(right, *rest)) if rest else holds

    def _speculate(self, operand: Thunk) -> Any:
        """Computes what Python might have skipped. Reads cannot fail, so only effects would show."""
        count = self.trace.statement_count
        value = operand()
        if self.trace.statement_count != count:
            raise Unsupported("an operand that may be skipped cannot store; use an `if` statement")
        return value


class Branch:
    """An `if` that Python decides."""

    def __init__(self, condition: Any) -> None:
        self._holds = bool(condition)

    def takes(self, side: bool) -> bool:
        return side == self._holds

    def close(self) -> None:
        pass


class TracedBranch:
    """An `if` that the kernel decides. Both sides are traced, each from the same variables."""

    def __init__(self, frame: Frame, condition: Scalar) -> None:
        self._names, self._trace = frame.names, frame.trace
        self._trace.kernel_builder("an `if` on a traced value").open_if(cast(condition, "bool").term)
        self._origin = self._trace.origin
        self._region = self._trace.enter("`if`")
        self._before = self._names.save()
        self._check_containers = self._names.watch_containers(self._region)
        self._assigned: list[str] = []

    def takes(self, side: bool) -> bool:
        if not side:
            self._end_side()
            self._trace.builder.open_else()
            self._trace.enter("`if`")
        return True

    def close(self) -> None:
        self._end_side()
        self._trace.builder.close()
        self._names.restore(self._before | {name: Stale(name, self._region) for name in self._assigned})

    def _end_side(self) -> None:
        self._assigned += self._names.changed_since(self._before)
        self._names.restore(self._before)
        self._trace.leave()
        self._trace.move_to(self._origin)
        self._check_containers()


class Loop:
    """A `for` or a `while`. In one that is traced, `break` and `continue` clear flags that guard the rest."""

    def __init__(self, frame: Frame, has_break: bool, has_continue: bool) -> None:
        self._frame, self._trace = frame, frame.trace
        self._has_break, self._has_continue = has_break, has_continue
        self._origin = self._trace.origin
        self._depth = len(self._trace.regions)
        self._unbroken: Variable | None = None
        self._running: Variable | None = None
        self._has_jumped = False

    def over(self, iterable: Any) -> Any:
        return self._trace_for(iterable) if isinstance(iterable, _loops.Range) else iterable

    def as_long_as(self, condition: Thunk) -> Iterator[None]:
        while not isinstance(holds := condition(), Scalar):
            if not holds:
                return
            yield
            self._trace.move_to(self._origin)
        yield from self._trace_while(holds, condition)

    def forever(self) -> Iterator[None]:
        """`while True`, which in a kernel is traced."""
        if not self._has_break and self._trace.regions:
            raise InvalidInput("this loop never ends")
        return self.as_long_as(lambda: cast(True, "bool") if self._trace.regions else True)

    def jump(self, is_break: bool) -> bool:
        """Whether Python itself must jump."""
        if self._running is None:
            if len(self._trace.regions) > self._depth:
                raise Unsupported(
                    "only a traced loop can be left on a traced condition; use range or T.serial"
                )
            return True
        self._running.store(False)
        if is_break and self._unbroken is not None:
            self._unbroken.store(False)
        self._has_jumped = True
        return False

    def is_running(self) -> Any:
        """Whether this iteration has not jumped."""
        return self._running.read() if self._running is not None and self._has_jumped else True

    def _trace_for(self, loops: _loops.Range) -> Iterator[Any]:
        if self._has_break and loops.is_parallel:
            raise InvalidInput("a parallel loop has no order, so it cannot `break`")
        if self._has_break:
            self._unbroken = alloc_var("bool", True)
        region = self._trace.enter("loop")
        counters = loops.open(self._trace.builder)
        with self._frame.names.repeated(region):
            yield from self._iteration(counters, self._unbroken)
        self._close(loops.depth)

    def _trace_while(self, holds: Scalar, condition: Thunk) -> Iterator[None]:
        flag = alloc_var("bool", holds)
        if self._has_break:
            self._unbroken = flag
        self._trace.builder.open_while(flag.buffer.tile)
        region = self._trace.enter("loop")
        with self._frame.names.repeated(region):
            yield from self._iteration(None, None)
            guard = self._frame.branch(flag.read() if self._has_break else True)
            flag.store(condition())
            guard.close()
        self._close(1)

    def _iteration(self, counters: Any, condition: Variable | None) -> Iterator[Any]:
        guard = self._frame.branch(True if condition is None else condition.read())
        if self._has_break or self._has_continue:
            self._running = alloc_var("bool", True)
        yield counters
        guard.close()
        self._trace.move_to(self._origin)

    def _close(self, depth: int) -> None:
        self._trace.leave()
        for _ in range(depth):
            self._trace.builder.close()
