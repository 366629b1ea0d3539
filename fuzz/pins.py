"""Pins random layouts, and checks that the plan has them."""

import random
from dataclasses import replace
from typing import Any

import numpy as np

from fuzz.case import Case, Node, chance, is_fixed
from fuzz.layouts import parse, random_layout
from fuzz.reference import changes_outputs, evaluate

# Users pin these. Any other op may be pinned too, and is less often.
LAYERS = ("Conv", "AveragePool", "MaxPool", "MatMul", "Gemm")


class BrokenPin(AssertionError):
    pass


def with_random_pins(case: Case, rng: random.Random) -> Case:
    tensors = evaluate(case, 0)
    # Shape arithmetic happens at compile time, where no kernel could show a layout.
    shapes = {node.name for node in case.nodes if node.op == "Shape"}
    shapes |= {node.name for node in case.nodes if shapes.intersection(node.inputs[:1])}
    shapes |= {node.name for node in case.nodes if node.op == "Concat" and shapes.intersection(node.inputs)}

    def ranks(node: Node) -> tuple[int, ...]:
        """Of its data, weight and result, with 0 for what cannot be pinned."""
        if node.name in shapes:
            return 0, 0, 0
        weight = tensors[node.inputs[1]].ndim if len(node.inputs) > 1 else 0
        return tensors[node.inputs[0]].ndim, weight if weight > 1 else 0, tensors[node.name].ndim

    def draw(node: Node) -> list[str]:
        if not chance(rng, 0.7 if node.op in LAYERS else 0.1):
            return []
        layouts = [
            random_layout(rng, [True] * rank, node.op == "Conv" and role == 1)
            if rank and chance(rng, 0.5 if role == 2 else 0.9)
            else ""
            for role, rank in enumerate(ranks(node))
        ]
        return layouts[:2] if layouts[1] and not layouts[2] else layouts

    if chance(rng, 0.3):
        case = replace(case, node_layouts={node.name: pin for node in case.nodes if any(pin := draw(node))})
    elif chance(rng, 0.4):
        samples = {node.op: node for node in case.nodes}
        uneven = {node.op for node in case.nodes if ranks(node) != ranks(samples[node.op])}
        pins = {op: pin for op, node in samples.items() if op not in uneven and any(pin := draw(node))}
        case = replace(case, op_layouts=pins)

    if chance(rng, 0.25):
        # Blocks would hide the free size of an input's axis, so the compiler refuses them there.
        ports = {name: [is_fixed([size]) for size in tensor.shape] for name, tensor in case.inputs.items()}
        ports |= {name: [True] * tensors[name].ndim for name in case.outputs}
        layouts = {
            name: random_layout(rng, axes) for name, axes in ports.items() if axes and chance(rng, 0.7)
        }
        case = replace(case, io_layouts=layouts)
    return case


def pin_options(case: Case) -> dict[str, Any]:
    """The arguments of `intarsia.compile` that the case uses."""
    layouts = (lambda node: case.node_layouts.get(node.name)) if case.node_layouts else case.op_layouts
    return {
        name: value for name, value in {"layouts": layouts, "io_layouts": case.io_layouts}.items() if value
    }


def _are_dead(case: Case, names: list[str]) -> bool:
    """As when a slice of a concatenation misses its piece. The compiler may then leave these tensors out."""
    return not changes_outputs(case, lambda _, name, y: np.asarray(y == 0, y.dtype) if name in names else y)


def check_pins(case: Case, plan: dict[str, Any]) -> None:
    """Each pin must show in one of its node's kernels, and a layer's data and weight pins in the same."""
    for node in case.nodes:
        pin = case.node_layouts.get(node.name) or case.op_layouts.get(node.op, [])
        shown = [kernel["layouts"] for kernel in plan["kernels"] if node.name in kernel["nodes"]]
        is_one_kernel = node.op in LAYERS and "compose-views" not in case.disable
        for part in (pin[:2], pin[2:]) if is_one_kernel else [[layout] for layout in pin]:
            wanted = {parse(layout) for layout in part if layout}
            if not wanted or any(wanted <= set(map(parse, layouts)) for layouts in shown):
                continue
            is_first_of_several = len(node.outputs) > 1 and part == pin[-1:] and len(pin) > 1
            if (shown and not is_first_of_several) or not _are_dead(
                case, node.outputs[: 1 if shown else None]
            ):
                raise BrokenPin(f"{node.op} {node.name} is pinned to {pin}, but its kernels have {shown}")
