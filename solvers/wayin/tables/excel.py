"""Workbooks, read under a cap on memory and time."""

from __future__ import annotations

import io
import subprocess
import sys
import zipfile

from wayin.errors import InputError
from wayin.tables import limits, sheet_to_csv
from wayin.tables.delimited import parse_delimited
from wayin.tables.table import Table

SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")

_UNREADABLE = (
    "the workbook is damaged, has a password, or has cells far outside its table; "
    "copy the table to a new workbook, or save it as CSV."
)


def read_excel(data: bytes) -> Table:
    unpacked = _unpacked_size(data)
    limits.check_size(len(data), unpacked=unpacked, growth=limits.EXCEL_GROWTH)
    memory, seconds = 2**29 + 16 * unpacked, 30 + unpacked / 2**20
    command = [sys.executable, "-P", sheet_to_csv.__file__, str(memory)]
    try:
        done = subprocess.run(command, input=data, capture_output=True, timeout=seconds)
    except subprocess.TimeoutExpired:
        raise InputError(_UNREADABLE) from None
    if done.returncode:
        raise InputError(done.stdout.decode() if done.returncode == sheet_to_csv.REFUSED else _UNREADABLE)
    return parse_delimited(done.stdout, ",", "excel")


def _unpacked_size(data: bytes) -> int:
    if not data.startswith(b"PK"):
        return len(data)
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            parts = archive.infolist()
    except (zipfile.BadZipFile, NotImplementedError, ValueError):
        raise InputError(_UNREADABLE) from None
    if not any(part.filename.startswith(("xl/", "content.xml")) for part in parts):
        raise InputError("the file is a zip archive but no workbook; unpack it and send the table inside.")
    return sum(part.file_size for part in parts)
