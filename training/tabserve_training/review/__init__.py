"""Reviewing a model field by field: changes to its spec, the refit of each, and what a page shows of them."""
