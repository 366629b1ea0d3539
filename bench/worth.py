"""What each optimisation is worth: the latency without it, over the latency with all of them."""

from collections.abc import Iterator
from functools import cache, partial

import intarsia
from bench.markdown import print_table
from bench.models import MODELS, model_path
from bench.reference import Reference
from bench.settings import Settings
from bench.timing import median_seconds


@cache
def _reference(name: str) -> Reference:
    return Reference(model_path(name), MODELS[name].feeds())


def _measure(settings: Settings, optimization: str, threads: int) -> Iterator[object]:
    yield f"`{optimization}`"
    for name in settings.models:
        feeds = MODELS[name].feeds()
        build = partial(intarsia.compile, model_path(name), threads=threads)
        calls = [partial(model.run, feeds) for model in (build(), build(disable=[optimization]))]
        _reference(name).check(calls[1](), f"Intarsia is wrong without {optimization}")
        whole, without = median_seconds(calls, settings.seconds / 4)
        yield without / whole


def report(settings: Settings) -> None:
    threads = min(settings.threads)
    columns = ["Disabled", *(MODELS[name].title for name in settings.models)]
    rows = (list(_measure(settings, name, threads)) for name in intarsia.optimizations())
    print_table(f"Slowdown without each optimisation, threads={threads}", columns, rows)
