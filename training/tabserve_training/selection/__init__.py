"""What is chosen from one fit's rows before any learner sees them."""
