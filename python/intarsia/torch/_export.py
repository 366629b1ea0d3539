"""Turns a functional graph of ATen ops into an ONNX model, node by node, with PyTorch's exporter.

`torch.onnx.export` would trace the graph twice more and then optimise it, which takes longer than compiling.
"""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import onnx
import onnx_ir as ir
import onnxscript
import torch
from onnx_ir.passes.common import InlinePass, RemoveUnusedNodesPass
from torch import fx
from torch.fx.experimental.symbolic_shapes import optimization_hint, statically_known_true
from torch.onnx._internal.exporter import _building, _core, _fx_passes, _tensors

from intarsia._errors import Unsupported
from intarsia.torch._integers import Formula, as_sizes, lift_rounded_sizes
from intarsia.torch._onnx import OPSET, op
from intarsia.torch._translations import find_translation

Order = tuple[int, ...]
"""A tensor's axes, from the outermost in memory to the innermost."""


@dataclass
class Exported:
    """A model that has no weights yet: they are among its inputs."""

    model: onnx.ModelProto
    tensors: dict[str, int] = field(default_factory=dict)
    """For each input that is a tensor, its position among the graph's arguments."""
    integers: dict[str, Formula] = field(default_factory=dict)
    """For each other input, the integer of which `as_sizes` makes it."""
    weights: list[str] = field(default_factory=list)
    """The tensors that may become constants."""
    orders: dict[str, Order] = field(default_factory=dict)
    """For the inputs and outputs that are not in row-major order."""


def export(graph: fx.GraphModule, weights: Collection[int]) -> Exported:
    """`weights` are the positions of the arguments that seldom change."""
    lift_rounded_sizes(graph.graph)
    graph.graph.eliminate_dead_code()
    _check_support(graph.graph)
    _fx_passes.insert_type_promotion_nodes(graph)
    return _Exporter(graph, weights).run()


def _check_support(graph: fx.Graph) -> None:
    refusals: dict[str, None] = {}
    for node in graph.nodes:
        value = node.meta.get("val")
        if node.op == "call_function" and not find_translation(node.target):
            refusals[f"the op {node.target} is not supported"] = None
        if isinstance(value, torch.Tensor) and node.users:
            if value.device.type != "cpu":
                refusals[f"tensors must be on the CPU, not on {value.device}"] = None
            if value.is_complex() or value.layout != torch.strided:
                refusals["complex and sparse tensors are not supported"] = None
    if refusals:
        raise Unsupported("\n".join(refusals))


class _Exporter:
    def __init__(self, module: fx.GraphModule, weights: Collection[int]) -> None:
        self.module = module
        self.weights = weights
        self.arguments = module.graph.find_nodes(op="placeholder")
        self.graph = ir.Graph([], [], nodes=[], name="graph", opset_imports={"": OPSET})
        self.model = ir.Model(self.graph, ir_version=onnx.IR_VERSION)
        self.values: dict[str, Any] = {}
        self.constants: dict[Any, ir.Value] = {}
        self.exported = Exported(onnx.ModelProto())

    def run(self) -> Exported:
        for node in self.module.graph.nodes:
            if node.op == "call_function":
                self._add_call(node)
            elif node.op == "get_attr":
                self._add_constant(node)
            elif node.op == "placeholder" and node.users:
                self._add_argument(node)
        for node in self.module.graph.output_node().args[0]:
            self._add_output(node)
        InlinePass()(self.model)
        RemoveUnusedNodesPass()(self.model)
        ir.serde.serialize_model_into(self.exported.model, self.model)
        return self.exported

    def _add_argument(self, node: fx.Node) -> None:
        value = node.meta["val"]
        if isinstance(value, torch.Tensor):
            self._tensor_argument(node)
        elif isinstance(value, torch.SymInt):
            self.values[node.name] = self._integer_argument(node)
        elif isinstance(value, int):
            self.values[node.name] = value
        else:
            raise Unsupported(f"an argument of type {type(value).__name__} is not supported")

    def _tensor_argument(self, node: fx.Node) -> ir.Value:
        if node.name not in self.values:
            tensor, position = node.meta["val"], self.arguments.index(node)
            self.values[node.name] = self._add_input(node.name, tensor)
            self.exported.tensors[node.name] = position
            self._note_order(node.name, tensor)
            if position in self.weights and all(map(_is_fixed, tensor.shape)):
                self.exported.weights.append(node.name)
        return self.values[node.name]

    def _integer_argument(self, node: fx.Node) -> ir.Value:
        """Reads it from the first tensor that has it as a size, so that the compiler sees them as equal."""
        symbol = node.meta["val"].node.expr
        with self._recording(node):
            if symbol.is_number:
                integer = op.Constant(value_int=int(symbol))
            elif found := self._find_size(symbol):
                integer = op.Gather(op.Shape(self._tensor_argument(found[0])), found[1])
            else:
                carrier = self._add_input(f"{node.name}.sizes", as_sizes(0))
                carrier.shape = ir.Shape([0, None, None])
                self.exported.integers[carrier.name] = Formula(node.meta["val"], node.graph)
                sizes = op.Shape(carrier)
                integer = op.Sub(op.Gather(sizes, 1), op.Gather(sizes, 2))
        _core._set_shape_type(integer, node.meta["val"], complex_to_float=False)
        return integer

    def _find_size(self, symbol: object) -> tuple[fx.Node, int] | None:
        for node in self.arguments:
            for axis, size in enumerate(getattr(node.meta.get("val"), "shape", ())):
                if not _is_fixed(size) and size.node.expr == symbol:
                    return node, axis
        return None

    def _add_input(self, name: str, like: torch.Tensor) -> ir.Value:
        value = _tensors.SymbolicTensor(op, name=name)
        value.dtype = _core.torch_dtype_to_onnx_dtype(like.dtype)
        value.shape = ir.Shape([int(size) if _is_fixed(size) else str(size) for size in like.shape])
        self.graph.inputs.append(value)
        return value

    def _add_constant(self, node: fx.Node) -> None:
        tensor = _core.TorchTensor(getattr(self.module, node.target), node.name)
        value = _tensors.SymbolicTensor(op, node.name, tensor.shape, ir.TensorType(tensor.dtype))
        value.const_value = tensor
        self.graph.register_initializer(value)
        self.values[node.name] = value

    def _add_call(self, node: fx.Node) -> None:
        arguments = _core._convert_fx_arg_to_onnx_arg(node.args, self.values, {})
        keywords = {
            name: _core._convert_fx_arg_to_onnx_arg(value, self.values, {})
            for name, value in node.kwargs.items()
            if value is not None  # Translations have their own ways to say so.
        }
        translate = find_translation(node.target)
        assert translate
        try:
            with self._recording(node):
                result = translate(*arguments, **keywords)
        except Exception as error:
            raise Unsupported(f"this use of the op {node.target} is not supported: {error}") from error
        annotate = _core._set_shape_types if isinstance(result, Sequence) else _core._set_shape_type
        annotate(result, node.meta["val"], complex_to_float=False)
        self.values[node.name] = result

    @contextmanager
    def _recording(self, origin: fx.Node) -> Iterator[None]:
        """Adds the ONNX ops that are called meanwhile, under the name of the node that they stand for."""
        recorder = _building.OpRecorder(op, self.constants)
        with onnxscript.evaluator.default_as(recorder):
            yield
        for index, node in enumerate(recorder.nodes):
            node.name = f"{origin.name}.{index}" if len(recorder.nodes) > 1 else origin.name
        self.graph.extend(recorder.nodes)
        for identifier, function in recorder.functions.items():
            if identifier not in self.model.functions:
                body = ir.serde.deserialize_function(function.to_function_proto())
                body.opset_imports[""] = OPSET
                self.model.functions[identifier] = body

    def _add_output(self, node: fx.Node) -> None:
        # The value may be an input or another output, and so needs a name of its own.
        name = f"output.{len(self.graph.outputs)}"
        identity = ir.node("Identity", [self.values[node.name]], outputs=[ir.Value(name=name)])
        self.graph.append(identity)
        self.graph.outputs.append(identity.outputs[0])
        self._note_order(name, node.meta["val"])

    def _note_order(self, name: str, tensor: torch.Tensor) -> None:
        if order := _memory_order(tensor):
            self.exported.orders[name] = order


def _is_fixed(size: int | torch.SymInt) -> bool:
    return isinstance(size, int) or bool(size.node.expr.is_number)


def _memory_order(tensor: torch.Tensor) -> Order | None:
    """None if it is row-major. Axes that have one element or no stride stay in their places."""
    strides = [optimization_hint(stride) for stride in tensor.stride()]
    free = [
        axis
        for axis, size in enumerate(tensor.shape)
        if strides[axis] != 0 and not statically_known_true(size == 1)
    ]
    ordered = iter(sorted(free, key=lambda axis: -strides[axis]))
    order = tuple(next(ordered) if axis in free else axis for axis in range(tensor.dim()))
    return order if order != tuple(range(tensor.dim())) else None
