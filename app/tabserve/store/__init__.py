"""Bundles on disk: their manifest, their versions, and upgrades from older formats."""
