"""Per-row results as they are stored, in Arrow's stream format, and as they are downloaded."""

from __future__ import annotations

import codecs
import io
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from itertools import chain

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from wayin.tables import to_csv
from wayin.tables.column import from_series
from wayin_service.store.jobs import Part

_PIECE_BYTES = 8 * 2**20


def encoded(frame: pd.DataFrame) -> bytes:
    table, sink = pa.Table.from_pandas(frame, preserve_index=False, nthreads=1), pa.BufferOutputStream()
    options = pa.ipc.IpcWriteOptions(compression="lz4", use_threads=False)
    with pa.ipc.new_stream(sink, table.schema, options=options) as writer:
        writer.write_table(table)
    return bytes(sink.getvalue())


def whole(parts: Iterable[Part]) -> pd.DataFrame:
    """Join the rows a column at a time, letting go of each column's pieces, so that they are not all held twice."""
    columns: dict[Hashable, list[pd.Series]] = defaultdict(list)
    for frame in pieces(parts):
        for name, cells in frame.items():
            columns[name].append(cells)
    joined = {}
    for name in list(columns):
        joined[name] = pd.concat(columns.pop(name), ignore_index=True)
        pa.default_memory_pool().release_unused()
    return pd.DataFrame(joined, copy=False)


def pieces(parts: Iterable[Part]) -> Iterator[pd.DataFrame]:
    """Yield the rows a few megabytes at a time, however small the parts are."""
    held, size = [], 0
    for part in parts:
        held.append(table := _decoded(part))
        if (size := size + table.nbytes) >= _PIECE_BYTES:
            yield _joined(held)
            held, size = [], 0
    if held:
        yield _joined(held)


def as_csv(frames: Iterable[pd.DataFrame]) -> Iterator[bytes]:
    for number, frame in enumerate(frames):
        data = to_csv(frame).removeprefix(codecs.BOM_UTF8)
        # A later piece may be the first with an accent, so the mark that Excel needs is always written.
        yield data[len(to_csv(frame.iloc[:0]).removeprefix(codecs.BOM_UTF8)) :] if number else codecs.BOM_UTF8 + data


def as_parquet(frames: Iterable[pd.DataFrame]) -> Iterator[bytes]:
    tables = (pa.table([from_series(cells) for _, cells in frame.items()], list(frame.columns)) for frame in frames)
    first, sink = next(tables), io.BytesIO()
    with pq.ParquetWriter(sink, first.schema, compression="zstd") as writer:
        for table in chain([first], tables):
            writer.write_table(table)
            yield sink.getvalue()
            sink.seek(0)
            sink.truncate()
    yield sink.getvalue()


def _decoded(part: Part) -> pa.Table:
    return pa.ipc.open_stream(part.data, options=pa.ipc.IpcReadOptions(use_threads=False)).read_all()


def _joined(tables: list[pa.Table]) -> pd.DataFrame:
    frame: pd.DataFrame = pa.concat_tables(tables).to_pandas(split_blocks=True, use_threads=False)
    return frame
