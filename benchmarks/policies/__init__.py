"""Policies on public tables."""
