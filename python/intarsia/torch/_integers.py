"""Integers that vary between calls and are no size of an input. A model gets them as an empty tensor."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import torch
from torch import fx


def as_sizes(integer: int) -> torch.Tensor:
    """The integer is the second size less the third. Unlike an element, a size may decide a shape."""
    return torch.empty(0, max(integer, 0), max(-integer, 0))


class Formula:
    """Works a symbolic integer out from the arguments of a call."""

    def __init__(self, integer: torch.SymInt, graph: fx.Graph) -> None:
        expression, known = integer.node.expr, _symbols(graph)
        symbols = list(expression.free_symbols)
        self._positions = [known[symbol] for symbol in symbols]
        self._evaluate = lru_cache(lambda *values: int(expression.subs(zip(symbols, values, strict=True))))

    def __call__(self, arguments: Sequence[Any]) -> int:
        return self._evaluate(*(arguments[position] for position in self._positions))


def lift_rounded_sizes(graph: fx.Graph) -> None:
    """Makes an argument of each integer that is rounded from a float, as in `int(size * 1.5)`.

    The compiler's arithmetic on sizes knows only integers. A `Formula` gives the value of such an argument.
    """
    known = _symbols(graph).keys()
    for node in list(graph.nodes):
        value = node.meta.get("val")
        is_rounded = any(
            isinstance(source.meta.get("val"), torch.SymFloat) for source in node.all_input_nodes
        )
        if isinstance(value, torch.SymInt) and is_rounded and value.node.expr.free_symbols <= known:
            with graph.inserting_after(graph.find_nodes(op="placeholder")[-1]):
                argument = graph.placeholder(f"{node.name}_value")
            argument.meta["val"] = value
            node.replace_all_uses_with(argument)


def _symbols(graph: fx.Graph) -> dict[Any, int]:
    """The position of each symbol among the arguments."""
    values = [node.meta.get("val") for node in graph.find_nodes(op="placeholder")]
    return {
        value.node.expr: position
        for position, value in reversed(list(enumerate(values)))
        if isinstance(value, torch.SymInt)
    }
