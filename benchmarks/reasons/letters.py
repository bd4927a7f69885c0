"""Adverse reasons on made-up tables whose causes are known, and between two seeds on lenders' tables."""

from __future__ import annotations

from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.common import print_table
from benchmarks.reasons.models import parse_arguments, public_model, split, trained

CODES = [f"reason_code_{rank}" for rank in range(1, 5)]
NOISE = ["noise_number", "noise_category", "noise_flag"]
TRAINING_ROWS = 5000


def made_up(kind: str, rows: int = 2 * TRAINING_ROWS) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A table, and what each field truly adds to each row's log odds. The first is the main cause."""
    generator = np.random.default_rng(0)
    first, second, third, fourth = generator.normal(size=(4, rows))
    has_it = generator.random(rows) < (0.7 if kind == "common" else 0.15)
    if kind == "common":
        fields = {"home": np.where(has_it, "rent", "own"), "term": np.where(first > -0.4, 60, 36), "income": second}
        terms = [1.6 * has_it, 1.0 * (first > -0.4), -0.5 * second]
    elif kind == "curved":
        fields = {"arrears": np.where(has_it, np.nan, first), "age_of_car": second, "income": np.exp(third)}
        terms = [2.0 * has_it, 0.5 * np.minimum(second**2, 4), -0.7 * third]
    else:
        debt = 0.7 * first + 0.7 * second
        fields = {"bankrupt": has_it.astype(int), "debt": debt, "use": first, "income": third, "enquiries": fourth}
        terms = [1.8 * has_it, 0.6 * debt, 0.4 * first, -0.5 * third, 0.5 * np.maximum(fourth, 0)]
    causes = pd.DataFrame(dict(zip(fields, terms, strict=True)))
    noise = [generator.normal(size=rows), generator.choice(list("abcdef"), rows), generator.integers(2, size=rows)]
    table = pd.DataFrame(fields | dict(zip(NOISE, noise, strict=True))).round(3)
    risk = causes.sum(axis=1)
    table["defaulted"] = (generator.logistic(size=rows) < risk - risk.mean() - 2).astype(int)
    return table, causes


def known_causes(folder: Path, kind: str) -> list[str]:
    table, causes = made_up(kind)
    model = trained(folder, kind, table[:TRAINING_ROWS], target="defaulted")
    scored = model.predict(table[TRAINING_ROWS:], explain=True)
    declined = scored[scored["prediction"] == "1"]
    codes = declined[CODES].fillna("")
    harm = causes.loc[declined.index] - causes.loc[scored.index[scored["prediction"] == "0"]].mean()
    main = causes.columns[0]
    shares = [
        codes[causes.loc[declined.index, main] > 0].eq(main).any(axis=1).mean(),
        codes.eq(harm.idxmax(axis=1), axis=0).any(axis=1).mean(),
        max(codes.eq(name).any(axis=1).mean() for name in NOISE),
    ]
    return [kind, f"{len(declined):,}", *(f"{share:.1%}" for share in shares)]


def between_seeds(tables: Path, folder: Path, name: str) -> list[str]:
    unseen = split(tables, name)[1]
    models = [public_model(tables, folder, name, seed) for seed in (0, 1)]
    first, second = (model.predict(unseen, explain=True) for model in models)
    declines = [scored["prediction"] == models[0].manifest.target.adverse for scored in (first, second)]
    without = first["reason_1"][declines[0]].isna().sum() + second["reason_1"][declines[1]].isna().sum()
    both = declines[0] & declines[1]
    same = (first[CODES[0]] == second[CODES[0]])[both].mean()
    among = second[CODES].fillna("").eq(first[CODES[0]], axis=0).any(axis=1)[both].mean()
    return [name, f"{both.sum():,}", f"{without:,}", f"{same:.1%}", f"{among:.1%}"]


def main() -> None:
    arguments = parse_arguments(__doc__)

    def chosen(*names: str) -> list[str]:
        return [name for name in names if name in (arguments.only or names)]

    print_table(
        "Known causes",
        ["Table", "Declines", "Main cause cited", "The row's largest cause cited", "A noise field cited, at most"],
        [known_causes(arguments.keep, kind) for kind in chosen("common", "curved", "correlated")],
    )
    names = chosen("lending-club", "hmeq", "german-credit")
    print_table(
        "Two seeds",
        ["Table", "Declined by both", "Declines without a reason", "The same first reason", "It is among the other's"],
        [between_seeds(arguments.tables, arguments.keep, name) for name in names],
    )


if __name__ == "__main__":
    main()
