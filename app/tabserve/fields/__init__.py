"""What a model accepts: types, cells, limits and warnings."""
