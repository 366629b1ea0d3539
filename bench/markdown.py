"""The benchmark's output."""

from collections.abc import Iterable, Sequence


def figure(value: float) -> str:
    """About three significant digits, and never an exponent."""
    decimals = sum(abs(value) < limit for limit in (1, 10, 100))
    return f"{value:.{decimals}f}"


def print_table(title: str, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Prints each row as soon as it has been measured."""

    def print_row(cells: Iterable[object]) -> None:
        texts = (figure(cell) if isinstance(cell, float) else str(cell) for cell in cells)
        print("|", " | ".join(texts), "|", flush=True)

    print(f"\n### {title}\n")
    print_row(columns)
    print_row("---" for _ in columns)
    for row in rows:
        print_row(row)
