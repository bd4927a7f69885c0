"""Held-out figures for a recipe and its baselines."""
