"""Benchmarks. Each prints the Markdown tables that docs/benchmarks.md holds."""
