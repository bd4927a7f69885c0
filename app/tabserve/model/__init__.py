"""The way from checked rows to predictions, with their reasons and drift."""
