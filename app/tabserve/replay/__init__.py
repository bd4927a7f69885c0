"""Computing the decisions of a log again."""
