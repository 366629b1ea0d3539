"""`T.print`. Kernels append records to a hidden output, the log, which the call then prints."""

import builtins
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from intarsia.language._buffer import Buffer
from intarsia.language._scalar import Operand, term_of
from intarsia.language._trace import current, statement
from intarsia.language._types import DType


class Message(NamedTuple):
    """What one `T.print` says with each of its records."""

    text: str
    dtype: DType | None
    """None if there is only the text."""
    shape: tuple[int, ...] | None = None
    """That of a tile, if it is constant."""


class LogNeeded(BaseException):
    """Builders know their parameters from the start, so a function that prints is traced again."""


def print(obj: "Buffer | Operand | None" = None, msg: str = "", **hints: object) -> None:
    """Prints a number or each element of a tile, once the call has ended."""
    builder = statement("T.print")
    trace = current()
    if trace.messages is None:
        raise LogNeeded
    if isinstance(obj, str):
        obj, msg = None, obj
    subject = obj.tile if isinstance(obj, Buffer) else term_of(0 if obj is None else obj)
    builder.print(builder.parameter(len(trace.parameters) - 1), len(trace.messages), subject)
    sizes = [extent for extent in obj.shape if isinstance(extent, int)] if isinstance(obj, Buffer) else []
    shape = tuple(sizes) if isinstance(obj, Buffer) and len(sizes) == len(obj.shape) else None
    trace.messages.append(
        Message(msg or f"{trace.origin}:", None if obj is None else DType(subject.type), shape)
    )


def print_log(log: NDArray[np.int32], messages: Sequence[Message]) -> None:
    count = int(log[0, 0])
    records = log[1 : count + 1]
    for record in records:
        text, dtype, shape = messages[record[0]]
        words = [text.rstrip()]
        if (position := int(record[1])) >= 0:
            point = np.unravel_index(position, shape) if shape else [position]
            words.append(f"[{', '.join(map(str, point))}] =")
        if dtype:
            words.append(str(_number(record[2:], dtype)))
        builtins.print(*words)
    if count > len(records):
        builtins.print(f"... and {count - len(records)} more, for which the log had no room")


def _number(words: NDArray[np.int32], dtype: DType) -> Any:
    if dtype == "bool":
        return bool(words[0])
    widened = dtype if dtype.bits >= 32 else "float32" if dtype.is_float else "int32"
    return words.view(widened)[0]
