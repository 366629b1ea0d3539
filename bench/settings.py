"""What a run of the benchmark is to measure."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from bench.engines import Engine, Intarsia
from bench.models import Feeds

#: An ONNX file, and the inputs to time it on by the label of their row.
Workload = tuple[Path, dict[str, Feeds]]


@dataclass(frozen=True)
class Settings:
    intarsia: Intarsia
    peers: Sequence[Engine]
    #: Keys of `MODELS`.
    models: Sequence[str]
    threads: Sequence[int]
    #: The batches and lengths for the model whose sizes are free.
    sizes: Sequence[tuple[int, int]]
    #: How long to spend on each figure.
    seconds: float
    #: Whether to follow each table of latencies with the kernels of its rows.
    profile: bool

    @property
    def engines(self) -> list[Engine]:
        return [self.intarsia, *self.peers]
