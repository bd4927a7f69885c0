"""Seeded tables with awkward names and levels, the rating tables that are trained on them, and policies over those."""

import json
import random
import unicodedata
from datetime import date, datetime, timedelta

import numpy as np
import polars as pl

import tabserve
from tabserve.store.folder import Store
from tabserve.tariffs.book import RateBook
from tabserve.tariffs.export.policies import PolicyBook
from tabserve.tariffs.export.samples import Samples
from tests.policy.frozen import published

_NAMES = [
    "Select",
    "order by",
    'a "b" c',
    "d'Arc",
    "Größe",
    "x.y",
    "[z]",
    "pay %",
    "back\\slash",
    "--note",
    "区域",
    "MiXed",
]
_LEVELS = [
    "New  York",
    "no\u00a0break",
    "two\nlines",
    "cafe\u0301",
    "Île",
    "İzmir",
    "O'Neil",
    'say "hi"',
    "a\\b",
    "=1+1",
]
_LEVELS += [
    "a|b",
    "50%",
    "_",
    "> 5",
    "Co.",
    "${env:HOME}",
    "straße",
    "東京\u3000都",
    "007",
    "7",
    "1.5",
    "-- x",
    "(other)",
]
ROWS = 3000


class Generated:
    """`tariff`, `card` and `policy` are live in `folder`."""

    def __init__(self, seed, folder):
        self.folder = folder
        self._seed = seed
        self._random = random.Random(seed)
        roles = ["share", "count", "place", "code", "owner", "day", "debt", "pay", "score", "zip"]
        self.column = dict(zip(roles, self._random.sample(_NAMES, len(roles)), strict=True))
        self.table = self._table(np.random.default_rng(seed))
        column = self.column
        options = {"models": folder, "recipe": "rating", "quiet": True, "shuffle": True, "free": [*column.values()]}
        options |= {"category": [column["code"], column["zip"]], "special": [f"{column['score']}=-9"]}
        options["derive"] = [f"burden=(`{column['debt']}` + 0.1) / `{column['pay']}`"]
        options["free"] = [column[role] for role in ("share", "count", "debt", "pay", "score")]
        family = self._random.choice(["poisson", "gaussian"])
        tariff = tabserve.train(self.table.drop("bad"), "y", name="tariff", family=family, exposure="years", **options)
        card = tabserve.train(
            self.table.drop("y", "years", column["zip"]), "bad", name="card", **options | {"category": [column["code"]]}
        )
        books = {own.name: RateBook.of(own.manifest, own.bundle.tensors) for own in (tariff, card)}
        policy = published(Store(folder), self._policy(books["tariff"]), "policy")
        self.books = books | {"policy": PolicyBook(policy, {"price": books["tariff"], "risk": books["card"]})}

    def _table(self, generator):
        def cents(low, high):
            return generator.integers(low * 100, high * 100, ROWS) / 100

        def levels(names):
            chosen = generator.integers(len(names), size=ROWS)
            return [names[each] for each in chosen], generator.choice([-0.5, 0, 0.5], len(names))[chosen]

        share, debt, pay, count = cents(0, 1), cents(0, 50), cents(20, 100), generator.integers(18, 80, ROWS)
        place, by_place = levels([*self._random.sample(_LEVELS, 9), "Aa", "AA"])
        code, by_code = levels(["1.0", "2.0", "10.0", "2.5", "0.0"])
        zips, by_zip = levels([f"Z {number}" for number in range(150)])
        owner, days = generator.random(ROWS) < 0.4, generator.integers(0, 1500, ROWS)
        score = np.where(generator.random(ROWS) < 0.15, -9, generator.integers(300, 800, ROWS))
        has_gap = generator.random(ROWS) < 0.1
        effect = np.where(has_gap, 1, 0.8 * (share >= 0.7)) + 0.6 * (count < 30) * (1 + 2 * owner) + by_place + by_code
        effect += by_zip + 0.8 * (debt / pay > 0.4) + 0.7 * (score < 450) + 0.5 * (days > 700) + 0.5 * (days % 7 > 4)
        years = cents(0.2, 1)
        columns = {"share": np.where(has_gap, np.nan, share), "count": count, "code": code, "owner": owner, "zip": zips}
        columns |= {"place": [None if gap else own for gap, own in zip(np.roll(has_gap, 1), place, strict=True)]}
        columns |= {"day": [date(2020, 1, 1) + timedelta(int(day)) for day in days], "debt": debt, "pay": pay}
        table = pl.DataFrame({self.column[role]: cells for role, cells in (columns | {"score": score}).items()})
        outcomes = {"y": generator.poisson(years * np.exp(effect - 1)), "bad": generator.logistic(2 * effect - 5) > 0}
        return table.fill_nan(None).with_columns(years=years, **outcomes)

    def _policy(self, book):
        choice = self._random.choice
        name = {role: f"`{column}`" for role, column in self.column.items()}
        numbers = [name["share"], name["debt"], name["pay"], name["count"], name["score"], "extra", "burden", "cap"]
        (place,) = (field for field in book.read_fields if field.column == self.column["place"])

        def amount(depth):
            if not depth:
                return choice([*numbers, *numbers, "0.1", "0.7", "3"])
            a, b = amount(depth - 1), amount(choice(range(depth)))
            forms = [f"({a} {symbol} {b})" for symbol in ("+", "-", "*", "/", "//", "%")]
            return choice([*forms, f"round({a}, 2)", f"min({a}, {b})", f"({a} if {condition(0)} else {b})"])

        def condition(depth):
            level = json.dumps(choice(place.categories).label, ensure_ascii=False)
            if not depth:
                simple = [f"{name['place']} == {level}", f"{name['code']} in [1, 2.5]", f"{name['score']} == -9"]
                return choice([*simple, name["owner"], f"missing({name['share']})", f"{name['day']} > '2022-03-01'"])
            comparison = f"{amount(depth)} {choice(['<', '<=', '>', '>=', '==', '!='])} {amount(1)}"
            return f"{comparison} {choice(['and', 'and not'])} {condition(0)}"

        outputs = {f"amount_{number}": amount(2) for number in range(4)}
        outputs["premium"] = f"round(min(max(100 * price + 40 * years, 0.9 * {name['pay']}), (1 + cap) * 300), 2)"
        outputs["band"] = f"'a|b' if risk.adverse > 0.5 else {name['place']} if {name['owner']} else \"it's\""
        rules = [
            (f"{name['debt']} > 0.7 * {name['pay']}", "decline"),
            (condition(1), "refer"),
            (condition(2), "it's odd"),
        ]
        rules += [("risk.adverse >= 0.6", "decline"), (f"{name['share']} - 0.3 >= 0.4", "approve")]
        lines = ['otherwise = "approve"', choice(['unscorable = "refer"', ""]), "[constants]", "cap = 0.1"]
        lines += ["[models]", 'price = "tariff"', 'risk = "card"', "[fields.extra]", "optional = true", "example = 0.3"]
        lines += ["[outputs]", *(f"{key} = {json.dumps(text)}" for key, text in outputs.items())]
        for when, decision in rules:
            lines += ["[[rules]]", f"when = {json.dumps(when)}", f'decision = "{decision}"', 'reason = "So."']
        return "\n".join(lines)

    def rows(self, name, count=150):
        """By column: those of the export's own test, and others that put each field on one of its values there."""
        book, choice = self.books[name], random.Random(self._seed).choice
        samples = [row for row in Samples(book).rows() if all(map(_fits_single_precision, row.values()))]
        columns = {}
        for field in book.read_fields:
            own = [row[field.name] for row in samples]
            usual = self.table[field.column].to_list() if field.column in self.table else [0.1, 0.3, 0.7, None]
            distinct = list(dict.fromkeys(own))
            own += [choice(choice([distinct, usual, usual, usual])) for _ in range(count)]
            if field.type == "category":
                own = [cell and choice(_RESPELLINGS)(cell) for cell in own]
            if field.type == "date":
                own = [datetime.fromisoformat(cell).date() if isinstance(cell, str) else cell for cell in own]
            dtype = {"number": pl.Float64, "integer": pl.Int64}.get(field.type)
            columns[field.column] = pl.Series([*own, None], dtype=dtype, strict=False)
        return pl.DataFrame(columns)


def _fits_single_precision(cell):
    return not isinstance(cell, float) or float(str(np.float32(cell))) == cell


_RESPELLINGS = [
    str,
    str,
    str.upper,
    lambda text: unicodedata.normalize("NFD", text),
    lambda text: f"\t{text} \r\n".replace(" ", "\u00a0 "),
]
