"""Features that are learned from the outcome. Each is cross-fitted, so that no row sees its own."""
