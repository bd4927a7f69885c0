"""The rating table beside other readable models."""
