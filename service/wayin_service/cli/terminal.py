"""Printing. All that reaches a terminal passes through here, so that users' text cannot act on it."""

from __future__ import annotations

import json
import re
import sys
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import orjson
from rich import box
from rich.console import Console
from rich.padding import Padding
from rich.table import Column, Table
from rich.text import Text

from wayin_service.report.wording import visible

_ANY_WIDTH = 100_000
_BEYOND_ASCII = re.compile(r"[^\x00-\x7e]+")


class Line(NamedTuple):
    text: str = ""
    style: str = ""
    indent: int = 0


class Grid(NamedTuple):
    headings: Sequence[str]
    rows: Sequence[Sequence[str]]
    words: int = 1  # how many columns, from the left, hold words and not figures


Block = Line | Grid


def print_blocks(blocks: Iterable[Block]) -> None:
    console = Console(highlight=False)
    for block in blocks:
        if isinstance(block, Grid):
            wide = Console(width=_ANY_WIDTH)  # squeezing would cut figures short
            with wide.capture() as drawn:
                wide.print(_table(block))
            print(*map(str.rstrip, drawn.get().splitlines()), sep="\n")
        elif console.is_terminal:
            console.print(Padding.indent(Text(visible(block.text), block.style), block.indent))
        else:
            print(" " * block.indent + visible(block.text))
    sys.stdout.flush()


def print_json(value: object) -> None:
    """Print in ASCII, which holds nothing that a terminal acts on and is the same in every locale."""
    text = orjson.dumps(value, option=orjson.OPT_INDENT_2 if sys.stdout.isatty() else None).decode()
    if not text.isascii() or "\x7f" in text:
        text = _BEYOND_ASCII.sub(lambda match: json.dumps(match[0])[1:-1], text)
    print(text, flush=True)


def tell(message: str) -> None:
    print(visible(message), file=sys.stderr, flush=True)


def _table(grid: Grid) -> Table:
    columns = (
        Column(Text("\n".join(map(visible, heading.split("\n")))), justify="left" if at < grid.words else "right")
        for at, heading in enumerate(grid.headings)
    )
    table = Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 0, 0, 1))
    for row in grid.rows:
        table.add_row(*(Text(visible(cell)) for cell in row))
    return table
