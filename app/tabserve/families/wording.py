"""A target's classes in the reader's words."""

from __future__ import annotations

import re

from tabserve.common.names import snake_case
from tabserve.families.target import Target

_YES = ("1", "yes", "y", "true")
_BARE_LABELS = (*_YES, "no", "n", "false")
_FILLER = {"is", "has", "was", "flag", "ind", "indicator", "status", "target", "loan", "customer"}
_EVENTS = {
    "default": "default(s|ed|er)?",
    "a bad outcome": "bad",
    "a good outcome": "good",
    "delinquency": "delinquen(t|cy)",
    "charge-off": "charged? ?off",
    "late payment": "late",
    "repayment": "repaid|fully paid",
    "approval": "approv(e|ed|al)",
    "a decline": "declined?|denied|rejected",
    "fraud": "fraud(ulent)?",
    "a claim": "claim(s|ed)?",
    "churn": "churn(ed)?",
    "lapse": "lapsed?",
    "renewal": "renew(ed|al)?",
    "survival": "surviv(ed|al)",
}


def quoted_class(target: Target, position: int) -> str:
    """In quotes, and with its column where a label such as 1 says nothing alone."""
    label = target.labels[position]
    is_bare = label.casefold() in _BARE_LABELS or not any(map(str.isalpha, label))
    return f"“{target.column} = {label}”" if is_bare else f"“{label}”"


def event(target: Target, position: int) -> str:
    """Such as "default". Any other word may turn the meaning, as in `claim_free`, so the class then keeps its name."""
    label = target.labels[position]
    other = target.labels[1 - position] if len(target.labels) == 2 else ""
    is_yes = label.casefold() in _YES and other.casefold() in ("0", "no", "n", "false")
    words = " ".join(word for word in snake_case(target.column if is_yes else label).split("_") if word not in _FILLER)
    known = (noun for noun, spellings in _EVENTS.items() if re.fullmatch(spellings, words))
    return next(known, quoted_class(target, position))


def probability_of(target: Target, position: int) -> str:
    return f"probability of {event(target, position)}"
