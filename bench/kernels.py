"""Each kernel against its floor: the time that its arithmetic alone would take at the machine's peak."""

from dataclasses import dataclass
from functools import partial

import intarsia
from bench.machine import cores, peak_flops
from bench.markdown import print_table
from bench.models import Feeds
from bench.settings import Settings, Workload
from bench.timing import MIN_ROUNDS, time_turn

MAX_RUNS = 1000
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


def measure(model: intarsia.Model, feeds: Feeds, seconds: float) -> list[Kernel]:
    """Every launch with its median time over about `seconds` of runs."""
    latency = min(time_turn(partial(model.run, feeds)))
    runs = min(max(MIN_ROUNDS, round(seconds / latency)), MAX_RUNS)
    peak = peak_flops() * min(model.threads, cores())
    return [
        Kernel(each["name"], " ".join(each["layouts"]), each["seconds"], each["flops"] / peak, each["bytes"])
        for each in model.profile(feeds, runs)["kernels"]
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
            kernels = measure(model, feeds, settings.seconds)
            kernels.sort(key=lambda kernel: kernel.gap, reverse=True)
            rows = (kernel.row() for kernel in [total(kernels), *kernels])
            print_table(f"Kernels of {label}, threads: {threads}", COLUMNS, rows)
