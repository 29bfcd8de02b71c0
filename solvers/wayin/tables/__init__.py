"""Tables of applicants: read as people save them, and written safely. docs/tables.md is the manual."""

from wayin.tables.export import to_csv, to_parquet
from wayin.tables.read import as_table, read_table
from wayin.tables.table import Table

__all__ = ["Table", "as_table", "read_table", "to_csv", "to_parquet"]
