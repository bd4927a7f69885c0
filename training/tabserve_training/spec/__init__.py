"""What to train, and on which table."""
