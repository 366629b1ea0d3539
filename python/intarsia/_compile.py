"""The ways to get a model, or a kernel of the tile language."""

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Protocol, overload, runtime_checkable

from intarsia import _native
from intarsia._arguments import StrPath, as_options, as_path
from intarsia._errors import InvalidInput
from intarsia._kernel import Kernel, Options
from intarsia._layouts import Layouts, as_layouts
from intarsia._model import Model
from intarsia.language import PrimFunc


@runtime_checkable
class ModelProto(Protocol):
    """An `onnx.ModelProto`, described here so that the onnx package need not be installed."""

    def SerializeToString(self) -> bytes: ...  # noqa: N802


Source = StrPath | bytes | bytearray | memoryview | ModelProto


@overload
def compile(
    model: Source,
    *,
    target: str = ...,
    threads: int | None = ...,
    shapes: Mapping[str, Sequence[int]] | None = ...,
    outputs: Sequence[str] | None = ...,
    layouts: Layouts | None = ...,
    io_layouts: Mapping[str, str] | None = ...,
    disable: Iterable[str] = ...,
    cache: bool = ...,
) -> Model: ...
@overload
def compile(model: PrimFunc, out_idx: int | Sequence[int] | None = None, **options: Any) -> Kernel: ...
def compile(model: Source | PrimFunc, *arguments: Any, **options: Any) -> Model | Kernel:
    """Compiles an ONNX model; or a `T.prim_func`, with the options of `jit`.

    Args:
        model: Its path, its bytes, or an `onnx.ModelProto`. External data needs a path.
        target: "cpu" for this processor, or "cpu:avx2", "cpu:avx2-vnni", "cpu:avx512" or "cpu:avx512-vnni".
        threads: By default, what affinity and the cgroup quota allow. Never changes the results.
        shapes: Fixes the sizes that the model leaves free, by input name, in the model's own axes.
        outputs: Tensors to return, inner ones too, in place of the model's outputs.
        layouts: Pins the data, weight and output layouts of nodes: `{"Conv": ["NHWC", "OHWI"]}`, or a
            function from a `Node` to such a list or None. An entry of None is left to the compiler.
        io_layouts: The layouts in which inputs are passed and outputs returned: `{"x": "NHWC"}`.
        disable: Names from `optimizations()` to turn off.
        cache: Whether to use the compile cache on disk.
    """
    if isinstance(model, PrimFunc):
        return Kernel(model, Options.parse(*arguments, **options))
    return _compile_model(model, *arguments, **options)


def _compile_model(
    model: Source,
    *,
    target: str = "cpu",
    threads: int | None = None,
    shapes: Mapping[str, Sequence[int]] | None = None,
    outputs: Sequence[str] | None = None,
    layouts: Layouts | None = None,
    io_layouts: Mapping[str, str] | None = None,
    disable: Iterable[str] = (),
    cache: bool = True,
) -> Model:
    options = as_options(
        target=target,
        threads=threads,
        shapes={} if shapes is None else shapes,
        outputs=[] if outputs is None else [outputs] if isinstance(outputs, str) else outputs,
        layouts=as_layouts(layouts),
        io_layouts={} if io_layouts is None else io_layouts,
        disable=[disable] if isinstance(disable, str) else disable,
        cache=cache,
    )
    if outputs is not None and len(outputs) == 0:
        raise InvalidInput("outputs must name at least one tensor")
    if isinstance(model, str | os.PathLike):
        return Model(_native.compile_file(as_path(model), options))
    if isinstance(model, bytes | bytearray | memoryview):
        return Model(_native.compile_bytes(bytes(model), options))
    if isinstance(model, ModelProto):
        return Model(_native.compile_bytes(model.SerializeToString(), options))
    raise InvalidInput(f"the model must be a path, bytes or an onnx.ModelProto, got {type(model).__name__}")


def load(path: StrPath, *, threads: int | None = None) -> Model:
    """Opens a saved program. It holds machine code, so trust it as you would a shared library."""
    return Model(_native.load(as_path(path), as_options(threads=threads).threads))


def optimizations() -> list[str]:
    """The names that `compile` accepts in `disable`."""
    return _native.optimizations()
