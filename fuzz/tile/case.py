"""A kernel as source text, which both the compiler and the oracle run."""

import linecache
import textwrap
from dataclasses import dataclass, field
from typing import Any

TEST = '''\
from fuzz.tile.case import Case
from fuzz.tile.check import check


def test_{name}():
    body = """
{body}
    """
    check(Case({case.tensors}, body, {case.targets}, {case.sizes}))
'''


@dataclass(frozen=True)
class Case:
    tensors: dict[str, tuple[tuple[int | str, ...], str]]
    """The shape and type of each parameter. The kernel returns those whose names start with "result"."""
    body: str
    """Besides `T`, it may call `each_thread`: a `for` over that is one statement of all threads."""
    targets: list[str]
    sizes: dict[str, int] = field(default_factory=dict)
    """The values of the free sizes."""

    @property
    def lines(self) -> list[str]:
        return textwrap.dedent(self.body).strip().splitlines()

    def function(self, **names: Any) -> Any:
        """Defines the kernel as a function whose globals are `names`."""
        parameters = (
            f"{name}: T.Tensor([{', '.join(map(str, shape))}], {dtype!r})"
            for name, (shape, dtype) in self.tensors.items()
        )
        lines = [f"def main({', '.join(parameters)}):\n", *(f"    {line}\n" for line in self.lines)]
        # The language reads a function's source, and remembers it by the file's name.
        file = f"<kernel {hash(tuple(lines)):x}>"
        linecache.cache[file] = (0, None, lines, file)
        exec(compile("".join(lines), file, "exec"), names)
        return names["main"]


def is_result(name: str) -> bool:
    return name.startswith("result")


def as_test(name: str, case: Case) -> str:
    return TEST.format(name=name, case=case, body="\n".join(f"    {line}" for line in case.lines))
