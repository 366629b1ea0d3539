"""What a model's outputs are compared with.

A quantised network rounds after every layer. A value near a tie may go either way, and later layers amplify
that, so two right engines give different outputs. Such a network therefore gets two checks: each layer must
be within a step of the reference on the same inputs, and the outputs must be about as near to the reference
as the reference stays to itself when only the ties change.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper

from bench.accuracy import assert_close, assert_within_a_step
from bench.engines import OnnxRuntime, Outputs, Run
from bench.models import Feeds

#: The relative change of the scales that stands for another order of rounding: a few float32 steps.
NUDGE = 1e-6
DRAWS = 3
#: How much further than the largest draw an engine may be.
MARGIN = 1.5


def _rounded_tensors(model: onnx.ModelProto) -> list[str]:
    constants = {tensor.name for tensor in model.graph.initializer}
    return [
        name
        for node in model.graph.node
        if node.op_type.startswith(("Quantize", "DynamicQuantizeLinear", "QLinear", "QGemm"))
        and not constants.issuperset(node.input)
        for name in node.output
    ]


def run_plainly(model: onnx.ModelProto, feeds: Feeds) -> Outputs:
    """Unoptimised, ONNX Runtime computes a QDQ file in floats. Its int8 kernels saturate on AVX2."""
    return OnnxRuntime(optimize=False).open(model.SerializeToString(), threads=1)(feeds)


def _nudged(path: Path, seed: int) -> onnx.ModelProto:
    model, random = onnx.load(path), np.random.default_rng(seed)
    for tensor in model.graph.initializer:
        if tensor.data_type == onnx.TensorProto.FLOAT:
            values = numpy_helper.to_array(tensor)
            moved = np.asarray(values * (1 + random.uniform(-NUDGE, NUDGE, values.shape)), np.float32)
            tensor.CopyFrom(numpy_helper.from_array(moved, tensor.name))
    return model


def _distance(got: NDArray[Any], want: NDArray[Any]) -> float:
    return float(np.linalg.norm(got.astype(np.float64) - want))


def assert_layers_right(path: Path, feeds: Feeds, open_for: Callable[[list[str]], Run]) -> None:
    """`open_for` compiles the model for the given outputs. Every layer of the reference reads its results."""
    model = onnx.load(path)
    graph = model.graph
    rounded = _rounded_tensors(model)
    names = list(dict.fromkeys([*rounded, *(output.name for output in graph.output)]))
    results = dict(zip(names, open_for(names)(feeds), strict=True))

    renamed = {name: f"{name} of the reference" for name in rounded}
    for node in graph.node:
        node.output[:] = [renamed.get(name, name) for name in node.output]
    for name in rounded:
        element = helper.np_dtype_to_tensor_dtype(results[name].dtype)
        graph.input.append(helper.make_tensor_value_info(name, element, results[name].shape))
    del graph.output[:], graph.value_info[:]
    graph.output.extend(helper.make_empty_tensor_value_info(renamed.get(name, name)) for name in names)

    expected = run_plainly(model, feeds | {name: results[name] for name in rounded})
    for (name, got), want in zip(results.items(), expected, strict=True):
        if np.issubdtype(want.dtype, np.floating):
            assert_close([got], [want], name)
        else:
            assert_within_a_step(got, want, name)


class Reference:
    """The outputs that ONNX Runtime gives for one set of inputs."""

    def __init__(self, path: Path, feeds: Feeds, threads: int = 1) -> None:
        model = onnx.load(path)
        self.is_quantized = bool(_rounded_tensors(model))
        if not self.is_quantized:
            self._outputs = OnnxRuntime().open(path, threads)(feeds)
            return
        self._outputs = run_plainly(model, feeds)
        draws = (run_plainly(_nudged(path, seed), feeds) for seed in range(DRAWS))
        self._drifts = np.max([list(map(_distance, draw, self._outputs)) for draw in draws], axis=0)

    def is_within_drift(self, outputs: Outputs) -> bool:
        return all(
            (got.dtype, got.shape) == (want.dtype, want.shape) and _distance(got, want) <= MARGIN * drift
            for got, want, drift in zip(outputs, self._outputs, self._drifts, strict=True)
        )

    def check(self, outputs: Outputs, context: str = "") -> None:
        if not (self.is_quantized and self.is_within_drift(outputs)):
            assert_close(outputs, self._outputs, context)
