"""Whether a target of two classes is a credit outcome, to which fair lending rules apply."""

from __future__ import annotations

import re
from collections.abc import Iterable

from tabserve.common.names import name_words
from tabserve.families.target import Target
from tabserve_training.spec.spec import Spec

_OF_CREDIT = re.compile(
    r"bad|default\w*|delinquen\w+|dlq\w*|dpd|arrears|overdue|pastdue|charged?off|writ(e|ten)off|bankrupt\w*"
    r"|unpaid|repaid|repay\w*|fullypaid|npl|performing|credit\w*|loans?|mortgage"
    r"|approv(e|ed|al)|declined?|denied|deny|denial"
)
_OF_SOMETHING_ELSE = re.compile(r"claims?|churn\w*|fraud\w*|lapsed?|attrition|exited|subscribed|respon\w+")
_OF_LENDING = re.compile(r"loans?|credit|debt|dti|ltv|mortgage|borrower|delinq\w*|fico|bureau|instal+ments?|annuity")


def decides_credit(spec: Spec, target: Target) -> bool:
    if target.family != "binary" or spec.target.is_credit is not None:
        return target.family == "binary" and bool(spec.target.is_credit)
    return is_credit_outcome(target.column, target.labels, map(spec.column_of, spec.fields))


def is_credit_outcome(target: str, labels: Iterable[str], columns: Iterable[str]) -> bool:
    """By its own words or, where they say nothing, by two kinds of column that only a lender has."""
    words = {word for text in (target, *labels) for word in name_words(text)}
    if any(map(_OF_SOMETHING_ELSE.fullmatch, words)):
        return False
    lending = {word for column in columns for word in name_words(column) if _OF_LENDING.fullmatch(word)}
    return any(map(_OF_CREDIT.fullmatch, words)) or len(lending) > 1
