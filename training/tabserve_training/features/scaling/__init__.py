"""Bringing numbers to a like size, and clipping them where the data runs out."""
