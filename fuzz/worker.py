"""Checks cases in another process, which may crash or hang."""

import multiprocessing
import os
import re
import signal
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection
from tempfile import TemporaryDirectory
from typing import Generic, Self, TypeVar

Case = TypeVar("Case")

TIMEOUT = 120


@dataclass(frozen=True)
class Failure:
    kind: str
    """What stays the same as a case shrinks."""
    message: str

    @staticmethod
    def of(error: Exception) -> "Failure":
        if isinstance(error, AssertionError):
            return Failure(type(error).__name__, str(error).strip())
        gist = re.sub(r"""[-\d]+|".*?"|'.*?'|\[.*?]""", "_", str(error).split("\n")[0].rpartition(": ")[2])
        return Failure(f"{type(error).__name__}: {gist:.40}", str(error))


def _serve(connection: Connection, function: Callable[[Case], Failure | None], cache: str) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent ends its workers.
    # `verify` finds the program of a case here, and no entry is wanted for longer.
    os.environ.update(INTARSIA_CACHE_DIR=cache, INTARSIA_CACHE_MIB="1")
    connection.send(None)
    with suppress(EOFError, BrokenPipeError):  # The parent is gone.
        while True:
            connection.send(function(connection.recv()))


class Worker(Generic[Case]):
    """Calls `function` in a process of its own, and starts another when that one is lost."""

    def __init__(
        self,
        function: Callable[[Case], Failure | None],
        timeout: float = TIMEOUT,
        preload: Sequence[str] = (),
    ) -> None:
        self._function = function
        self._timeout = timeout
        self._preload = [function.__module__, *preload]
        self._cache = TemporaryDirectory()
        self._start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stop()
        self._cache.cleanup()

    def __call__(self, case: Case) -> Failure | None:
        self._connection.send(case)
        try:
            if self._connection.poll(self._timeout):
                failure: Failure | None = self._connection.recv()
                return failure
            failure = Failure("hang", f"no answer in {self._timeout} s")
        except EOFError:
            self._process.join()
            status = self._process.exitcode or 0
            failure = Failure(
                "crash", signal.Signals(-status).name if status < 0 else f"exit status {status}"
            )
        self._stop()
        self._start()
        return failure

    def _start(self) -> None:
        # A fork of a server that has done the imports starts in milliseconds, which shrinking a crash needs.
        context = multiprocessing.get_context("forkserver")
        context.set_forkserver_preload(self._preload)
        self._connection, theirs = context.Pipe()
        arguments = (theirs, self._function, self._cache.name)
        self._process = context.Process(target=_serve, args=arguments, daemon=True)
        self._process.start()
        theirs.close()
        self._connection.recv()  # Starting does not count against the first case's time.

    def _stop(self) -> None:
        self._process.kill()
        self._process.join()
        self._connection.close()
