"""How large a table may be. docs/tables.md lists these for users."""

from wayin.errors import InputError

ROWS = 10_000_000
COLUMNS = 5_000
CELLS = 250_000_000
BYTES = 8 * 2**30  # of a file, packed or unpacked
ANY_FILE_UNPACKS_TO = 2**28  # past this, a file may grow only by the factors below
EXCEL_GROWTH = 100
PARQUET_GROWTH = 1_000


def check_shape(rows: int, columns: int) -> None:
    for count, most, noun in ((rows, ROWS, "rows"), (columns, COLUMNS, "columns"), (rows * columns, CELLS, "cells")):
        if count > most:
            raise InputError(f"the table has more than {most:,} {noun}; split it, or leave out what is not needed.")


def check_size(size: int, *, unpacked: int = 0, growth: int = 1) -> None:
    if size > BYTES:
        raise InputError(f"the file has more than {BYTES:,} bytes; split it.")
    if unpacked > (most := min(BYTES, max(ANY_FILE_UNPACKS_TO, growth * size))):
        raise InputError(f"the file unpacks to more than {most:,} bytes, the limit for its size; save it as CSV.")
