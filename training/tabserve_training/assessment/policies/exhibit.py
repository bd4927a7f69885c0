"""A policy beside today's price or decision."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from tabserve.common.summary_table import SummaryTable
from tabserve_training.assessment.comparison import Curves


@dataclass
class Exhibit:
    verdict: str
    tables: list[SummaryTable]
    figures: dict[str, Any]
    notes: list[str]
    charts: list[Curves] = field(default_factory=list)
