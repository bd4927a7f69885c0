"""Tables whose true model is known, and how close training comes to it."""
