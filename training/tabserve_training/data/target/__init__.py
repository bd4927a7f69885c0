"""Reading the target column, with its classes or its exposure."""
