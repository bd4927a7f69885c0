"""The OpenAPI document: the fixed routes, and a few paths for each live model."""

from tabserve.api.openapi.assembly import document

__all__ = ["document"]
