"""The `layouts` argument of `compile`."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from intarsia import _native
from intarsia._errors import InvalidInput


class Node(NamedTuple):
    """What a `layouts` function is told about a node of the model."""

    name: str
    """As in a plan. A node that has none is named for its op type and first output: "Conv:y"."""
    op_type: str
    attributes: dict[str, int | float | str | list[int] | list[float]]
    """Those that the model gives, apart from tensors."""
    input_shapes: list[tuple[int | None, ...] | None]
    """None stands for a free size, and for an input that the node leaves out."""


LayoutList = Sequence[str | None]
Layouts = Mapping[str, LayoutList] | Callable[[Node], LayoutList | None]


def as_layouts(layouts: Layouts | None) -> object:
    """Spells None as the extension does: as an empty layout, or an empty list."""
    if isinstance(layouts, Mapping):
        return {op_type: _as_list(entries, repr(op_type)) for op_type, entries in layouts.items()}
    if not callable(layouts):
        return {} if layouts is None else layouts

    def ask(native: _native.Node) -> list[str]:
        node = Node(*native.fields())
        return _as_list(layouts(node), f"node {node.name!r}")

    return ask


def _as_list(entries: object, subject: str) -> list[str]:
    if entries is None:
        return []
    if isinstance(entries, list | tuple):
        texts = ["" if entry is None else entry for entry in entries]
        if all(isinstance(text, str) and text.isascii() for text in texts):
            return texts
    raise InvalidInput(
        f"the layouts of {subject} must be a list such as ['NHWC', 'OHWI'], got {entries!r:.80}"
    )
