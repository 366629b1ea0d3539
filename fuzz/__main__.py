"""Compiles random graphs, compares them with the references, and prints failures as small tests."""

import argparse
import sys
import time
from collections import defaultdict

from fuzz.campaign import check_seeds, report
from fuzz.generate import Scope
from fuzz.worker import ROUNDING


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


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("scripts/python -m fuzz", description=__doc__)
    add = parser.add_argument
    add("--seeds", type=seed_range, default=range(1000), help="one seed, or FIRST:END without END (0:1000)")
    add("--jobs", type=positive, default=1, help="the number of processes that compile")
    add("--no-pins", dest="pins", action="store_false", help="leave every layout to the compiler")
    add(
        "--verify-every",
        type=positive,
        default=Scope.verify_every,
        metavar="N",
        help="also compare every Nth seed with Intarsia's evaluator (%(default)s)",
    )
    add("--reports", type=int, default=2, help="how many failures of each kind to shrink and print (2)")
    add("--shrink-seconds", type=float, default=60, help="the most time to spend on each of them (60)")
    return parser.parse_args()


def main() -> int:
    arguments = parse_arguments()
    scope = Scope(arguments.pins, arguments.verify_every)
    start = time.monotonic()
    failed: dict[str, list[int]] = defaultdict(list)
    for done, outcome in enumerate(check_seeds(arguments.seeds, arguments.jobs, scope), 1):
        if failure := outcome.failure:
            failed[failure.kind].append(outcome.seed)
            if failure != ROUNDING and len(failed[failure.kind]) <= arguments.reports:
                print(report(outcome.seed, outcome.case, failure, arguments.shrink_seconds), flush=True)
        if done % 1000 == 0:
            print(f"# {done} seeds in {time.monotonic() - start:.0f} s", flush=True)

    undecided = failed.pop(ROUNDING.kind, [])
    for kind, seeds in failed.items():
        print(f"# {kind}: seeds {' '.join(map(str, seeds))}")
    print(
        f"# {sum(map(len, failed.values()))} of {len(arguments.seeds)} seeds failed,",
        f"and rounding decided {len(undecided)} {undecided}, in {time.monotonic() - start:.0f} s",
    )
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
