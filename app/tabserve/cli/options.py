"""Options that several commands share. Every option also reads its `TABSERVE_*` variable."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from tabserve.families.target import Task
from tabserve.fields.field import ExposureUnit
from tabserve.tables.options import DateOrder, Decimal


def option(name: str, about: str, *flags: str, **settings: Any) -> Any:
    variable = "TABSERVE_" + name.upper().replace("-", "_")
    return typer.Option(*(flags or [f"--{name}"]), help=about, envvar=variable, show_envvar=False, **settings)


def _reading(name: str, about: str, *flags: str, **settings: Any) -> Any:
    return option(name, about, *flags, rich_help_panel="When a file is ambiguous", **settings)


Name = Annotated[str, typer.Argument(help="The model's name.")]
File = Annotated[Path, typer.Argument(help="A table: CSV or other text, gzip, xlsx, Parquet or a folder of its parts.")]
Models = Annotated[Path | None, option("models", "The models folder.", show_default="./models")]
Data = Annotated[Path | None, option("data", "Use this table instead of the spec's.")]
Seed = Annotated[int, option("seed", "The same seed gives the same weights on one machine.", min=0, max=2**32 - 1)]
AsJson = Annotated[bool, typer.Option("--json", help="Print everything as JSON.")]
TargetColumn = Annotated[str | None, option("target", "The column to predict.")]
TaskChoice = Annotated[Task | None, option("task", "Override the guess.")]
Ignore = Annotated[list[str] | None, option("ignore", "A column to leave out; may be repeated.")]
Id = Annotated[str | None, option("id", "The column that names each case, in the decision log and among outcomes.")]
Protect = Annotated[list[str] | None, option("protect", "A column to audit but never predict from; may be repeated.")]
Use = Annotated[list[str] | None, option("use", "A column to predict from, though it would be protected by default.")]
Increasing = Annotated[list[str] | None, option("increasing", "A column with which the answer may only rise.")]
Decreasing = Annotated[list[str] | None, option("decreasing", "A column with which the answer may only fall.")]
Free = Annotated[list[str] | None, option("free", "A column that may move the answer either way.")]
Require = Annotated[list[str] | None, option("require", "A column that every request must give, though it has gaps.")]
Category = Annotated[list[str] | None, option("category", "A column to read as categories; may be repeated.")]
Number = Annotated[list[str] | None, option("number", "A column to read as numbers; may be repeated.")]
Date = Annotated[list[str] | None, option("date", "A column of dates, or COLUMN=1960 for days since; may be repeated.")]
Text = Annotated[list[str] | None, option("text", "A column whose words are inputs; may be repeated.")]
Derive = Annotated[list[str] | None, option("derive", "A field to compute, as NAME=FORMULA; may be repeated.")]
Special = Annotated[list[str] | None, option("special", "A code among numbers, as COLUMN=VALUE; may be repeated.")]
Missing = Annotated[
    list[str] | None, option("missing", "A value that means a gap, as VALUE or COLUMN=VALUE; may be repeated.")
]

Family = Annotated[str | None, option("family", "Of a regression: gaussian, poisson, gamma or tweedie.")]
Exposure = Annotated[str | None, option("exposure", "The column that the prediction is proportional to.")]
Unit = Annotated[ExposureUnit | None, option("exposure-unit", "What the exposure counts; a rate is then for a year.")]
Offset = Annotated[str | None, option("offset", "A column of fixed factors, such as a discount, on the prediction.")]
Control = Annotated[list[str] | None, option("control", "A column to fit, but to hold at its latest value in answers.")]
Cap = Annotated[float | None, option("cap", "Fit large losses up to this amount, and add the excess as a loading.")]
Blank = Annotated[Literal["zero", "unknown"] | None, option("blank", "What a blank in the target means.")]
Develop = Annotated[
    list[str] | None, option("develop", "PERIOD=FACTOR multiplies a period's claims, for those still to come.")
]
Trend = Annotated[str | None, option("trend", "The yearly rise that carries prices to --as-of.", metavar="PERCENT")]
AsOf = Annotated[str | None, option("as-of", "The date that prices are for.", metavar="DATE")]
Where = Annotated[str | None, option("where", "Use only the rows for which this holds.", metavar="FORMULA")]
Adverse = Annotated[str | None, option("adverse", "Of two classes, the bad outcome, such as a default or a decline.")]
Threshold = Annotated[float | None, option("threshold", "The probability from which the positive class is the answer.")]
Weight = Annotated[str | None, option("weight", "The column that weighs each row, in fitting and in every metric.")]
Count = Annotated[str | None, option("count", "The column that says how many identical cases each row stands for.")]
Group = Annotated[str | None, option("group", "A column, such as a customer's id, whose rows are held out together.")]
Time = Annotated[str | None, option("time", "Evaluate on the rows that are later by this column.")]
Shuffle = Annotated[bool, option("shuffle", "Evaluate on shuffled rows, even if a date orders them.")]


def _of_claims(name: str, about: str, **settings: Any) -> Any:
    return option(name, about, rich_help_panel="With a table of claims", **settings)


Claims = Annotated[Path | None, _of_claims("claims", "A table with a row a claim. --target then names its amount.")]
On = Annotated[list[str] | None, _of_claims("on", "A key of both tables, or POLICIES'=CLAIMS'; may be repeated.")]
PerilColumn = Annotated[str | None, _of_claims("peril", "The column that tells each claim's peril.")]
Start = Annotated[str | None, _of_claims("start", "The date, or the year, on which each row's cover begins.")]
End = Annotated[str | None, _of_claims("end", "The date on which it ends.")]
ClaimDate = Annotated[str | None, _of_claims("claim-date", "The date on which each claim happened.")]
Unmatched = Annotated[Literal["load", "drop"] | None, _of_claims("unmatched", "For claims that match no policy.")]
Outside = Annotated[Literal["load", "drop"] | None, _of_claims("outside", "For claims outside their policy's cover.")]
ClaimsSheet = Annotated[str | None, _of_claims("claims-sheet", "The sheet that holds the claims.")]

DecimalMark = Annotated[Decimal | None, _reading("decimal", "The decimal mark.")]
Order = Annotated[DateOrder | None, _reading("date-order", "Day first or month first.")]
Encoding = Annotated[str | None, _reading("encoding", "The text encoding, such as cp1252.")]
Sheet = Annotated[str | None, _reading("sheet", "The sheet of a workbook.")]
Header = Annotated[bool | None, _reading("header", "Whether there is a header row.", "--header/--no-header")]
HeaderRow = Annotated[int | None, _reading("header-row", "The line that holds the header.", min=1)]
