"""What each optimisation is worth: the latency without it, over the latency with all of them."""

from collections.abc import Iterator
from functools import partial

import intarsia
from bench.accuracy import assert_close
from bench.markdown import print_table
from bench.models import MODELS, model_path
from bench.settings import Settings
from bench.timing import median_seconds


def _measure(settings: Settings, optimization: str, threads: int) -> Iterator[object]:
    yield f"`{optimization}`"
    for name in settings.models:
        feeds = MODELS[name].feeds()
        build = partial(intarsia.compile, model_path(name), threads=threads)
        calls = [partial(model.run, feeds) for model in (build(), build(disable=[optimization]))]
        assert_close(calls[1](), calls[0]())
        whole, without = median_seconds(calls, settings.seconds / 4)
        yield without / whole


def report(settings: Settings) -> None:
    threads = min(settings.threads)
    columns = ["Disabled", *(MODELS[name].title for name in settings.models)]
    rows = (list(_measure(settings, name, threads)) for name in intarsia.optimizations())
    print_table(f"Slowdown without each optimisation, threads={threads}", columns, rows)
