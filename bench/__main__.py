"""Times Intarsia beside its peers, and prints Markdown tables. With no arguments it measures everything."""

import argparse
import sys

from bench import batches, latency, machine, repeatability, startup, tails, tiles, worth
from bench.engines import PEERS, Intarsia
from bench.models import MAIN_MODELS, MODELS
from bench.settings import Settings

SECTIONS = {
    "latency": latency.report_models,
    "sizes": latency.report_free_sizes,
    "batches": batches.report,
    "call": latency.report_call_cost,
    "startup": startup.report,
    "bits": repeatability.report,
    "worth": worth.report,
    "tails": tails.report,
    "tiles": tiles.report,
}


def size(text: str) -> tuple[int, int]:
    batch, length = map(int, text.split("x"))
    return batch, length


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("scripts/bench", description=__doc__)
    add = parser.add_argument
    add("--sections", nargs="+", choices=SECTIONS, default=list(SECTIONS), help="the tables to measure")
    add("--models", nargs="+", choices=MODELS, default=MAIN_MODELS, help="for latency, startup and bits")
    add("--sizes", nargs="+", type=size, default=[(1, 8), (1, 128), (8, 77), (32, 512)], help="such as 8x77")
    add("--peers", nargs="*", choices=PEERS, default=list(PEERS), help="with no names, Intarsia runs alone")
    add("--threads", nargs="+", type=int, default=[1, 2], help="startup takes the largest")
    add("--seconds", type=float, default=2, help="the time to spend on each latency")
    add("--profile", action="store_true", help="also show each kernel against its floor")
    add("--target", default="cpu", help="Intarsia's target; the peers and the peak use the whole processor")
    add("--disable", nargs="+", default=[], metavar="OPTIMIZATION", help="Intarsia's, to turn off")
    return parser.parse_args()


def main() -> None:
    arguments = parse_arguments()
    settings = Settings(
        intarsia=Intarsia(arguments.target, arguments.disable),
        peers=[PEERS[name] for name in arguments.peers],
        models=arguments.models,
        threads=arguments.threads,
        sizes=arguments.sizes,
        seconds=arguments.seconds,
        profile=arguments.profile,
    )
    print(machine.describe(settings.peers))
    try:
        for section in arguments.sections:
            SECTIONS[section](settings)
    except AssertionError as wrong_outputs:
        sys.exit(str(wrong_outputs))


if __name__ == "__main__":
    main()
