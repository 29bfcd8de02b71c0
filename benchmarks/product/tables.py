"""Rows of measurements, printed as Markdown."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from benchmarks.harness import duration

INTERFACES = {"library": "Library", "http": "HTTP", "command": "Command line"}

Cell = tuple[float, ...] | str
"""Times, with the floor last; or words, where there is nothing to time."""


class Row(NamedTuple):
    title: str
    library: Callable[[], Cell]
    http: Callable[[], Cell]
    command: Callable[[], Cell]


def print_table(title: str, legend: str, rows: Iterable[Row], wanted: list[str], interfaces: list[str]) -> None:
    chosen = [row for row in rows if all(word.lower() in f"{title} {row.title}".lower() for word in wanted)]
    if not chosen:
        return
    print(f"\n### {title}\n\n{legend}\n")
    print_line(["Feature", *(INTERFACES[name] for name in interfaces)])
    print_line(["---"] * (1 + len(interfaces)))
    for row in chosen:
        print_line([row.title, *(_spelt(getattr(row, name)()) for name in interfaces)])


def print_line(cells: list[str]) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def _spelt(cell: Cell) -> str:
    if isinstance(cell, str):
        return cell
    *times, floor = map(duration, cell)
    return f"{', '.join(times)} ({floor})"
