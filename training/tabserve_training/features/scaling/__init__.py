"""Bringing numbers to a like size, and holding them where the data runs out."""
