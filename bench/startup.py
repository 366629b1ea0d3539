"""The time and memory that it takes to open a model and run it, each in a fresh process."""

import multiprocessing
import os
import re
import statistics
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from importlib import import_module
from pathlib import Path

from bench.engines import Engine
from bench.markdown import print_table
from bench.models import MODELS, Feeds, model_path
from bench.settings import Settings
from bench.timing import MIN_ROUNDS

#: Arenas and pools reach their full size within the first few calls.
CALLS = 5


@dataclass(frozen=True)
class Start:
    open_ms: float
    #: Includes the opening, so that work put off until the first call counts too.
    first_result_ms: float
    peak_mib: float


#: The tables, and the field of `Start` that each shows.
TABLES = {
    "Time to open, ms": "open_ms",
    "Time to the first result, ms": "first_result_ms",
    "Peak memory of the process, MiB": "peak_mib",
}


def peak_mib() -> float:
    """The peak resident size. That of `getrusage` will not do, since it starts from the parent's."""
    (kib,) = re.findall(r"VmHWM:\s*(\d+) kB", Path("/proc/self/status").read_text())
    return int(kib) / 1024


def start(engine: Engine, path: Path, threads: int, feeds: Feeds, cache: Path) -> Start:
    os.environ["INTARSIA_CACHE_DIR"] = str(cache)
    import_module(engine.package)
    began = time.perf_counter()
    run = engine.open(path, threads)
    opened = time.perf_counter()
    run(feeds)
    answered = time.perf_counter()
    for _ in range(CALLS - 1):
        run(feeds)
    return Start(1e3 * (opened - began), 1e3 * (answered - began), peak_mib())


def measure(settings: Settings, name: str, threads: int, folder: Path) -> list[list[Start]]:
    """For each column, the start of each round."""
    path, feeds, saved = model_path(name), MODELS[name].feeds(), folder / "model.intarsia"
    settings.intarsia.compile(path, threads).save(saved)
    # Each round has an empty cache, which the first way fills and the second reads.
    caching = replace(settings.intarsia, cache=True)
    ways = [(caching, path), (caching, path), (caching, saved), *((peer, path) for peer in settings.peers)]

    def start_afresh(engine: Engine, file: Path, cache: Path) -> Start:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            return process.submit(start, engine, file, threads, feeds, cache).result()

    caches = (folder / f"cache{index}" for index in range(MIN_ROUNDS))
    rounds = [[start_afresh(engine, file, cache) for engine, file in ways] for cache in caches]
    return [list(column) for column in zip(*rounds, strict=True)]


def report(settings: Settings) -> None:
    threads = max(settings.threads)
    starts = {}
    for name in settings.models:
        with tempfile.TemporaryDirectory() as folder:
            starts[MODELS[name].title] = measure(settings, name, threads, Path(folder))

    columns = ["Model", "Threads", "Compiled", "Cached", "Saved", *(peer.title for peer in settings.peers)]
    for title, field in TABLES.items():
        rows = (
            [model, threads, *(statistics.median(getattr(one, field) for one in way) for way in ways)]
            for model, ways in starts.items()
        )
        print_table(title, columns, rows)
