"""Simpler variants of a case, the boldest first. Many are invalid, which is for the caller to find out."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from fuzz.case import Case, Constant, Node, Shape, Size, Uniform, is_fixed, shape_of, size_in, size_of
from fuzz.layouts import without_blocks
from fuzz.reference import evaluate


def _without(table: dict[str, Any], key: str) -> dict[str, Any]:
    return {other: value for other, value in table.items() if other != key}


def fewer_outputs(case: Case) -> Iterator[Case]:
    for node in case.nodes:
        yield replace(case, outputs=node.outputs)
    if len(case.outputs) > 1:
        for name in case.outputs:
            yield replace(case, outputs=[other for other in case.outputs if other != name])


def fewer_nodes(case: Case) -> Iterator[Case]:
    """Replaces a node's results by new inputs, or its first result by a tensor from before it."""
    runs = [evaluate(case, run) for run in case.runs]
    for node in reversed(case.nodes):
        others = [other for other in case.nodes if other is not node]
        inputs = {
            name: Uniform.of(shape_of([tensors[name] for tensors in runs]), str(runs[0][name].dtype))
            for name in node.outputs
        }
        outputs = [name for name in case.outputs if name not in inputs]
        yield replace(case, nodes=others, inputs=case.inputs | inputs, outputs=outputs)

        earlier = [*case.inputs, *(other.name for other in case.nodes[: case.nodes.index(node)])]
        alike = [name for name in earlier if runs[0][name].shape == runs[0][node.name].shape]
        for source in dict.fromkeys([node.inputs[0], *alike]):
            rename = {node.name: source}
            nodes = [replace(other, inputs=[rename.get(x, x) for x in other.inputs]) for other in others]
            outputs = list(dict.fromkeys(rename.get(name, name) for name in case.outputs))
            yield replace(case, nodes=nodes, outputs=outputs)


def _simpler_node(node: Node) -> Iterator[Node]:
    for name in node.attributes:
        # The guards of the reference read the first, and the second keeps rounding small.
        if name not in ("kernel_shape", "epsilon"):
            yield replace(node, attributes=_without(node.attributes, name))
    if node.op == "Concat" and len(node.inputs) > 1:
        for i in range(len(node.inputs)):
            yield replace(node, inputs=node.inputs[:i] + node.inputs[i + 1 :])
    elif len(node.inputs) > 2:
        yield replace(node, inputs=node.inputs[:-1])


def simpler_nodes(case: Case) -> Iterator[Case]:
    for node in case.nodes:
        for simpler in _simpler_node(node):
            yield replace(case, nodes=[simpler if other is node else other for other in case.nodes])


def _simpler_pins(pins: dict[str, list[str]]) -> Iterator[dict[str, list[str]]]:
    for key, pin in pins.items():
        yield _without(pins, key)
        entries = [*pin, ""][:3]  # The second of only two may be taken for the output's.
        for role, layout in enumerate(entries):
            for simpler in sorted({"", without_blocks(layout)} - {layout}):
                yield pins | {key: [*entries[:role], simpler, *entries[role + 1 :]]}


def fewer_options(case: Case) -> Iterator[Case]:
    yield replace(case, verify=False)
    yield replace(case, threads=1)
    for name in case.disable:
        yield replace(case, disable=[other for other in case.disable if other != name])
    for name, layout in case.io_layouts.items():
        yield replace(case, io_layouts=_without(case.io_layouts, name))
        yield replace(case, io_layouts=case.io_layouts | {name: without_blocks(layout)})
    yield from (replace(case, op_layouts=pins) for pins in _simpler_pins(case.op_layouts))
    yield from (replace(case, node_layouts=pins) for pins in _simpler_pins(case.node_layouts))


def _resized(case: Case, resize: Callable[[int], int]) -> Case:
    """Changes every number that may be a size: in shapes, in lists, in bounds of indices, and of groups."""

    def size(old: Size) -> Size:
        return size_of([resize(size_in(run, old)) for run in (0, 1)])

    def tensor(old: Uniform) -> Uniform:
        new = replace(old, shape=tuple(map(size, old.shape)))
        if "int" in old.dtype and old.low == -old.high - 1 != -128:
            return replace(new, low=-resize(int(-old.low)), high=resize(int(-old.low)) - 1)
        return new

    def constant(old: Constant) -> Constant:
        return [resize(n) if n > 1 else n for n in old] if isinstance(old, list) else tensor(old)

    def node(old: Node) -> Node:
        attributes = dict(old.attributes)
        if "group" in attributes:
            attributes["group"] = resize(attributes["group"])
        if "kernel_shape" in attributes:
            attributes["kernel_shape"] = [resize(taps) for taps in attributes["kernel_shape"]]
        return replace(old, attributes=attributes)

    return replace(
        case,
        inputs={name: tensor(old) for name, old in case.inputs.items()},
        constants={name: constant(old) for name, old in case.constants.items()},
        nodes=list(map(node, case.nodes)),
    )


def _resizings(old: int, new: int) -> Iterator[Callable[[int], int]]:
    """Other sizes may be multiples of the one that shrinks, or sums with it, and must then follow."""
    yield lambda size: new if size == old else size
    yield lambda size: size // old * new if size % old == 0 else size
    yield lambda size: size - old + new if size >= old else size


def _below(size: int) -> list[int]:
    return sorted({new for new in (1, 2, size // 2, size - 1) if 0 < new < size})


def _smaller_shapes(shape: Shape) -> Iterator[Shape]:
    for axis, size in enumerate(shape):
        for new in _below(size) if isinstance(size, int) else size:
            yield (*shape[:axis], new, *shape[axis + 1 :])


def smaller_sizes(case: Case) -> Iterator[Case]:
    if not all(is_fixed(tensor.shape) for tensor in case.inputs.values()):
        for run in case.runs:
            inputs = {
                name: replace(tensor, shape=tuple(size_in(run, size) for size in tensor.shape))
                for name, tensor in case.inputs.items()
            }
            yield replace(case, inputs=inputs)
    tensors = [x for x in (case.inputs | case.constants).values() if isinstance(x, Uniform)]
    sizes = {size_in(run, size) for tensor in tensors for size in tensor.shape for run in case.runs}
    for old in sorted(sizes, reverse=True):
        for new in _below(old):
            yield from (_resized(case, resize) for resize in _resizings(old, new))
    for name, tensor in case.inputs.items():
        for shape in _smaller_shapes(tensor.shape):
            yield replace(case, inputs=case.inputs | {name: replace(tensor, shape=shape)})


EDITS = (fewer_outputs, fewer_nodes, fewer_options, simpler_nodes, smaller_sizes)
