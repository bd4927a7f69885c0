"""A table of claims beside the table of policies: which row each belongs to, and what becomes of the others."""
