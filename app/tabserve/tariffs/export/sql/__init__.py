"""A rating table, or a policy over rating tables, as one query; and a second query that tests the first."""

from tabserve.tariffs.export.sql.proof import as_proof
from tabserve.tariffs.export.sql.query import as_sql

__all__ = ["as_proof", "as_sql"]
