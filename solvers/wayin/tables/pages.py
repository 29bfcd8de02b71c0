"""What a Parquet file's pages hold. Whatever the footer claims, Arrow allocates by each page's header; and where
the footer claims fewer rows than the pages have, it stops there without a word.

Both are in Thrift's compact protocol. pyarrow has no call that reads a page's header, and its call for a column's
place in the file aborts the process on a damaged footer.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

_STOP, _TRUE, _FALSE, _BYTE, _I16, _I32, _I64, _DOUBLE, _BINARY, _LIST, _SET, _MAP, _STRUCT = range(13)
_DEEPEST = 16

# Fields by number and type, as in parquet.thrift. Each struct lists those that are wanted of it.
Wanted = dict[tuple[int, int], Any]
_ROW_GROUPS, _COLUMNS, _METADATA = (4, _LIST), (1, _LIST), (3, _STRUCT)
_LENGTH, _DATA_AT, _DICTIONARY_AT = (7, _I64), (9, _I64), (11, _I64)
_UNPACKED, _PACKED = (2, _I32), (3, _I32)
_FOOTER: Wanted = {_ROW_GROUPS: {_COLUMNS: {_METADATA: {_LENGTH: {}, _DATA_AT: {}, _DICTIONARY_AT: {}}}}}
_DATA_V1, _DATA_V2, _VALUES = (5, _STRUCT), (8, _STRUCT), (1, _I32)
_PAGE: Wanted = {_UNPACKED: {}, _PACKED: {}, _DATA_V1: {_VALUES: {}}, _DATA_V2: {_VALUES: {}}}


class Page(NamedTuple):
    column: int
    size: int  # unpacked
    values: int  # nulls included; 0 in a dictionary's page


def pages(data: bytes) -> Iterator[Page]:
    """Yield every page. Raise OSError for a damaged file, as Arrow does."""
    try:
        footer = _Reader(data, len(data) - 8 - int.from_bytes(data[-8:-4], "little")).struct(_FOOTER)
        unread = len(data)  # columns that shared their pages would have them read over and over
        for column, entry in (each for group in footer[_ROW_GROUPS] for each in enumerate(group[_COLUMNS])):
            chunk = entry[_METADATA]
            start = min(at for at in (chunk[_DATA_AT], chunk.get(_DICTIONARY_AT, 0), len(data)) if at > 0)
            if min(chunk[_DATA_AT], chunk[_LENGTH], unread := unread - chunk[_LENGTH]) < 0:
                raise OSError
            reader = _Reader(data, start)
            while reader.at < start + chunk[_LENGTH]:
                header = reader.struct(_PAGE)
                values = sum(header[kind][_VALUES] for kind in (_DATA_V1, _DATA_V2) if kind in header)
                if min(header[_UNPACKED], header[_PACKED], values) < 0:
                    raise OSError
                reader.at += header[_PACKED]
                yield Page(column, header[_UNPACKED], values)
    except (LookupError, TypeError):
        raise OSError from None


class _Reader:
    def __init__(self, data: bytes, at: int) -> None:
        self._data, self.at = data, at

    def struct(self, wanted: Wanted, depth: int = 0) -> dict[tuple[int, int], Any]:
        fields, number = {}, 0
        while (kind := (byte := self._byte()) & 15) != _STOP:
            number = (number + (byte >> 4) if byte >> 4 else self._signed()) & 0xFFFF
            if kind not in (_TRUE, _FALSE):  # a field's type is then its value
                value = self._value(kind, wanted.get((number, kind), {}), depth + 1)
                if (number, kind) in wanted:
                    fields[number, kind] = value
        return fields

    def _value(self, kind: int, wanted: Wanted, depth: int) -> object:
        if kind in (_I16, _I32, _I64):
            return self._signed()
        if kind in (_TRUE, _FALSE, _BYTE):
            return self._byte()
        if kind in (_DOUBLE, _BINARY):
            length = 8 if kind == _DOUBLE else self._unsigned()
            self.at += length
            return self._data[self.at]  # something always follows, so this fails only past the end
        if kind == _STRUCT and depth < _DEEPEST:
            return self.struct(wanted, depth)
        if kind in (_LIST, _SET) and depth < _DEEPEST:
            count, inner = divmod(self._byte(), 16)
            items = (self._value(inner, wanted, depth + 1) for _ in range(count if count < 15 else self._unsigned()))
            return [item for item in items if wanted]
        raise OSError

    def _signed(self) -> int:
        value = self._unsigned()
        return value >> 1 ^ -(value & 1)

    def _unsigned(self) -> int:
        value = 0
        for shift in range(0, 70, 7):
            value |= ((byte := self._byte()) & 127) << shift
            if byte < 128:
                return value
        raise OSError

    def _byte(self) -> int:
        self.at += 1
        return self._data[self.at - 1]
