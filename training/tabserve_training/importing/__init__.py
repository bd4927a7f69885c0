"""Turning a network that was trained in plain Keras, and its scalers, into a bundle."""
