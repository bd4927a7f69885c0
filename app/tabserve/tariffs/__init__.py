"""A rating table outside the model: as lines that people read and edit, a workbook, or SQL."""
