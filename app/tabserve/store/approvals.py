"""What share of applicants each threshold of a binary model approves, and how many of those go bad."""

from __future__ import annotations

from bisect import bisect_left

from tabserve.common.frozen import Frozen


class Approvals(Frozen):
    cuts: tuple[float, ...]
    """Rising probabilities of the positive class, each of which some row has."""
    shares: tuple[float, ...]
    """Approved by a threshold at each cut, and last by one above them all."""
    bad_rates: tuple[float, ...]
    """Of the rows that each of those approves."""
    source: str
    """Where the bad rates come from, as the end of a sentence."""

    def at(self, threshold: float) -> tuple[float, float]:
        """The share approved, and their bad rate."""
        place = bisect_left(self.cuts, threshold)
        return self.shares[place], self.bad_rates[place]

    def span(self, place: int) -> tuple[float, float]:
        """The thresholds that approve `shares[place]` are above the first of these, and at most the second."""
        ends = (0.0, *self.cuts, 1.0)
        return ends[place], ends[place + 1]
