"""What it is worth to run a large batch a few rows at a time."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from bench.markdown import print_table
from bench.models import MODELS, model_path
from bench.settings import Settings
from bench.timing import median_seconds

#: Models whose batch is free, and the sizes of their inputs.
WORKLOADS = [
    ("shufflenet_v2_free", (128,)),
    ("shufflenet_v2_free_int8", (128,)),
    ("minilm_hub", (8, 77)),
    ("minilm_hub", (32, 512)),
]


def _measure(settings: Settings) -> Iterator[list[object]]:
    engines = [
        settings.intarsia,
        replace(settings.intarsia, disable=[*settings.intarsia.disable, "slice-batch"]),
    ]
    for name, size in WORKLOADS:
        feeds = MODELS[name].feeds(*size)
        for threads in settings.threads:
            models = [engine.compile(model_path(name), threads) for engine in engines]
            rows = models[0].profile(feeds, 1).get("slice_rows", size[0])
            sliced, whole = median_seconds([partial(model.run, feeds) for model in models], settings.seconds)
            label = "x".join(map(str, size))
            yield [
                MODELS[name].title,
                label,
                threads,
                rows,
                sliced * 1e3,
                whole * 1e3,
                f"{whole / sliced:.2f}x",
            ]


def report(settings: Settings) -> None:
    columns = ["Model", "Batch", "Threads", "Rows of a slice", "Sliced, ms", "Whole, ms", "Speed over whole"]
    print_table("Large batches", columns, _measure(settings))
