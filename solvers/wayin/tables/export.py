"""Results as files."""

from __future__ import annotations

import codecs

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq

from wayin.tables.column import from_series

# A spreadsheet set to another separator starts a new cell after a semicolon, tab or line end, quoted or not.
_FORMULA = r'(^|[;\t\r\n])([\pZ\p{Cf}\x00-\x08\v\f"]*[=+\-@＝＋－＠])'
_NUMBER = r"^-\d+(\.\d+)?([eE][+-]?\d+)?$"


def to_csv(frame: pd.DataFrame) -> bytes:
    """Return UTF-8 CSV without the index. Text that a spreadsheet would run gets an apostrophe in front."""
    names = _defused(pa.array([str(name) for name in frame.columns], pa.string())).to_pylist()
    sink = pa.BufferOutputStream()
    pyarrow.csv.write_csv(pa.table([_defused(from_series(series)) for _, series in frame.items()], names), sink)
    data = bytes(sink.getvalue())
    return data if data.isascii() else codecs.BOM_UTF8 + data  # without the mark, Excel garbles accents


def to_parquet(frame: pd.DataFrame) -> bytes:
    """Return Parquet without the index, with every value as it is."""
    columns = [from_series(series) for _, series in frame.items()]
    sink = pa.BufferOutputStream()
    pq.write_table(pa.table(columns, [str(name) for name in frame.columns]), sink, compression="zstd")
    return bytes(sink.getvalue())


def _defused(cells: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    if not pa.types.is_string(cells.type) or not pc.any(pc.match_substring_regex(pc.unique(cells), _FORMULA)).as_py():
        return cells
    defused = pc.replace_substring_regex(cells, _FORMULA, r"\1'\2")
    return pc.if_else(pc.match_substring_regex(cells, _NUMBER), cells, defused)
