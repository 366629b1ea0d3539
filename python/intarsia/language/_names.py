"""Python's variables, as a traced function sees them.

The body of a traced loop or branch runs once, whatever the kernel will do. So a plain variable can carry no
value to the next iteration, or out of the region. Such a variable holds a marker, and reading it is an error.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any, NoReturn

from intarsia._errors import InvalidInput
from intarsia.language._buffer import Variable
from intarsia.language._trace import Region, current

Bindings = dict[str, Any]


@dataclass
class Stale:
    """Held after the end of a region by a variable that it assigned."""

    name: str
    region: Region

    def refuse(self, when: str) -> NoReturn:
        raise InvalidInput(
            f"`{self.name}` is assigned in {self.region.description} and read {when}, which a plain Python "
            f"variable cannot do; declare it before with `{self.name} = T.alloc_var(dtype, initial_value)`"
        )


@dataclass
class Unassigned:
    """Stands for the contents of an empty cell."""

    name: str


@dataclass
class Inherited:
    """Held in a loop by a variable that has its value from before. If it is read, it must keep that."""

    value: Any
    first_read: str | None = None


def value_of(held: Any) -> Any:
    """What a variable stands for."""
    while isinstance(held, Inherited):
        held.first_read = held.first_read or current().origin
        held = held.value
    if isinstance(held, Stale):
        held.refuse("after it")
    if isinstance(held, Unassigned):
        raise InvalidInput(
            f"`{held.name}` is read before it is assigned; only T.alloc_var keeps a value between iterations"
        )
    return held


def _unwrapped(held: Any) -> Any:
    """As `value_of`, but it does not count as a read."""
    return _unwrapped(held.value) if isinstance(held, Inherited) else held


def _contents(value: Any) -> list[Any]:
    return list(value.values()) if isinstance(value, dict) else list(value) if isinstance(value, list) else []


class Names:
    """The local variables of one call, which are reached through the cells of a closure over them."""

    def __init__(self, closure: Callable[[], object]) -> None:
        self._cells = dict(zip(closure.__code__.co_freevars, closure.__closure__ or (), strict=True))

    def __getitem__(self, name: str) -> Any:
        value = value_of(self._held(name))
        return value.read() if isinstance(value, Variable) else value

    def __setitem__(self, name: str, value: Any) -> None:
        held = _unwrapped(self._held(name))
        if isinstance(held, Variable) and held.is_alive and not isinstance(value, Variable):
            held.store(value)
        else:
            self._cells[name].cell_contents = value

    def _held(self, name: str) -> Any:
        try:
            return self._cells[name].cell_contents
        except ValueError:  # The cell is empty.
            return Unassigned(name)

    def save(self) -> Bindings:
        bindings = {}
        for name, cell in self._cells.items():
            with suppress(ValueError):
                bindings[name] = cell.cell_contents
        return bindings

    def restore(self, bindings: Bindings) -> None:
        for name, cell in self._cells.items():
            cell.cell_contents = bindings.get(name)
            if name not in bindings:
                del cell.cell_contents

    def changed_since(self, before: Bindings) -> list[str]:
        return [name for name, held in self.save().items() if name not in before or held is not before[name]]

    def watch_containers(self, region: Region) -> Callable[[], None]:
        """Returns a check that no list or dict has changed since, which it would only while tracing."""
        held = {name: _unwrapped(self._held(name)) for name in self._cells}
        contents = {name: _contents(value) for name, value in held.items()}

        def check() -> None:
            for name, value in held.items():
                if list(map(id, _contents(value))) != list(map(id, contents[name])):
                    raise InvalidInput(
                        f"`{name}` is changed in {region.description}, whose body is traced only once; use a "
                        "buffer, or a loop of Python's such as `for i in list(range(n))`"
                    )

        return check

    @contextmanager
    def repeated(self, region: Region) -> Iterator[None]:
        """Watches the body of a loop."""
        before = self.save()
        check_containers = self.watch_containers(region)
        inherited = {name: Inherited(self._held(name)) for name in self._cells}
        self.restore(inherited)
        yield
        check_containers()
        stale = {name: Stale(name, region) for name in self.changed_since(inherited)}
        for name in stale:
            if origin := inherited[name].first_read:
                current().move_to(origin)
                stale[name].refuse("in the next iteration")
        self.restore(before | stale)
