"""The few numbers of each logged decision that monitoring needs, and the inputs of a sample."""

from __future__ import annotations

from collections import Counter

import polars as pl

from tabserve.families.amounts import Amounts
from tabserve.families.binary import POSITIVE, Binary
from tabserve.policy.spec import is_approval, is_decline
from tabserve.store.policies import StoredPolicy
from tabserve.store.stored import StoredModel, StoredPredictor
from tabserve_training.monitor.lines import Lines, key, number, text
from tabserve_training.monitor.parts import Parts, key_of
from tabserve_training.monitor.subject import Score, Subject

SAMPLE_ROWS = 2500
"""Of each month."""
MONTH = pl.col("day").dt.month_start().alias("month")

_NO_NUMBER = pl.lit(None, pl.Float64)
_NO_FLAG = pl.lit(None, pl.Boolean)


class Cases:
    def __init__(self, subject: Subject, lines: Lines, parts: Parts) -> None:
        self.parts = parts
        self.decisions = 0
        self.without_id = 0
        self.without_date = 0
        self.unreadable: Counter[int] = Counter()
        """The decisions of each version that cannot be loaded."""
        self.sample = pl.DataFrame()
        """The cases of each month whose keys are the least, with their `inputs`."""
        self._subject = subject
        self._columns: dict[int, list[pl.Expr] | None] = {}
        self._cuts = pl.DataFrame(schema={"month": pl.Date, "cut": pl.UInt64})
        self._candidates: list[pl.DataFrame] = []
        days = []
        for piece in lines.pieces():
            for (version,), own in piece.partition_by("version", as_dict=True).items():
                if (cases := self._read(version, own)) is not None:
                    parts.add(cases.drop("inputs"))
                    days.append(cases.select("day", "version").unique())
                    self._add_candidates(cases)
        self._thin_sample()
        self.days = pl.concat(days).unique() if days else pl.DataFrame()
        """Each `day` on which each `version` answered."""

    def _read(self, version: int, lines: pl.DataFrame) -> pl.DataFrame | None:
        if version not in self._columns:
            stored = self._subject.version(version)
            self._columns[version] = _columns(self._subject, stored) if stored else None
        if (columns := self._columns[version]) is None:
            self.unreadable[version] += len(lines)
            return None
        cases = lines.lazy().select(columns).collect()
        self.without_date += cases["day"].null_count()
        cases = cases.drop_nulls("day")
        self.without_id += cases["key"].null_count()
        own_key = (pl.int_range(pl.len(), dtype=pl.Int64) + self.decisions).hash()
        self.decisions += len(cases)
        return cases.with_columns(pl.col("key").fill_null(own_key))

    def _add_candidates(self, cases: pl.DataFrame) -> None:
        cut = MONTH.replace_strict(self._cuts["month"], self._cuts["cut"], default=None, return_dtype=pl.UInt64)
        chosen = cases.filter((pl.col("key") <= cut).fill_null(True))
        # Copied, since a view would keep its whole piece of the log in memory.
        self._candidates.append(chosen.with_columns(pl.Series("inputs", chosen["inputs"].to_list(), pl.String)))
        if sum(map(len, self._candidates)) > 8 * SAMPLE_ROWS:
            self._thin_sample()

    def _thin_sample(self) -> None:
        if not self._candidates:
            return
        rows = latest_quotes(pl.concat([self.sample, *self._candidates]))
        rows = rows.filter(pl.col("key").rank("ordinal").over(MONTH) <= SAMPLE_ROWS)
        self.sample = rows.with_columns(pl.Series("inputs", rows["inputs"].to_list(), pl.String))
        self._candidates = []
        months = rows.group_by(MONTH).agg(pl.len(), cut=pl.col("key").max())
        self._cuts = months.filter(pl.col("len") == SAMPLE_ROWS)


def latest_quotes(cases: pl.DataFrame) -> pl.DataFrame:
    return cases.sort("time", maintain_order=True).unique("key", keep="last")


def _columns(subject: Subject, version: StoredPredictor) -> list[pl.Expr]:
    ids = text("inputs", key(subject.id_field.name)) if subject.id_field else pl.lit(None, pl.String)
    day = pl.col("time").dt.date()
    if subject.time_field:
        day = text("inputs", key(subject.time_field.name)).str.head(10).str.to_date("%Y-%m-%d", strict=False)
    columns = {
        "key": key_of(ids),
        "day": day,
        "warned": pl.col("answer").str.contains('"warnings":[{', literal=True),
    }
    if subject.approves:
        columns["approved"] = _approved(version)
    if subject.price:
        columns["price"] = _price(version, subject.price)
    for score in subject.all_scores:
        model = score.model_in(version)
        years = _years(score, version)
        columns[score.column("score")] = _score(score, model, years) if model else _NO_NUMBER
        if score.total:
            columns[score.column("score")] = pl.when(years > 0).then(_output(score.alias) / years)
        if score.exposure:
            columns[score.column("years")] = years
    return [pl.col("time", "version", "inputs"), *(column.alias(name) for name, column in columns.items())]


def _approved(version: StoredPredictor) -> pl.Expr:
    if isinstance(version, StoredPolicy):
        return text("answer", key("decision")).is_in(list(filter(is_approval, version.spec.decisions)))
    if isinstance(version, StoredModel) and isinstance(family := version.family, Binary):
        return ~pl.col("answer").str.contains(key("prediction") + key(family.target.labels[family.adverse])[:-1])
    return _NO_FLAG


def _price(version: StoredPredictor, output: str) -> pl.Expr:
    """A case that is declined pays none."""
    if not isinstance(version, StoredPolicy):
        return number("answer", key("prediction"))
    if output not in version.formulas.outputs:
        return _NO_NUMBER
    price = _output(output)
    if declines := list(filter(is_decline, version.spec.decisions)):
        return pl.when(~text("answer", key("decision")).is_in(declines)).then(price)
    return price


def _output(name: str) -> pl.Expr:
    return number("answer", key("outputs") + ".*?" + key(name))


def _years(score: Score, version: StoredPredictor) -> pl.Expr:
    field = score.exposure_in(version)
    return (number("inputs", key(field.name)) / field.per_year).fill_null(1.0) if field else pl.lit(1.0)


def _score(score: Score, model: StoredModel, years: pl.Expr) -> pl.Expr:
    labels = model.family.target.labels
    before = key("models") + ".*?" + key(score.alias) + r"\{[^}]*" + key("value") if score.alias else key("prediction")
    if isinstance(model.family, Amounts):
        return pl.when(years > 0).then(number("answer", before) / years)
    if not isinstance(score.family, Binary):
        return text("answer", before).replace_strict(labels, range(len(labels)), default=None, return_dtype=pl.Float64)
    positive = number("answer", before if score.alias else key("probabilities") + ".*?" + key(labels[POSITIVE]))
    return positive if labels[POSITIVE] == score.family.target.labels[score.family.adverse] else 1 - positive
