"""A compiled model."""

import json
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, NoReturn, Self

from numpy.typing import NDArray

from intarsia import _native
from intarsia._arguments import StrPath, as_path
from intarsia._errors import Unsupported


class TensorInfo(NamedTuple):
    """An input or output of a model."""

    name: str
    type: str
    """As NumPy spells it: "float32"."""
    shape: tuple[int | str | None, ...]
    """A free size is the model's label for it, or None."""


class Model:
    """What `compile` and `load` return. Any number of threads may use it at once."""

    def __init__(self, native: _native.Model) -> None:
        self._native = native

    def __repr__(self) -> str:
        return f"<intarsia.Model inputs={self.inputs} outputs={self.outputs}>"

    # A model never changes, so it serves as its own copy.
    def __copy__(self) -> Self:
        return self

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __reduce__(self) -> NoReturn:
        raise Unsupported("a model cannot be pickled; use model.save(path) and intarsia.load(path) instead")

    @property
    def inputs(self) -> list[TensorInfo]:
        return [TensorInfo(*fields) for fields in self._native.inputs()]

    @property
    def outputs(self) -> list[TensorInfo]:
        return [TensorInfo(*fields) for fields in self._native.outputs()]

    @property
    def threads(self) -> int:
        """The most threads that one call uses, the caller's included."""
        return self._native.threads()

    def run(self, feeds: Mapping[str, Any], out: Sequence[Any] | None = None) -> list[NDArray[Any]]:
        """Runs the model without holding the GIL, and returns its outputs in order.

        Args:
            feeds: A NumPy array or DLPack tensor for each input, by name. Types must match exactly.
            out: An array for each output, to be written and returned in place of fresh ones.
                They may share memory with the inputs.
        """
        return self._native.run(feeds, out)

    def save(self, path: StrPath) -> None:
        """Writes a program that `load` opens without compiling. The file appears whole or not at all.

        It replaces only a saved program or an empty file.
        """
        self._native.save(as_path(path))

    def plan(self) -> dict[str, Any]:
        """What the compiler made, as plain data. Its "kernels" list describes each launch."""
        plan: dict[str, Any] = json.loads(self._native.plan())
        return plan

    def profile(self, feeds: Mapping[str, Any], runs: int = 3) -> dict[str, Any]:
        """The plan, with each kernel's median "seconds", and its "flops" and "bytes" on these inputs."""
        profile: dict[str, Any] = json.loads(self._native.profile(feeds, runs))
        return profile
