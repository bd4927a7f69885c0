"""tabserve beside its peers, one core each. Run `python -m benchmarks.serving`."""
