"""What is guessed from a table. Each guess is printed, written in the spec and open to an option."""
