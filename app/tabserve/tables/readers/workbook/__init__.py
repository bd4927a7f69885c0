"""Workbooks, read from their XML: no reading library gives formats, merged cells and formulas in one pass."""
