"""Times torch.compile with Intarsia beside Inductor, and prints Markdown tables."""

import argparse
import shlex
import subprocess
import sys
import tempfile
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

import torch

from bench import assembly, machine
from bench.markdown import print_table
from bench.pytorch.contestant import Contestant
from bench.pytorch.workloads import WORKLOADS
from bench.timing import median_of_turns

#: Inductor's options, besides freezing. Any of them may be the fastest.
INDUCTOR: dict[str, dict[str, Any]] = {
    "frozen": {},
    "cpp_wrapper": {"cpp_wrapper": True},
    "max_autotune": {"cpp_wrapper": True, "max_autotune": True},
}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("scripts/torch-python -m bench.pytorch", description=__doc__)
    add = parser.add_argument
    add("--models", nargs="+", choices=WORKLOADS, default=list(WORKLOADS))
    add(
        "--inductor",
        nargs="*",
        choices=INDUCTOR,
        default=list(INDUCTOR),
        help="with no names, Intarsia runs alone",
    )
    add("--threads", nargs="+", type=int, default=[machine.cores()])
    add("--seconds", type=float, default=3, help="the time to spend on each latency")
    add("--keep", type=Path, help="a folder in which to leave Intarsia's ONNX models and assembly")
    return parser.parse_args()


def report_times(
    name: str, threads: int, arguments: argparse.Namespace, scratch: Path, exports: Path
) -> None:
    ways = {"Intarsia": ("intarsia", {"export_dir": exports})}
    ways |= {f"Inductor, {setting}": ("inductor", INDUCTOR[setting]) for setting in arguments.inductor}
    with ExitStack() as stack:
        contestants = [
            stack.enter_context(closing(Contestant(name, threads, scratch, *way))) for way in ways.values()
        ]
        if (contestants[0].start.share_of_tolerance or 0) > 1:
            sys.exit(f"{name}: Intarsia's result is outside the precision promise")
        medians = median_of_turns([contestant.time_turn for contestant in contestants], arguments.seconds)

    workload = WORKLOADS[name]
    columns = ["Backend", "ms", "Samples/s", "Time over Intarsia's", "First call, s", "Difference from eager"]
    rows = (
        [
            title,
            1e3 * s,
            workload.batch / s,
            s / medians[0],
            c.start.first_call_seconds,
            f"{c.start.difference:.0e}",
        ]
        for title, c, s in zip(ways, contestants, medians, strict=True)
    )
    print_table(f"{workload.title}, batch {workload.batch}, threads: {threads}", columns, rows)


def report_assembly(folder: Path) -> None:
    command = [sys.executable, "-m", "intarsia", "compile", str(folder / "model.onnx"), "--emit", "asm"]
    text = subprocess.check_output(command + shlex.split((folder / "flags.txt").read_text()), text=True)
    (folder / "model.s").write_text(text)
    kinds = {
        "Gathers": assembly.GATHER,
        "Single lanes": assembly.ONE_LANE,
        "Scalar": assembly.SCALAR_ARITHMETIC,
    }
    counts = [assembly.count(pattern, text).total() for pattern in (r"\w+", *kinds.values())]
    print_table("The instructions in Intarsia's assembly", ["All", *kinds], [counts])


def main() -> None:
    arguments = parse_arguments()
    print(machine.describe([]), f"PyTorch {torch.__version__}.")
    for name in arguments.models:
        for threads in arguments.threads:
            with tempfile.TemporaryDirectory() as scratch:
                exports = (arguments.keep or Path(scratch)) / f"{name}-{threads}"
                report_times(name, threads, arguments, Path(scratch), exports)
                if WORKLOADS[name].quantized:
                    report_assembly(max(exports.iterdir(), key=lambda folder: folder.stat().st_mtime))


if __name__ == "__main__":
    main()
