"""What each key of an answer, each warning and each column of a scored file means."""

from __future__ import annotations

import re

WARNINGS = {
    "missing": "An optional field was not given, and training had too few such gaps to learn from.",
    "out_of_range": "The value is within the field's limits, but outside the range that the model was trained on.",
    "unseen_category": "The category was rare or absent in training, so the model knows little of it.",
    "far_ahead": "The event is further past the last training row than the model was tested.",
    "unusual_combination": "The numbers are each in range, but together unlike the training rows.",
    "unscorable": "A policy's model refuses this field, or a rule that could have decided met a gap in it.",
    "no_value": "This output of a policy cannot be computed, and is null.",
}

KEYS = {
    "model": "The name of the model that answered.",
    "version": "The version that answered.",
    "predictions": "One answer a row, in order.",
    "prediction": "The expected outcome, or the class that is chosen.",
    "rate": "The prediction for a year, or for one unit of an exposure that is no length of time.",
    "unit": "The prediction's unit, if it has one.",
    "interval": "Where the actual outcome is likely to fall.",
    "lower": "The interval's lower end.",
    "upper": "The interval's upper end.",
    "level": "The share of outcomes that such intervals are meant to hold.",
    "probabilities": "The probability of each class. They add up to 1.",
    "threshold": "The positive class is the answer from this probability up.",
    "decision": "The decision of the first rule that holds, or the policy's own for a row that none decides.",
    "outputs": "The value of each of the policy's formulas.",
    "models": "For each of the policy's models: its name, its pinned version, and the value that it stands for.",
    "rules": "The numbers of the rules that hold, from 1.",
    "rule": "In a policy: the number of the rule that it comes from.",
    "warnings": "What makes this answer less sure. It is empty for an ordinary row.",
    "field": "The field's name. A tariff's two-way table is a reason of its own, such as 'age by power'.",
    "value": "The row's value for the field, or null for a gap.",
    "message": "A sentence for people to read.",
    "explains": "With explain=true: what the effects explain, which is the prediction or one class's probability.",
    "compared_with": "With explain=true: the average approved applicant, the typical row, or a tariff's base.",
    "baseline": "With explain=true: what is explained, for those that the row is compared with.",
    "reasons": "With explain=true: each field's effect. The baseline plus the effects equals what is explained.",
    "effect": "How far the field moves what is explained.",
    "factor": "The same as a factor: in a tariff, its cell. The baseline times the factors equals the prediction.",
    "adverse_reasons": "A decline's main reasons. A model gives them with explain=true, and a policy always.",
    "code": "The reason's code in the spec, or else its field's name.",
    "points": "A scorecard's total. In a reason, the points lost to the average approved applicant.",
}

_COLUMNS = {
    "probability_.*": "The probability of that class.",
    "effect_.*": "With explain=true: how far that field moves the answer.",
    "factor_.*": "With explain=true: that field's effect as a factor.",
    r"reason_code_\d+": "The code of the reason beside it.",
    r"reason_\d+": "A main reason for a decline. A model gives them with explain=true, and a policy always.",
    "points": "A scorecard's total.",
    "warnings": "The messages of the row's warnings.",
    "error": "Why the row was not scored.",
}
_NAMED_BY_POLICY = "The value of that output or model of the policy."


def of_column(name: str) -> str:
    found = (meaning for pattern, meaning in _COLUMNS.items() if re.fullmatch(pattern, name, re.DOTALL))
    return next(found, KEYS.get(name, _NAMED_BY_POLICY))
