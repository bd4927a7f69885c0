"""A model's spec and table, found from what the user typed."""
