"""Evaluating stored versions on a table with outcomes. Only `page` needs more than a serving install."""
