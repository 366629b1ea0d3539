"""Checks many seeds side by side, and reports a failure as a small test."""

import textwrap
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from queue import SimpleQueue

from fuzz.case import Case
from fuzz.generate import Scope, random_case
from fuzz.regression import as_test
from fuzz.shrink import shrink
from fuzz.worker import Failure, Worker


@dataclass(frozen=True)
class Outcome:
    seed: int
    case: Case
    failure: Failure | None


def check_seeds(seeds: Iterable[int], jobs: int, scope: Scope) -> Iterator[Outcome]:
    """In the order of the seeds."""
    with ExitStack() as stack:
        idle: SimpleQueue[Worker] = SimpleQueue()
        for _ in range(jobs):
            idle.put(stack.enter_context(Worker()))

        def check_seed(seed: int) -> Outcome:
            worker = idle.get()
            try:
                case = random_case(seed, scope)
                return Outcome(seed, case, worker(case))
            except Exception as error:
                error.add_note(f"at seed {seed}")
                raise
            finally:
                idle.put(worker)

        threads = ThreadPoolExecutor(jobs)
        stack.callback(threads.shutdown, cancel_futures=True)
        yield from threads.map(check_seed, seeds)


def report(seed: int, case: Case, failure: Failure, seconds: float) -> str:
    """Shrinks the case for at most that long, and gives it as a test, below what goes wrong with it."""
    kind = failure.kind
    with Worker() as worker:

        def fails(variant: Case) -> bool:
            nonlocal failure
            found = worker(variant)
            if not found or found.kind != kind:
                return False
            failure = found
            return True

        case = shrink(case, fails, seconds)
    comment = textwrap.indent(f"{kind}\n{failure.message}", "# ")
    return f"{comment}\n{as_test(f'seed_{seed}', case)}"
