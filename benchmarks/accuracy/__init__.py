"""How good the answers are, beside other models."""
