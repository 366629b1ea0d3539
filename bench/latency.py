"""The time of a call, beside the peers': on whole models, on a model with free sizes, and on one node."""

import tempfile
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import onnx.parser

from bench import kernels
from bench.engines import Engine, Intarsia, Outputs
from bench.markdown import print_table
from bench.models import HUB_MINILM, MODELS, model_path
from bench.reference import Reference, assert_layers_right
from bench.settings import Settings, Workload
from bench.timing import median_seconds

UNITS_PER_SECOND = {"ms": 1e3, "µs": 1e6}


def check(engine: Engine, outputs: Outputs, reference: Reference, label: str) -> str:
    """Checking the peers too shows that they compute at the same precision.

    Their int8 sums saturate on some processors. That gives a note for the table, and not an error.
    """
    if reference.is_quantized and not isinstance(engine, Intarsia):
        return "" if reference.is_within_drift(outputs) else " (inexact)"
    reference.check(outputs, f"{engine.title} is wrong on {label}")
    return ""


def measure(settings: Settings, workload: Workload, unit: str) -> Iterator[list[object]]:
    """A row for each thread count and input. Every engine opens the model once for all the inputs."""
    path, inputs = workload
    references = {label: Reference(path, feeds, max(settings.threads)) for label, feeds in inputs.items()}
    for label, feeds in inputs.items():
        if references[label].is_quantized:
            assert_layers_right(path, feeds, lambda names: settings.intarsia.compile(path, 1, names).run)
    for threads in settings.threads:
        runs = [engine.open(path, threads) for engine in settings.engines]
        for label, feeds in inputs.items():
            _, *notes = (
                check(engine, run(feeds), references[label], label)
                for engine, run in zip(settings.engines, runs, strict=True)
            )
            times = median_seconds([partial(run, feeds) for run in runs], settings.seconds)
            speeds = (f"{peer / times[0]:.2f}x{note}" for peer, note in zip(times[1:], notes, strict=True))
            yield [label, threads, *(time * UNITS_PER_SECOND[unit] for time in times), *speeds]


def compare(settings: Settings, title: str, label: str, unit: str, workloads: Sequence[Workload]) -> None:
    columns = [label, "Threads"]
    columns += (f"{engine.title}, {unit}" for engine in settings.engines)
    columns += (f"Speed over {peer.title}" for peer in settings.peers)
    print_table(title, columns, (row for workload in workloads for row in measure(settings, workload, unit)))
    if settings.profile:
        for workload in workloads:
            kernels.report(settings, workload)


def report_models(settings: Settings) -> None:
    workloads = [(model_path(name), {MODELS[name].title: MODELS[name].feeds()}) for name in settings.models]
    compare(settings, "Latency at batch 1", "Model", "ms", workloads)


def report_free_sizes(settings: Settings) -> None:
    inputs = {f"{batch}x{length}": HUB_MINILM.feeds(batch, length) for batch, length in settings.sizes}
    workload = (model_path("minilm_hub"), inputs)
    compare(settings, f"{HUB_MINILM.title}, compiled once", "Batch x length", "ms", [workload])


def report_call_cost(settings: Settings) -> None:
    model = onnx.parser.parse_model("""
        <ir_version: 8, opset_import: ["": 17]>
        relu (float[1, 16] x) => (float[1, 16] y) { y = Relu(x) }
    """)
    inputs = {"Relu of 16 values": {"x": np.linspace(-1, 1, 16, dtype=np.float32)[None]}}
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "relu.onnx")
        onnx.save(model, path)
        compare(settings, "Cost of a call", "Model", "µs", [(path, inputs)])
