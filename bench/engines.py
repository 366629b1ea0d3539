"""Intarsia and its peers behind one interface, each at its best settings for latency.

An engine's package is imported on first use, so that a process holds only the engine that it measures.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Protocol

from numpy.typing import NDArray

from bench.models import Feeds

if TYPE_CHECKING:
    import intarsia

Outputs = Sequence[NDArray[Any]]
Run = Callable[[Feeds], Outputs]


class Engine(Protocol):
    title: ClassVar[str]
    package: ClassVar[str]

    def open(self, path: Path, threads: int) -> Run:
        """Makes the model ready to run."""


@dataclass(frozen=True)
class Intarsia:
    """Compiles an ONNX file, or loads a saved program."""

    title: ClassVar[str] = "Intarsia"
    package: ClassVar[str] = "intarsia"

    target: str = "cpu"
    disable: Sequence[str] = ()
    cache: bool = False

    def compile(self, path: Path, threads: int, outputs: Sequence[str] | None = None) -> "intarsia.Model":
        import intarsia

        return intarsia.compile(
            path, target=self.target, threads=threads, outputs=outputs, disable=self.disable, cache=self.cache
        )

    def open(self, path: Path, threads: int) -> Run:
        import intarsia

        saved = path.suffix == ".intarsia"
        return (intarsia.load(path, threads=threads) if saved else self.compile(path, threads)).run


@dataclass(frozen=True)
class OnnxRuntime:
    title: ClassVar[str] = "ONNX Runtime"
    package: ClassVar[str] = "onnxruntime"

    optimize: bool = True

    def open(self, path: Path | bytes, threads: int) -> Run:
        import onnxruntime

        # The other defaults are the fastest: every graph optimisation, and workers that spin.
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        if not self.optimize:
            options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
        return partial(session.run, [output.name for output in session.get_outputs()])


class OpenVino:
    title: ClassVar[str] = "OpenVINO"
    package: ClassVar[str] = "openvino"

    def open(self, path: Path, threads: int) -> Run:
        import openvino

        settings = {
            "PERFORMANCE_HINT": "LATENCY",
            "INFERENCE_NUM_THREADS": threads,
            # Left alone, it computes in bf16 where the processor can.
            "INFERENCE_PRECISION_HINT": "f32",
        }
        request = openvino.Core().compile_model(path, "CPU", settings).create_infer_request()
        return lambda feeds: request.infer(feeds, share_inputs=True, share_outputs=True).to_tuple()


PEERS: dict[str, Engine] = {peer.package: peer for peer in (OnnxRuntime(), OpenVino())}
