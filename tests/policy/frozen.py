"""Policies over the frozen models, which cover every family and kind of field."""

import shutil

import polars as pl

import tabserve
from tabserve.store.folder import Store
from tabserve.store.publishing import publish
from tests.helpers import ROOT

FROZEN = ROOT / "tests" / "store" / "format_2"
ROW = {
    "signed": "2022-04-05",
    "joined": "2010-01-04",
    "size": 19.5,
    "owner": True,
    "grade": "C",
    "years": 16,
    "town": "town 1",
}
LENDING = """\
otherwise = "approve"
unscorable = "refer"

[models]
risk = "defaulted:1"
frequency = "claims"

[fields.arrears]
type = "integer"
optional = true

[outputs]
cost = "frequency * 100 + risk * size"
premium = "round(max(cost * 1.25, 30 * exposure), 2)"
tier = "'high' if risk > 0.3 else 'low'"

[[rules]]
when = "size > 30"
decision = "decline"
reason = "It is too large."
reason_code = "K1"

[[rules]]
when = "risk >= 0.45"
decision = "decline"
reasons_from = "risk"

[[rules]]
when = "years < 3 and grade in ['A', 'B']"
decision = "refer"
reason = "It is too new."

[[rules]]
when = "not missing(arrears) and arrears > 2"
decision = "decline"
reason = "There are arrears."
"""


def copy_frozen(folder):
    shutil.copytree(FROZEN / "models", folder, dirs_exist_ok=True)
    return Store(folder)


def write_policy(store, text, name="lending"):
    store.folder(name).mkdir(exist_ok=True)
    (store.folder(name) / "policy.toml").write_text(text, "utf-8")


def published(store, text, name="lending"):
    """Live, and loaded as a user would."""
    write_policy(store, text, name)
    store.promote(name, publish(store, name).version, force=True)
    return tabserve.load(name, models=store.root)


def applicants():
    """The models' table, with the policy's own field and a few rows that the models refuse."""
    row = pl.int_range(pl.len())
    return pl.read_csv(FROZEN / "table.csv").with_columns(
        arrears=pl.when(row % 3 > 0).then(row % 5),
        Grade=pl.when(row == 1).then(pl.lit("Z")).otherwise("Grade"),
        Size=pl.when(row == 2).then(5000).when(row != 3).then("Size"),
    )
