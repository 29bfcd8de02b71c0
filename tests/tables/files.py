"""Small files and features for the table tests."""

import io

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq

from wayin.model.features import Category, Number


def number(name, **keys):
    return Number(name=name, type="number", **keys)


def category(name, *values, **keys):
    return Category(name=name, type="category", values=values, **keys)


def workbook(**sheets):
    """Return an Excel file. Each sheet is a list of rows, or a dict from a cell's address to its value."""
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, cells in sheets.items():
        sheet = book.create_sheet(name)
        if isinstance(cells, dict):
            for address, value in cells.items():
                sheet[address] = value
        else:
            for row in cells:
                sheet.append(row)
    book.save(file := io.BytesIO())
    return file.getvalue()


def parquet(columns, **options):
    pq.write_table(pa.table(columns), file := io.BytesIO(), **options)
    return file.getvalue()
