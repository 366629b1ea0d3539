"""One way to compile one network, in a process of its own that starts with empty caches."""

import multiprocessing
import os
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import torch

from bench.pytorch.precision import share_of_tolerance, tensors
from bench.pytorch.workloads import WORKLOADS
from bench.timing import time_turn


@dataclass(frozen=True)
class Start:
    first_call_seconds: float
    #: The norm of the difference from eager PyTorch's first result, over the norm of that.
    difference: float
    #: For a float network, its error over what the precision promise allows.
    share_of_tolerance: float | None


class Contestant:
    def __init__(
        self, workload: str, threads: int, folder: Path, backend: str, options: dict[str, Any]
    ) -> None:
        self._process = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
        self.start = self._process.submit(_start, workload, threads, folder, backend, options).result()

    def time_turn(self) -> list[float]:
        return self._process.submit(_time_turn).result()

    def close(self) -> None:
        self._process.shutdown()


#: In a contestant's process, the call that is timed.
_call: Callable[[], object]


def _start(workload: str, threads: int, folder: Path, backend: str, options: dict[str, Any]) -> Start:
    global _call
    # Inductor keeps its compiled headers among the temporary files.
    tempfile.tempdir = tempfile.mkdtemp(dir=folder)
    os.environ |= dict.fromkeys(["INTARSIA_CACHE_DIR", "TORCHINDUCTOR_CACHE_DIR", "TMPDIR"], tempfile.tempdir)
    torch.set_num_threads(threads)
    torch.set_grad_enabled(False)
    # Dynamo reads this too, so it cannot be one of the options.
    torch._inductor.config.freezing = backend == "inductor"
    example = WORKLOADS[workload].example()
    began = time.perf_counter()
    _call = partial(example.call, torch.compile(example.network, backend=backend, options=options))
    result = _call()
    seconds = time.perf_counter() - began
    got, expected = tensors(result)[0], tensors(example.call(example.network))[0]
    share = None if WORKLOADS[workload].quantized else share_of_tolerance(result, example)
    return Start(seconds, float((got - expected).norm() / expected.norm()), share)


def _time_turn() -> list[float]:
    return time_turn(_call)
