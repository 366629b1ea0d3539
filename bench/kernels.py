"""Each kernel against its floor: the time that its arithmetic alone would take at the machine's peak."""

import statistics
import time
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from bench.machine import cores, peak_flops
from bench.markdown import print_table
from bench.models import Feeds
from bench.settings import Settings, Workload
from bench.timing import MIN_ROUNDS

if TYPE_CHECKING:
    import intarsia

COLUMNS = ["Kernel", "Layouts", "Time, µs", "Floor, µs", "Gap, µs", "Of peak", "GB/s"]


@dataclass(frozen=True)
class Kernel:
    name: str
    layouts: str
    seconds: float
    floor: float
    bytes: int

    @property
    def gap(self) -> float:
        return self.seconds - self.floor

    def row(self) -> list[object]:
        times = (1e6 * seconds for seconds in (self.seconds, self.floor, self.gap))
        # A launch over an empty range can be shorter than the clock's tick.
        seconds = max(self.seconds, 1e-9)
        return [self.name, self.layouts, *times, f"{self.floor / seconds:.0%}", self.bytes / seconds / 1e9]


def measure(model: "intarsia.Model", feeds: Feeds, peak: float, seconds: float) -> list[Kernel]:
    """Every launch with its median time, in the order of the plan."""
    profiles: list[list[dict[str, Any]]] = []
    deadline = time.perf_counter() + seconds
    while len(profiles) < MIN_ROUNDS or time.perf_counter() < deadline:
        profiles.append(model.profile(feeds)["kernels"])
    return [
        Kernel(
            name=samples[0]["name"],
            layouts=" ".join(samples[0]["layouts"]),
            seconds=statistics.median(sample["seconds"] for sample in samples),
            floor=samples[0]["flops"] / peak,
            bytes=samples[0]["bytes"],
        )
        for samples in zip(*profiles, strict=True)
    ]


def total(kernels: list[Kernel]) -> Kernel:
    return Kernel(
        name=f"All {len(kernels)}",
        layouts="",
        seconds=sum(kernel.seconds for kernel in kernels),
        floor=sum(kernel.floor for kernel in kernels),
        bytes=sum(kernel.bytes for kernel in kernels),
    )


def report(settings: Settings, workload: Workload) -> None:
    path, inputs = workload
    for threads in settings.threads:
        model = settings.intarsia.compile(path, threads)
        for label, feeds in inputs.items():
            kernels = measure(model, feeds, peak_flops() * min(threads, cores()), settings.seconds)
            kernels.sort(key=lambda kernel: kernel.gap, reverse=True)
            rows = (kernel.row() for kernel in [total(kernels), *kernels])
            print_table(f"Kernels of {label}, threads: {threads}", COLUMNS, rows)
