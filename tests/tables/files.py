"""Small tables in each format, and what the reader makes of them."""

import csv
import io
import zipfile

import numpy as np
import openpyxl
import polars as pl
import xlwt

from tabserve.fields.field import Field
from tabserve.tables.options import ReadOptions
from tabserve.tables.readers.source import Source
from tabserve.tables.scoring.checking import CheckedTable
from tabserve_training.data.columns import load_table


def field(name, type="number", **keys):
    return Field(name=name, column=name, type=type, **keys)


def source(content, max_bytes=None):
    return Source("t", content.encode() if isinstance(content, str) else content, max_bytes)


def read(content, expected=(), **options):
    return load_table(source(content), ReadOptions(**options), expected)


def checked(content, *fields, **options):
    return CheckedTable(fields, source(content), ReadOptions(**options)).all_rows()


def outcomes(rows):
    """For each row its first error's message, or else its values."""
    values = np.where(np.isnan(rows.values), None, rows.values).tolist()
    return [rows.problems[row][0].msg if row in rows.problems else values[row] for row in range(len(rows))]


def first_values(content, *fields, **options):
    """The first field's value in each row, or the error."""
    found = outcomes(checked(content, *fields, **options))
    return [outcome if isinstance(outcome, str) else outcome[0] for outcome in found]


def delimited(rows, delimiter=","):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows(rows)
    return text.getvalue()


def xlsx(rows, formats=None, edit=None):
    """`formats` has a number format for each cell's address that needs one."""
    book, content = openpyxl.Workbook(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    for address, code in (formats or {}).items():
        book.active[address].number_format = code
    if edit:
        edit(book.active)
    book.save(content)
    return content.getvalue()


def xls(rows, formats=None, edit=None):
    """`formats` has a number format for each column's position that needs one."""
    book, content = xlwt.Workbook(), io.BytesIO()
    sheet = book.add_sheet("Table")
    styles = {column: xlwt.easyxf(num_format_str=code) for column, code in (formats or {}).items()}
    for line, row in enumerate(rows):
        for column, cell in enumerate(row):
            sheet.write(line, column, cell, styles.get(column, xlwt.Style.default_style))
    if edit:
        edit(sheet)
    book.save(content)
    return content.getvalue()


def rewritten(workbook, *replacements):
    """The workbook with each pair of old and new bytes replaced in its XML."""
    content = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(workbook)) as old, zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as new:
        parts = {name: old.read(name) for name in old.namelist()}
        for before, after in replacements:
            assert any(before in part for part in parts.values()), before
            parts = {name: part.replace(before, after) for name, part in parts.items()}
        for name, part in parts.items():
            new.writestr(name, part)
    return content.getvalue()


def parquet(columns, **options):
    content = io.BytesIO()
    pl.DataFrame(columns).write_parquet(content, **options)
    return content.getvalue()
