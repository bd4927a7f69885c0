"""`tabserve evaluate` for a policy."""
