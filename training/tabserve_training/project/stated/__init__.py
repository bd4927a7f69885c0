"""From what a spec states of a rating table, and from a version to start from, to `Statements`."""
