"""Inferring what a new spec says of its target."""
