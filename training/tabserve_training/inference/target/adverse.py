"""Which of two classes harms the applicant, by the words of the target's name and labels."""

from __future__ import annotations

import re
from collections.abc import Sequence

from tabserve.common.names import category_key, name_words, snake_case
from tabserve.fields.field import Level
from tabserve_training.spec.spec import SpecError

GOOD, BAD, UNSAID = 1, -1, 0

_GOOD_WORD = re.compile(
    r"good|approv(e|ed|al)|accept(ed|ance)?|granted|(re)?paid|repay|creditworthy|eligible|performing|solvent"
    r"|surviv(ed|al)|alive|healthy|benign|pass(ed)?|success(ful)?|legit(imate)?|genuine"
    r"|renew(ed|al)?|retained|stayed|subscribed|converted|purchased|bought|responded"
)
_BAD_WORD = re.compile(
    r"bad|default(s|ed|er)?|delinquen(t|cy)|dlq|dpd|arrears|overdue|pastdue|late|charged?off|writ(e|ten)off|bankrupt(cy)?"
    r"|unpaid|insolvent|ineligible|declined?|denied|deny|denial|reject(ed|ion)?|refused"
    r"|fraud(ulent)?|claim(s|ed)?|accident|loss|risky|spam|fail(ed|ure)?|died|dead|death|disease|malignant"
    r"|churn(ed)?|lapsed?|cancell?ed|attrition|exited"
)
_NEGATION = re.compile(r"(^|_)(?<!yes_)(no|not|non|never)_")
_YES_AND_NO = [("1", "0"), ("1", "-1"), ("true", "false"), ("t", "f"), ("yes", "no"), ("y", "n")]
_YES_AND_NO += [("ja", "nein"), ("ja", "nee"), ("oui", "non"), ("si", "no"), ("是", "否"), ("예", "아니오")]


def adverse_class(column: str, labels: Sequence[str]) -> str:
    """How rare a class is says nothing: most of a subprime book may default, and most applications be declined."""
    first, second = map(_tone, labels)
    if first != second:
        return labels[0] if first < second else labels[1]
    by_key = {category_key(label): label for label in labels}
    tone = _tone(column)
    for yes, no in _YES_AND_NO:
        if tone != UNSAID and by_key.keys() == {yes, no}:
            return by_key[yes if tone == BAD else no]
    raise SpecError(
        f"Neither the name '{column}' nor its classes say which outcome is the bad one, such as a default or a "
        f"decline. Answers of that class get adverse reasons. Pass --adverse with '{labels[0]}' or '{labels[1]}'."
    )


def are_yes_and_no(classes: Sequence[Level]) -> bool:
    """By their codes or by their labels."""
    spellings = {category_key(level.code) for level in classes}, {category_key(level.label) for level in classes}
    return any({yes, no} in spellings for yes, no in _YES_AND_NO)


def _tone(text: str) -> int:
    """`GOOD` or `BAD`, or `UNSAID` for a text with words of both kinds or of neither."""
    words = name_words(text)
    is_good = any(map(_GOOD_WORD.fullmatch, words))
    is_bad = any(map(_BAD_WORD.fullmatch, words))
    tone = is_good - is_bad
    return -tone if _NEGATION.search(snake_case(text)) else tone
