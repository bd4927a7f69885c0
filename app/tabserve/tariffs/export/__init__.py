"""A rating table that prices rows by itself: as a workbook, or as SQL."""
