"""Turns arguments into what the extension takes, and refuses the wrong ones by name."""

import os
from typing import TypeVar

from intarsia import _native
from intarsia._errors import InvalidInput

StrPath = str | os.PathLike[str]
Options = TypeVar("Options", _native.Options, _native.TileOptions)

_EXPECTED = {
    "target": "a str",
    "threads": "an int or None",
    "shapes": "a dict from input names to lists of sizes",
    "outputs": "a list of tensor names",
    "layouts": "a dict from op types to lists of layouts, or a function of a node",
    "io_layouts": "a dict from input and output names to layouts",
    "disable": "a list of names",
    "simulate": "a bool",
    "cache": "a bool",
}


def as_options(**values: object) -> _native.Options:
    return set_options(_native.Options(), **values)


def set_options(options: Options, **values: object) -> Options:
    for name, value in values.items():
        try:
            setattr(options, name, value)
        except TypeError:
            raise InvalidInput(f"{name} must be {_EXPECTED[name]}, got {value!r}") from None
    return options


def as_path(path: object) -> StrPath:
    if not isinstance(path, str | os.PathLike) or b"\0" in os.fsencode(path):
        raise InvalidInput(f"expected a path, got {path!r:.80}")
    return path
