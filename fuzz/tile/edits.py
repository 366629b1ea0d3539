"""The ways in which a kernel can be made simpler. None of them adds a race."""

import re
from collections.abc import Iterator
from dataclasses import replace

from fuzz.tile.case import Case
from fuzz.tile.oracle import evaluate


def is_valid(case: Case) -> bool:
    try:
        evaluate(case)
    except Exception:  # A lost name or an empty block shows as whatever Python raises.
        return False
    return True


def _with_lines(case: Case, lines: list[str]) -> Case:
    body = "\n".join(lines)
    words = set(re.findall(r"\w+", body))
    tensors = {name: kind for name, kind in case.tensors.items() if name in words}
    return replace(case, tensors=tensors, body=body)


def _statements(lines: list[str]) -> Iterator[tuple[int, int]]:
    """The lines of each, with those that it holds. The last comes first, as nothing depends on it."""
    depths = [len(line) - len(line.lstrip()) for line in lines] + [0]
    for start in reversed(range(1, len(lines))):
        yield start, next(end for end in range(start + 1, len(depths)) if depths[end] <= depths[start])


def keep_one_target(case: Case) -> Iterator[Case]:
    return (replace(case, targets=[target]) for target in case.targets)


def drop_statement(case: Case) -> Iterator[Case]:
    lines = case.lines
    for start, end in _statements(lines):
        # Without its step, a `while` would never end.
        if not re.match(r" *count\d+\[0] \+=", lines[start]):
            yield _with_lines(case, lines[:start] + lines[end:])


def unwrap_statement(case: Case) -> Iterator[Case]:
    lines = case.lines
    for start, end in _statements(lines):
        if re.match(r" {4}(while|if) | {4}for (\w+) in T.(serial|unroll|Pipelined)", lines[start]):
            counters = [f"    {name} = 0" for name in re.findall(r"for (\w+) in", lines[start])]
            body = [line[4:] for line in lines[start + 1 : end]]
            yield _with_lines(case, lines[:start] + counters + body + lines[end:])


def fill_instead(case: Case) -> Iterator[Case]:
    """Replaces the copy that starts a tile."""
    lines = case.lines
    for number, line in enumerate(lines):
        filled = re.sub(r"T\.copy\(.*, (t\d+)\)$", r"T.fill(\1, 1)", line)
        yield _with_lines(case, [*lines[:number], filled, *lines[number + 1 :]])


EDITS = [keep_one_target, drop_statement, unwrap_statement, fill_instead]
