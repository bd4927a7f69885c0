"""From models' predictions to a price or a decision."""
