"""Scoring files, reading each format, inspecting, training on loans, and the memory of many models."""
