import math
import pickle
import random
from decimal import ROUND_HALF_UP, Decimal

import numpy as np
import pytest

from tabserve.fields.field import Field, Level
from tabserve.formulas import Formula, FormulaError

GAP, BEYOND = math.nan, math.inf
REGIONS = tuple(Level(code=code, label=label) for code, label in [("1", "North"), ("2", "South"), ("3", "East")])
FIELDS = [
    *(Field(name=name, column=name.upper(), type="number") for name in ("a", "b", "income", "class", "größe")),
    Field(name="owner", column="Owns home", type="flag"),
    Field(name="start", column="start", type="date"),
    Field(name="end", column="end", type="date"),
    Field(name="region", column="region", type="category", categories=REGIONS, open=True),
    Field(name="score", column="score", type="number", special=(Level(code="-9", label="no record"),)),
    Field(name="age", column="age", type="integer", role="protected"),
]


def parse(text):
    return Formula.parse(text, FIELDS, {"bad": "the target"})


def value(text, **row):
    """Alone and in a column, which must agree."""
    formula = parse(text)
    alone = formula({name: np.array([cell]) for name, cell in row.items()}, 1)
    np.testing.assert_array_equal(formula({name: np.full(3, cell) for name, cell in row.items()}, 3), [alone[0]] * 3)
    return alone[0]


@pytest.mark.parametrize(
    ("text", "row", "expected"),
    [
        ("a / b", {"a": 1, "b": 0}, BEYOND),
        ("a / -b", {"a": 1, "b": 0}, BEYOND),
        ("a / b", {"a": -1, "b": 0}, -BEYOND),
        ("a / b", {"a": 0, "b": 0}, GAP),
        ("a / b > 1e300", {"a": 1, "b": 0}, 1),
        ("min(a / b, 2)", {"a": 1, "b": 0}, 2),
        ("1 / 0", {}, BEYOND),
        ("log(a)", {"a": -1}, GAP),
        ("a ** 0", {"a": GAP}, GAP),
        ("max(a, 1)", {"a": GAP}, GAP),
        ("a != 1", {"a": GAP}, GAP),
        ("not a > 1", {"a": GAP}, GAP),
        ("a not in [1, -2]", {"a": GAP}, GAP),
        ("a in [1, -2]", {"a": -2}, 1),
        ("1 if a > 1 else 2", {"a": GAP}, GAP),
        ("0 if missing(a) else a", {"a": GAP}, 0),
        ("a > 1 and b > 1", {"a": GAP, "b": 0}, 0),
        ("a > 1 and b > 1", {"a": GAP, "b": 2}, GAP),
        ("a > 1 or b > 1", {"a": GAP, "b": 2}, 1),
        ("a > 1 or b > 1", {"a": GAP, "b": 0}, GAP),
        ("10 * (1 + owner)", {"owner": 1}, 20),
        ("`Owns home` == true and owner", {"owner": 1}, 1),
        ("`class` + größe + INCOME", {"class": 1, "größe": 2, "income": 4}, 7),
        ("\n a +\n b", {"a": 1, "b": 2}, 3),
        ("end - start", {"start": 10, "end": 40}, 30),
        ("start + 30 >= '1970-02-10'", {"start": 10}, 1),
        ("'1970-02-10' - min(start, end)", {"start": 10, "end": 40}, 30),
        ("region == 'south'", {"region": 1}, 1),
        ("2 != region", {"region": 1}, 0),
        ("region in ('North', 3)", {"region": 2}, 1),
        ("region not in ['North']", {"region": 3}, 1),
        ("region != 'North'", {"region": GAP}, GAP),
        ("0.5 // 0.1", {}, 5),
        ("0.5 % 0.1", {}, 0),
        ("-0.7 // 0.1", {}, -7),
        ("a // b", {"a": 1, "b": 0}, BEYOND),
        ("a % b", {"a": 1, "b": 0}, GAP),
        ("a % (1 / b)", {"a": 3, "b": 0}, 3),
        ("a - b", {"a": 1808.11, "b": 1799.98}, 8.13),
        ("round((a - b) / 2, 2)", {"a": 1808.11, "b": 1799.98}, 4.07),
        ("a * 3 in [0.3]", {"a": 0.1}, 1),
        ("a - b > 0", {"a": 3e-12, "b": 2e-12}, 1),
        ("a == 1234567890123456", {"a": 1234567890123457}, 0),
        ("a / b >= 1 / b", {"a": 1, "b": 0}, 1),
        ("max(0,1 - a) + round(a * 1.5,2) + min(a,2.5,3) + (a in [1,2,3])", {"a": 1}, 3.5),
        ("round(-2.5)", {}, -3),
        ("round(1250, -2)", {}, 1300),
        ("round(1.15 * 0.5 * 100, 0)", {}, 58),
    ],
)
def test_values(text, row, expected):
    np.testing.assert_equal(value(text, **row), float(expected))


def test_a_formula_tells_its_type_and_what_it_reads_and_can_be_pickled():
    formula = pickle.loads(pickle.dumps(parse("'high' if B > a + b else region")))
    assert (formula.type, formula.names) == ("category", ("b", "a", "region"))
    columns = {"a": np.array([-1.0, 1, 1, 1]), "b": np.zeros(4), "region": np.array([0, 1, 3, GAP])}
    *positions, gap = formula(columns, 4)
    assert [formula.levels[int(position)].label for position in positions] == ["high", "South", "(other)"]
    assert math.isnan(gap)


@pytest.mark.parametrize(
    ("text", "message", "marked"),
    [
        ("größe / incme", "Did you mean 'income'?", "incme"),
        ("a + age", "'age' is protected", "age"),
        ("a * bad", "'bad' is the target", "bad"),
        ("a + region", "region is a category, but this must be a number", "region"),
        ("start + end", "start is a date", "start"),
        ("a and owner", "must be true or false", "a"),
        ("region == 'Nroth'", "Did you mean 'North'?", "'Nroth'"),
        ("region > 'North'", "Compare a category", "region"),
        ("start > '31/01/2024'", "Write a date as", "'31/01/2024'"),
        ("score == -9", "missing(score)", "-9"),
        ("a = 1", "Compare with '=='", "="),
        ("a ^ 2", "'**'", "a ^ 2"),
        ("a > 1,000", "without commas", "a > 1,000"),
        ("min(a, 1,000)", "1,000 could be one number", ","),
        ("max(a, 2 * 1,500.50)", "1,500.50 could be one number", ","),
        ("max(a - 1,000)", "1,000 could be one number", ","),
        ("min(a, 1.000,50)", "could be one number", ","),
        ("round(a * 1,5)", "1,5 could be one number", ","),
        ("a in [1,000, 2,000]", "could be one number", ","),
        ("min(a, 1,050)", "without commas", "0"),
        ("a is None", "missing(x)", "None"),
        ("sqr(a)", "Did you mean 'sqrt'?", "sqr"),
        ("round(a, b)", "fixed count", "round(a, b)"),
        ("class + 1", "backticks", "c"),
        ("(a + 1", "never closed", "("),
        ("a # note\n + b", "comment", "#"),
        ("a.real", "cannot hold this", "a.real"),
        ("open('file')", "is not a function", "open"),
    ],
)
def test_a_mistake_is_pointed_at(text, message, marked):
    with pytest.raises(FormulaError) as caught:
        parse(text)
    said, shown, marks = str(caught.value).split("\n")
    assert message in said
    assert shown[marks.index("^") : len(marks)] == marked


def nested(template, times):
    text = "a"
    for _ in range(times):
        text = template.format(text)
    return text


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a + " * 500 + "a", "2,000 characters"),
        ("-" * 1999 + "a", "nested too deeply"),
        ("a" + "+a" * 900, "nested too deeply"),
        ("(" * 900 + "a" + ")" * 900, "nested"),
        (nested("0 < ({}) < 2", 40), "nested too deeply"),
        ("9" * 400, "too large"),
        (" ", "empty"),
    ],
    ids=range(7),
)
def test_limits(text, message):
    with pytest.raises(FormulaError, match=message):
        parse(text)


def test_the_deepest_formulas_run():
    assert value(nested("abs({})", 59), a=-2) == 2
    assert value(nested("({}) == 1", 59), a=1) == 1


def random_number(rng, depth):
    if depth == 0:
        return rng.choice(["a", "b", "income", "2", "0.5", "-3"])
    x, y = random_number(rng, depth - 1), random_number(rng, rng.randrange(depth))
    forms = [f"({x} {symbol} {y})" for symbol in ("+", "-", "*", "/", "//", "%")]
    forms += [f"min({x}, {y})", f"max({x}, {y}, 1)", f"-{x}", f"({x}) ** 2", f"sqrt(abs({x}))", f"log(1 + abs({x}))"]
    return rng.choice([*forms, f"exp(min({x}, 3))", f"({x} if {random_condition(rng, depth - 1)} else {y})"])


def random_condition(rng, depth):
    x, y = random_number(rng, depth), random_number(rng, 0)
    if depth == 0 or rng.random() < 0.5:
        symbol = rng.choice(["<", "<=", ">", ">=", "==", "!="])
        return rng.choice([f"{x} {symbol} {y}", f"-1 < {x} {symbol} {y}", f"{x} in (2, -3)", f"{y} not in [0.5]"])
    p, q = random_condition(rng, depth - 1), random_condition(rng, depth - 1)
    return rng.choice([f"({p} and {q})", f"({p} or {q})", f"(not {p})"])


def test_a_formula_agrees_with_plain_python_on_ordinary_numbers():
    rng = random.Random(0)
    functions = {"sqrt": math.sqrt, "log": math.log, "exp": math.exp}
    compared = 0
    for _ in range(600):
        text = rng.choice([random_number, random_condition])(rng, 3)
        row = {name: rng.choice([2.0, rng.uniform(-50, 50)]) for name in ("a", "b", "income")}
        try:
            expected = eval(text, functions, row)
        except ZeroDivisionError:
            continue
        assert value(text, **row) == pytest.approx(float(expected), rel=1e-9, abs=1e-9), (text, row)
        compared += 1
    assert compared > 500


def test_money_rounds_as_decimals_do():
    rng = random.Random(0)
    pairs = [(Decimal(rng.randint(-(10**7), 10**7)) / 100, Decimal(rng.randint(1, 40)) / 20) for _ in range(5000)]
    amounts, factors = np.array(pairs, dtype=float).T
    expected = [float((amount * factor).quantize(Decimal("0.01"), ROUND_HALF_UP)) for amount, factor in pairs]
    assert parse("round(a * b, 2)")({"a": amounts, "b": factors}, len(pairs)).tolist() == expected


def test_no_text_ends_in_a_traceback():
    rng = random.Random(0)
    values = [
        "a",
        "owner",
        "start",
        "region",
        "'North'",
        "'2024-01-31'",
        "''",
        "0",
        "1e999",
        "True",
        "None",
        "[1]",
        "1j",
    ]
    joints = ["+", "-", "/", "**", "%", "<", "==", "!=", "in", "not in", "and", "or", "if owner else", ",", "@", "is"]
    wrappers = [
        "({})",
        "not {}",
        "-{}",
        "min({})",
        "round({})",
        "missing({})",
        "log({})",
        "[{}]",
        "max(*{})",
        "f'{{{}}}'",
    ]
    noise = [*"()[]'\"`\\#=:.;\n\t\0é𝒂\ud800", r"'\ud800'", r"'\d'", "lambda", "for", "await "]

    def text(depth):
        if depth == 0:
            return rng.choice(values)
        return rng.choice(wrappers).format(f"{text(depth - 1)} {rng.choice(joints)} {text(rng.randrange(depth))}")

    ran = 0
    for _ in range(4000):
        written = rng.choice([text(rng.randrange(3)), f"{text(0)} {rng.choice(joints)} {text(0)}"])
        if rng.random() < 0.3:
            cut = rng.randrange(len(written) + 1)
            written = written[:cut] + rng.choice(noise) + written[cut:]
        try:
            formula = parse(written)
        except FormulaError as error:
            str(error).encode()
            continue
        for cells in ([1.0], [GAP], [0.0, 1.0, GAP]):
            assert formula(dict.fromkeys(formula.names, np.array(cells)), len(cells)).shape == (len(cells),)
        ran += 1
    assert ran > 300
