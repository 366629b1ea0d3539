"""Draws a layout as a table, in SVG."""

import html
import itertools
import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

_MOST_ROWS, _MOST_COLUMNS = 32, 64
_ROW_HEIGHT, _LETTER_WIDTH = 18, 7


class Cell(NamedTuple):
    label: str
    hue: float
    """From 0 to 1."""


def draw(title: str, shape: Sequence[int], cell_at: Callable[[Sequence[int]], Cell]) -> str:
    """The last axis runs across, and the others down. Of a large tile only the first corner is shown."""
    *outer, width = shape or [1]
    rows = itertools.islice(itertools.product(*map(range, outer)), _MOST_ROWS)
    table = [
        [cell_at([*row, column][: len(shape)]) for column in range(min(width, _MOST_COLUMNS))] for row in rows
    ]
    if len(table) * len(table[0]) < math.prod(shape):
        title = f"The first {len(table)} x {len(table[0])} of {title}"
    title = title if len(title) <= 160 else f"{title[:157]}..."

    step = _LETTER_WIDTH * (1 + max(len(cell.label) for row in table for cell in row))
    size = max(step * len(table[0]), _LETTER_WIDTH * len(title)), _ROW_HEIGHT * (len(table) + 1)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{size[0]}" height="{size[1]}" '
        'font-family="monospace" font-size="11">',
        '<rect width="100%" height="100%" fill="white"/>',
        f'<text y="12">{html.escape(title)}</text>',
    ]
    for row, cells in enumerate(table, 1):
        for column, (label, hue) in enumerate(cells):
            x, y = column * step, row * _ROW_HEIGHT
            parts.append(
                f'<rect x="{x}" y="{y}" width="{step}" height="{_ROW_HEIGHT}" stroke="white" '
                f'fill="hsl({round(hue * 360)}, 70%, 82%)"/>'
                f'<text x="{x + step // 2}" y="{y + 13}" text-anchor="middle">{html.escape(label)}</text>'
            )
    return "\n".join([*parts, "</svg>"])
