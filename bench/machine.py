"""The machine and the versions that a run's figures belong to."""

import os
import platform
import re
from collections.abc import Iterable
from functools import cache
from importlib.metadata import version
from pathlib import Path

from bench.engines import Engine
from intarsia import _native


def cores() -> int:
    return len(os.sched_getaffinity(0))


def processor() -> str:
    """With its family and model, since a virtual machine often hides the rest of the name."""
    fields = dict(re.findall(r"^(.+?)\s*: (.*)$", Path("/proc/cpuinfo").read_text(), re.MULTILINE))
    if "model name" not in fields:
        return platform.machine()
    return f"{fields['model name']} (family {fields['cpu family']}, model {fields['model']})"


@cache
def peak_flops() -> float:
    """The float32 FLOP/s of one core, measured once so that all tables have the same floor."""
    return _native.peak_flops()


def describe(peers: Iterable[Engine]) -> str:
    versions = "".join(f" {peer.title} {version(peer.package)}." for peer in peers)
    return f"{processor()}, {cores()} cores of {peak_flops() / 1e9:.0f} GFLOP/s in float32.{versions}"
