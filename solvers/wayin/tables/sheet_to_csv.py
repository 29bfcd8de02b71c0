"""A script that prints a workbook's table as CSV: the workbook on standard input, a memory cap as its argument.

The workbook reader lays a sheet out densely and aborts the process when it cannot, which two cells in opposite
corners can cause. So it runs here, in a process of its own that imports nothing else of Wayin.
"""

import contextlib
import csv
import io
import re
import sys
from itertools import islice

from python_calamine import CalamineSheet, CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

REFUSED = 3
"""The exit status with which the output is a message for the user."""

_TWO_READINGS = re.compile(r"-?[1-9]\d{0,2}\.\d{3}")


def _text(cell: object) -> object:
    if not isinstance(cell, float):
        return cell.value if isinstance(cell, CellError) else cell
    text = repr(cell).removesuffix(".0")
    return f"{text}0" if _TWO_READINGS.fullmatch(text) else text  # a fourth decimal rules out thousands


def _top(sheet: CalamineSheet) -> list[list[object]]:
    return [[cell for cell in row if cell != ""] for row in islice(sheet.iter_rows(), 50)]


def _header(sheet: CalamineSheet) -> set[str]:
    """Return the words of the first of the fullest rows near the top."""
    return {cell.strip().casefold() for cell in max(_top(sheet), key=len) if isinstance(cell, str)}


def _promise(sheet: CalamineSheet) -> tuple[bool, int]:
    """Rank sheets so that applicants come before a cover, notes or a glossary."""
    has_figures = any(len(row) > 1 and isinstance(cell, int | float) for row in _top(sheet) for cell in row)
    return has_figures, sheet.height * sheet.width


def main(memory: int) -> int:
    if sys.platform != "win32":
        import resource

        with contextlib.suppress(ValueError, OSError):  # a lower cap is in force, or the system has none
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
            resource.setrlimit(resource.RLIMIT_AS, (memory, memory))
    book = CalamineWorkbook.from_filelike(io.BytesIO(sys.stdin.buffer.read()))
    shown = (SheetTypeEnum.WorkSheet, SheetVisibleEnum.Visible)
    sheets = [
        book.get_sheet_by_name(sheet.name) for sheet in book.sheets_metadata if (sheet.typ, sheet.visible) == shown
    ]
    sheets = sorted((sheet for sheet in sheets if sheet.height), key=_promise, reverse=True)
    if not sheets:
        return 0
    with open(sys.stdout.fileno(), "w", encoding="utf-8", newline="", closefd=False) as output:
        chosen, *others = sheets
        header = _header(chosen)
        for other in others:
            if 2 * len(header & _header(other)) > len(header):
                output.write(f"sheets {chosen.name!r} and {other.name!r} both hold such a table; save one alone.")
                return REFUSED
        csv.writer(output).writerows(map(_text, row) for row in chosen.iter_rows(preserve_errors=True))
    return 0


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1])))
