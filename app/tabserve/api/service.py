"""The parts of a running service."""

from tabserve.api.scoring.call import Service

__all__ = ["Service"]
