"""Workbooks. An xlsx file is read from its XML: no library gives formats, merged cells and formulas in one pass."""
