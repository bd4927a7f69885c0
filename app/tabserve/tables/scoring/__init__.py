"""Checking and scoring whole tables, and writing the result."""
