"""Checks many seeds side by side, and reports a failure as a small test."""

import textwrap
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from queue import SimpleQueue
from typing import Generic

from fuzz.shrink import Edit, shrink
from fuzz.worker import Case, Failure, Worker


@dataclass(frozen=True)
class Fuzzer(Generic[Case]):
    """What a campaign needs to know of one kind of case."""

    generate: Callable[[int], Case]
    judge: Callable[[Case], Failure | None]
    excused: Failure
    """The one that is the case's fault. It is counted, and not reported."""
    edits: Sequence[Edit[Case]]
    is_valid: Callable[[Case], bool]
    as_test: Callable[[str, Case], str]
    preload: Sequence[str] = ()
    """Modules that `judge` imports late."""

    def worker(self) -> Worker[Case]:
        return Worker(self.judge, preload=self.preload)

    def shrink(self, case: Case, fails: Callable[[Case], bool], seconds: float = 60) -> Case:
        return shrink(case, self.edits, lambda variant: self.is_valid(variant) and fails(variant), seconds)


@dataclass(frozen=True)
class Outcome(Generic[Case]):
    seed: int
    case: Case
    failure: Failure | None


def check_seeds(fuzzer: Fuzzer[Case], seeds: Iterable[int], jobs: int) -> Iterator[Outcome[Case]]:
    """In the order of the seeds."""
    with ExitStack() as stack:
        idle: SimpleQueue[Worker[Case]] = SimpleQueue()
        for _ in range(jobs):
            idle.put(stack.enter_context(fuzzer.worker()))

        def check_seed(seed: int) -> Outcome[Case]:
            worker = idle.get()
            try:
                case = fuzzer.generate(seed)
                return Outcome(seed, case, worker(case))
            except Exception as error:
                error.add_note(f"at seed {seed}")
                raise
            finally:
                idle.put(worker)

        threads = ThreadPoolExecutor(jobs)
        stack.callback(threads.shutdown, cancel_futures=True)
        yield from threads.map(check_seed, seeds)


def report(fuzzer: Fuzzer[Case], seed: int, case: Case, failure: Failure, seconds: float) -> str:
    """Shrinks the case for at most that long, and gives it as a test, below what goes wrong with it."""
    kind = failure.kind
    with fuzzer.worker() as worker:

        def fails(variant: Case) -> bool:
            nonlocal failure
            found = worker(variant)
            if not found or found.kind != kind:
                return False
            failure = found
            return True

        case = fuzzer.shrink(case, fails, seconds)
    comment = textwrap.indent(f"{kind}\n{failure.message}", "# ")
    return f"{comment}\n{fuzzer.as_test(f'seed_{seed}', case)}"
