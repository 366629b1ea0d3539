"""Whether the thread count changes a single bit of a model's outputs."""

from bench.accuracy import bits
from bench.markdown import print_table
from bench.models import MODELS, model_path
from bench.settings import Settings

#: 3 and 7 divide few loops evenly, and outnumber the cores of a small machine.
THREAD_COUNTS = (1, 2, 3, 7)


def same_bits(settings: Settings, name: str) -> bool:
    path, feeds = model_path(name), MODELS[name].feeds()
    return len({bits(settings.intarsia.open(path, threads)(feeds)) for threads in THREAD_COUNTS}) == 1


def report(settings: Settings) -> None:
    verdicts = {MODELS[name].title: "yes" if same_bits(settings, name) else "no" for name in settings.models}
    columns = ["Model", f"Same bits at {', '.join(map(str, THREAD_COUNTS))} threads"]
    print_table("Repeatability", columns, verdicts.items())
    if "no" in verdicts.values():
        raise AssertionError("The thread count changes the outputs")
