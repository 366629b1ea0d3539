"""What the fuzzers' commands share."""

import argparse
import time
from collections import defaultdict

from fuzz.campaign import Fuzzer, check_seeds, report
from fuzz.worker import Case


def seed_range(text: str) -> range:
    first, _, end = text.partition(":")
    seeds = range(int(first), int(end or int(first) + 1))
    if not seeds:
        raise argparse.ArgumentTypeError(f"{text} holds no seed")
    return seeds


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def make_parser(module: str, description: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(f"scripts/python -m {module}", description=description)
    add = parser.add_argument
    add("--seeds", type=seed_range, default=range(1000), help="one seed, or FIRST:END without END (0:1000)")
    add("--jobs", type=positive, default=1, help="the number of processes that compile")
    add("--reports", type=int, default=2, help="how many failures of each kind to shrink and print (2)")
    add("--shrink-seconds", type=float, default=60, help="the most time to spend on each of them (60)")
    return parser


def run(fuzzer: Fuzzer[Case], arguments: argparse.Namespace) -> int:
    """Returns the exit status."""
    start = time.monotonic()
    failed: dict[str, list[int]] = defaultdict(list)
    for done, outcome in enumerate(check_seeds(fuzzer, arguments.seeds, arguments.jobs), 1):
        if failure := outcome.failure:
            failed[failure.kind].append(outcome.seed)
            if failure != fuzzer.excused and len(failed[failure.kind]) <= arguments.reports:
                print(
                    report(fuzzer, outcome.seed, outcome.case, failure, arguments.shrink_seconds), flush=True
                )
        if done % 1000 == 0:
            print(f"# {done} seeds in {time.monotonic() - start:.0f} s", flush=True)

    undecided = failed.pop(fuzzer.excused.kind, [])
    for kind, seeds in failed.items():
        print(f"# {kind}: seeds {' '.join(map(str, seeds))}")
    seconds = time.monotonic() - start
    print(
        f"# {sum(map(len, failed.values()))} of {len(arguments.seeds)} seeds failed,",
        f"and {fuzzer.excused.kind} decided {len(undecided)} {undecided}, in {seconds:.0f} s",
    )
    return 1 if failed else 0
