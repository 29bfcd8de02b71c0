"""Parquet files, sized before they are unpacked."""

from __future__ import annotations

from collections import Counter
from typing import get_args

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from wayin.errors import InputError
from wayin.tables import limits
from wayin.tables.column import is_cell, plain
from wayin.tables.pages import pages
from wayin.tables.table import STORED_ORIGIN, Origin, Table

SIGNATURE = b"PAR1"


def read_parquet(data: bytes) -> Table:
    try:
        cells = _cells(data)
        origin = (cells.schema.metadata or {}).get(STORED_ORIGIN, b"").decode()
    except (pa.ArrowException, OSError, UnicodeError):
        raise InputError("the Parquet file is damaged or cut short; write it again.") from None
    if not cells.num_rows or not cells.num_columns:
        raise InputError("the table has no rows; add the applicants.")
    *names, last = cells.column_names
    rows = cells.column(len(names))
    if origin in get_args(Origin) and last == "row" and rows.type == pa.int64() and not rows.null_count:
        cells = pa.table(cells.columns[:-1], [name.partition(" ")[2] for name in names])
        return Table(cells, rows.to_numpy(), origin)
    return Table(cells.replace_schema_metadata(), np.arange(1, len(cells) + 1), "typed")


def _cells(data: bytes) -> pa.Table:
    metadata = pq.read_metadata(pa.BufferReader(data))
    rows, largest_page = _measured(data, metadata)
    schema = metadata.schema.to_arrow_schema()
    names = [field.name for field in schema if is_cell(field.type)]
    if len(set(names)) < len(names):
        raise InputError("two columns of the Parquet file have the same name; rename one.")
    # As a dictionary, one long text in a million rows can be measured before it is repeated.
    coded = pq.ParquetFile(pa.BufferReader(data), metadata=metadata, read_dictionary=names)
    uncoded = pq.ParquetFile(pa.BufferReader(data), metadata=metadata)
    columns, text_size = [], 0
    for name in names:
        try:
            cells = coded.read([name], use_threads=False).column(name)
        except (pa.ArrowNotImplementedError, OSError):  # delta-coded text has no dictionary form
            cells = _in_small_steps(uncoded, name, len(data), largest_page)
        limits.check_size(len(data), unpacked=(text_size := text_size + _size(cells)), growth=limits.PARQUET_GROWTH)
        if len(cells) < rows:
            raise OSError
        columns.append(cells)
    columns = [plain(cells) for cells in columns]
    table = pa.table(columns, names, metadata=schema.metadata or metadata.metadata)
    table.validate(full=True)
    return table


def _measured(data: bytes, metadata: pq.FileMetaData) -> tuple[int, int]:
    """Hold the file to the limits, and return the rows that its pages have and the size of the largest."""
    width = metadata.num_columns - (STORED_ORIGIN in (metadata.metadata or {}))
    groups = [metadata.row_group(position) for position in range(metadata.num_row_groups)]
    limits.check_shape(max(metadata.num_rows, sum(abs(group.num_rows) for group in groups)), width)
    unpacked, largest_page, values = 0, 1, Counter[int]()
    for page in pages(data):
        unpacked, largest_page = unpacked + page.size, max(largest_page, page.size)
        values[page.column] += page.values
    flat = (at for at in range(metadata.num_columns) if not metadata.schema.column(at).max_repetition_level)
    limits.check_shape(rows := max((values[at] for at in flat), default=0), width)
    limits.check_size(len(data), unpacked=unpacked, growth=limits.PARQUET_GROWTH)
    return rows, largest_page


def _in_small_steps(file: pq.ParquetFile, name: str, file_size: int, largest_page: int) -> pa.ChunkedArray:
    """Every row of a step may repeat a text as long as a page."""
    chunks, size = [], 0
    for batch in file.iter_batches(min(max(limits.ANY_FILE_UNPACKS_TO // largest_page, 1), 256), columns=[name]):
        limits.check_size(file_size, unpacked=(size := size + batch.nbytes), growth=limits.PARQUET_GROWTH)
        chunks.append(batch.column(name))
    return pa.chunked_array(chunks, file.schema_arrow.field(name).type)


def _size(cells: pa.ChunkedArray) -> int:
    """Return the bytes of text that a column holds once each value is written out."""
    if not pa.types.is_dictionary(cells.type):
        return int(cells.nbytes) if pa.types.is_string(cells.type) else 0
    cells.validate(full=True)
    return sum(pc.sum(pc.binary_length(chunk.dictionary).take(chunk.indices)).as_py() or 0 for chunk in cells.chunks)
