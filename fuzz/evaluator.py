"""Compares with Intarsia's own float64 evaluator, which only the command offers."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile

import numpy as np

from fuzz.case import Arrays, Case
from intarsia import _native


class EvaluatorDiffers(AssertionError):
    pass


def _execute(arguments: Sequence[str]) -> tuple[int, str]:
    """The command's status and output. It runs in this process, as starting one takes as long as a seed."""
    sys.stdout.flush()
    with TemporaryFile("w+") as log:
        saved = {stream: os.dup(stream) for stream in (1, 2)}
        try:
            for stream in saved:
                os.dup2(log.fileno(), stream)
            status = _native.execute_command([os.fsencode(argument) for argument in arguments])
        finally:
            for stream, original in saved.items():
                os.dup2(original, stream)
                os.close(original)
        log.seek(0)
        return status, log.read()


def verify(case: Case, feeds: Arrays) -> None:
    """Leaves the pins out: the command has no layout function, and they mean nothing to the evaluator."""
    with TemporaryDirectory() as folder:
        model = Path(folder, "model.onnx")
        model.write_bytes(case.model().SerializeToString())
        arguments = ["verify", str(model), f"--target={case.target}", f"--threads={case.threads}"]
        arguments += [f"--disable={name}" for name in case.disable]
        for name, array in feeds.items():
            np.save(path := Path(folder, f"{name}.npy"), array)
            arguments.append(f"--input={name}={path}")
        status, output = _execute(arguments)
    if status != 0:
        raise EvaluatorDiffers(output)
