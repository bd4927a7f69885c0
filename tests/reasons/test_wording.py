import math

import pytest

from tabserve.fields.field import Field, Level
from tabserve.reasons.wording import adverse_message

HOMES = [Level(code="1", label="owned"), Level(code="2", label="rented")]
NUMBER, FLAG = {"type": "number"}, {"type": "flag"}
MEASURED = {"type": "date", "measured_from": "applied"}
CODED = {"special": [Level(code="-9", label="no record")]}
BOTH = {"reason": {"low": "Too little.", "high": "Too much."}}


@pytest.mark.parametrize(
    ("details", "value", "kind", "side", "message"),
    [
        (NUMBER, 3, "value", "low", "The field is too low."),
        (NUMBER | {"title": "use of credit"}, 3, "value", "high", "Use of credit is too high."),
        (NUMBER, 3, "gap", None, "The field is unfavourable."),
        (NUMBER, math.nan, "gap", None, "The field was not given."),
        (FLAG, 0, "value", "low", "The answer to “The field” is no."),
        ({"type": "category", "categories": HOMES}, 1, "value", "high", "The field is “rented”."),
        ({"type": "category", "categories": HOMES, "open": True}, 2, "value", None, "The field is an uncommon one."),
        (MEASURED, -90, "distance", "high", "The field is too recent."),
        (MEASURED, 90, "distance", "high", "The field is too far ahead."),
        ({"type": "date"}, 19_000, "value", "low", "The field is too long ago."),
        ({"type": "date"}, 19_000, "season", None, "The field falls at an unfavourable time of year."),
        (NUMBER | {"reason": "Debts are high"}, 3, "value", "low", "Debts are high"),
        (NUMBER | {"reason": "Debts are high"}, math.nan, "gap", None, "The field was not given."),
        (NUMBER | BOTH | CODED, -9, "special", None, "The field is “no record”."),
        (NUMBER | CODED, 3, "value", "low", "The field is too low."),
        (NUMBER | {"formula": "a / b"}, math.nan, "gap", None, "The field could not be worked out."),
        ({"type": "text"}, 4, "text", None, "The answer to “The field” is unfavourable."),
        ({"type": "text"}, -1, "text", None, "The field was not given."),
        (NUMBER | BOTH, 3, "value", "low", "Too little."),
        (NUMBER | BOTH, 3, "value", "high", "Too much."),
        (NUMBER | BOTH, math.nan, "value", "high", "The field was not given."),
        (FLAG | BOTH, 1, "gap", None, "Too much."),
        (NUMBER | {"reason": {"low": "Too little."}}, 3, "value", "high", "The field is too high."),
    ],
)
def test_a_reason_is_a_plain_sentence(details, value, kind, side, message):
    assert adverse_message(Field(name="the_field", column="x", **details), value, kind, side) == message
