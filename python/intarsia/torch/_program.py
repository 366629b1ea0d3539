"""An exported graph, compiled with one set of weights."""

import shlex
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, fields
from pathlib import Path
from string import ascii_uppercase
from typing import Any, Self

import onnx
import torch

from intarsia._arguments import StrPath
from intarsia._compile import compile
from intarsia._errors import Error, InvalidInput
from intarsia._layouts import Layouts
from intarsia._model import Model
from intarsia.torch._export import Exported, Order
from intarsia.torch._integers import as_sizes
from intarsia.torch._weights import contents

_WEIGHTS_FILE = "weights.bin"

_plans: list[dict[str, Any]] = []


def plans() -> list[dict[str, Any]]:
    """The plan of each program that `torch.compile` has made so far, oldest first. See `Model.plan`."""
    return list(_plans)


@dataclass(frozen=True)
class Options:
    """What `torch.compile` takes in `options`. All but the last are those of `intarsia.compile`."""

    target: str = "cpu"
    layouts: Layouts | None = None
    disable: Iterable[str] = ()
    cache: bool = True
    export_dir: StrPath | None = None
    """Keeps each program's ONNX model in a folder there, with the flags for the `intarsia` command."""

    @classmethod
    def parse(cls, given: Mapping[str, Any]) -> Self:
        known = [field.name for field in fields(cls)]
        if unknown := [name for name in given if name not in known]:
            raise InvalidInput(f"there is no option {unknown[0]!r}; the options are {', '.join(known)}")
        return cls(**given)


class Program:
    def __init__(self, exported: Exported, constants: Mapping[str, torch.Tensor], options: Options) -> None:
        orders = {name: order for name, order in exported.orders.items() if name not in constants}
        io_layouts = {
            name: "".join(ascii_uppercase[axis] for axis in order) for name, order in orders.items()
        }
        with _folder(options.export_dir) as folder:
            path = _write(exported.model, constants, io_layouts, Path(folder))
            self._model = _compile(path, io_layouts, options)
        self._integers = exported.integers
        self._inputs = [
            (name, position, orders.get(name))
            for name, position in exported.tensors.items()
            if name not in constants
        ]
        self._output_axes = [_inverse(orders.get(output.name)) for output in self._model.outputs]
        _plans.append(self._model.plan())

    def run(self, arguments: Sequence[Any]) -> list[torch.Tensor]:
        """Inputs are read where they lie unless they have gaps, and results are not copied."""
        feeds = {name: as_sizes(formula(arguments)) for name, formula in self._integers.items()}
        for name, position, order in self._inputs:
            feeds[name] = _permute(arguments[position].detach(), order)
        results = map(torch.from_numpy, self._model.run(feeds))
        return list(map(_permute, results, self._output_axes))


def _compile(path: Path, io_layouts: Mapping[str, str], options: Options) -> Model:
    try:
        return compile(
            path,
            target=options.target,
            threads=torch.get_num_threads(),  # Dynamo makes a new graph when that changes.
            layouts=options.layouts,
            io_layouts=io_layouts,
            disable=options.disable,
            cache=options.cache,
        )
    except Error as error:
        raise type(error)(str(error).removeprefix(f"{path}: ")) from None  # The file is not the caller's.


def _permute(tensor: torch.Tensor, order: Order | None) -> torch.Tensor:
    return tensor.permute(order) if order else tensor


def _inverse(order: Order | None) -> Order | None:
    return tuple(map(order.index, range(len(order)))) if order else None


def _folder(kept_in: StrPath | None) -> AbstractContextManager[str]:
    if kept_in is None:
        return tempfile.TemporaryDirectory(prefix="intarsia-")
    Path(kept_in).mkdir(parents=True, exist_ok=True)
    return nullcontext(tempfile.mkdtemp(prefix=f"program{len(_plans)}-", dir=kept_in))


def _write(
    outline: onnx.ModelProto,
    constants: Mapping[str, torch.Tensor],
    io_layouts: Mapping[str, str],
    folder: Path,
) -> Path:
    """The weights go into a file of their own, since a protocol buffer holds only 2 GiB."""
    model = onnx.ModelProto()
    model.CopyFrom(outline)
    types = {value.name: value.type.tensor_type.elem_type for value in model.graph.input}
    with (folder / _WEIGHTS_FILE).open("wb") as file:
        for name, tensor in constants.items():
            stored = model.graph.initializer.add(name=name, data_type=types[name], dims=tensor.shape)
            stored.data_location = onnx.TensorProto.EXTERNAL
            place = {"location": _WEIGHTS_FILE, "offset": file.tell(), "length": file.write(contents(tensor))}
            for key, value in place.items():
                stored.external_data.add(key=key, value=str(value))
    (folder / "flags.txt").write_text(shlex.join(f"--io-layout={n}={text}" for n, text in io_layouts.items()))
    (path := folder / "model.onnx").write_bytes(model.SerializeToString())
    return path
