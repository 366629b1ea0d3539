"""Leaves to PyTorch the views and sizes with which a graph ends.

A result that is a view must share memory with its base, at the strides and the offset that eager PyTorch
gives it. Making it costs no copy, whereas a compiled model could only return one.
"""

import operator
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import fx

Compute = Callable[..., Sequence[torch.Tensor]]


def split_off_views(graph: fx.GraphModule, compile_rest: Callable[[fx.GraphModule], Compute]) -> Any:
    """A function that does what `graph` does.

    `compile_rest` gets the graph cut down to return the tensors behind the views. What it gives back is
    called with all the graph's arguments.
    """
    output = graph.graph.output_node()
    views, bases = _behind_views(output)
    outer = fx.Graph()
    copies = {node: outer.placeholder(node.name) for node in graph.graph.find_nodes(op="placeholder")}
    # A module's attribute, so that the generated code can name it.
    call = outer.call_method("__call__", (outer.get_attr("compute"), *copies.values())) if bases else None
    for position, base in enumerate(bases):
        copies[base] = outer.call_function(operator.getitem, (call, position))
    for node in [*views, output]:
        copies[node] = outer.node_copy(node, copies.__getitem__)

    output.args = (tuple(bases),)
    graph.graph.eliminate_dead_code(is_impure_node=lambda node: node.op in ("placeholder", "output"))
    attributes = {"compute": compile_rest(graph)} if bases else {}
    return fx.GraphModule(attributes, outer).forward


def _behind_views(output: fx.Node) -> tuple[list[fx.Node], list[fx.Node]]:
    """The nodes that stay, and the computed tensors that they and the output read, each in graph order."""
    needed = set(output.all_input_nodes)
    views, bases = [], []
    for node in reversed(output.graph.nodes):
        if node not in needed or node.op == "placeholder":
            continue
        if _computes_no_tensor(node):
            views.append(node)
            needed.update(node.all_input_nodes)
        else:
            bases.append(node)
    return views[::-1], bases[::-1]


def _computes_no_tensor(node: fx.Node) -> bool:
    if node.target is operator.getitem:
        return _computes_no_tensor(node.all_input_nodes[0])
    is_number = isinstance(node.meta["val"], (*torch.types.py_sym_types, int, float))
    return is_number or getattr(node.target, "is_view", False)
