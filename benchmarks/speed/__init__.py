"""Whole commands, timed beside a script of Polars and CatBoost."""
