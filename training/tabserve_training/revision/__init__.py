"""Versions that repeat another with a new threshold or new wording. They need no training library."""
