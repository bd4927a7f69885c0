"""Taking back a rating table that people have edited."""
