"""What differs between engines. sqlglot spells names, texts, types and functions; what it cannot know is here."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, reduce
from typing import Literal

import sqlglot
from sqlglot import exp

from tabserve.common.errors import TabserveError, listing, shorten
from tabserve.tariffs.export.spellings import BLANKS

LINE_BREAK = "\0"
"""Stands for one inside a name or a text until the query has been laid out, so that indenting cannot change it."""

_COMMON = {
    "double": "CAST(_0 AS DOUBLE PRECISION)",
    "text": "CAST(_0 AS TEXT)",
    "null_text": "CAST(NULL AS TEXT)",
    "moment": "CAST(_0 AS TIMESTAMP)",
    "floor": "FLOOR(_0)",
    "logarithm": "LN(_0)",
    "month": "EXTRACT(MONTH FROM _0)",
    "trim_end": "RTRIM(_0, _1)",
    "trim": "TRIM(_0, _1)",
    "join": "_0 || _1",
    "is_word": "_0 = _1",
    "number": "CAST(_0 AS DOUBLE PRECISION)",
}
"""In PostgreSQL's words, from which sqlglot translates them."""


@dataclass(frozen=True)
class Dialect:
    """Besides those that are common, each has these idioms:

    - `tidy`: a text with each run of blanks as one space, and none at its ends. `strip` may leave the inner ones.
    - `decimal`: like `number`, but 0.7 in single precision is 0.7. An engine without that type needs none.
    - `seconds`: since 1970, by a date's or a timestamp's own clock. Any other type is an error or NULL.
    - `is_zoned`: whether a timestamp's clock may be that of another zone than the one given.
    """

    title: str
    grammar: str
    """sqlglot's name for it."""
    idioms: Mapping[str, str]
    lateral: str | None = None
    """A step that is joined to each row. Without it, each step selects from the one before."""
    without: str | None = None
    """The word that takes columns out of `*`."""
    rows: Literal["values", "derived", "structs", "unions"] = "derived"
    """How a fixed table is written."""
    folds_names: bool = False
    """Whether a name that was created without quotes has changed its case."""
    has_loose_types: bool = False
    """Whether a column of numbers may hold words."""
    alias: str = "AS "
    longest_list: int = 10_000
    remark: str = ""

    def write(self, idiom: str, *parts: str) -> str:
        return (self.idioms.get(idiom) or _translated(idiom, self.grammar)).format(*parts)

    def text(self, words: str) -> str:
        words = words.replace("\0", "")
        is_national = self.grammar == "tsql" and not words.isascii()
        literal = (exp.National(this=words) if is_national else exp.Literal.string(words)).sql(self.grammar)
        if self.grammar in ("spark", "databricks"):
            literal = literal.replace("${", r"$\{")  # else Spark puts a variable's value there
        return literal.replace("\n", LINE_BREAK)

    def name(self, name: str, *, exact: bool = True) -> str:
        """Unless `exact`, a plain word is what the engine would have made of it without quotes."""
        identifier = exp.Identifier(this=name.replace("\0", ""), quoted=False)
        if self.folds_names and not exact and name.isidentifier():
            identifier = sqlglot.Dialect.get_or_raise(self.grammar).normalize_identifier(identifier)
        return identifier.sql(self.grammar, identify=True).replace("\n", LINE_BREAK)


@cache
def _translated(idiom: str, grammar: str) -> str:
    (written,) = sqlglot.transpile(_COMMON[idiom], read="postgres", write=grammar)
    return written.replace("_0", "{0}").replace("_1", "{1}")


def _tidy_by_replacing(characters: list[str]) -> str:
    """For engines without regular expressions. Each space gets a mark, which takes any space after it away."""
    spaced = reduce(lambda text, blank: f"REPLACE({text},\n  {blank}, ' ')", characters, "{0}")
    return f"TRIM(REPLACE(REPLACE(REPLACE({spaced},\n  ' ', ' ~#~'), '~#~ ', ''), '~#~', ''))"


def _json(characters: str) -> str:
    """The one way to write a character by its code that SQLite, DuckDB and PostgreSQL share."""
    return f"""JSON('["{characters.encode("unicode_escape").decode().replace("xa0", "u00a0")}"]') ->> 0"""


_CODES = [ord(blank) for blank in BLANKS]
_BY_ITS_DECIMAL = "CAST(CAST(+{0} AS TEXT) AS DOUBLE PRECISION)"
_CLOCK = "CAST({0} + INTERVAL '0 days' AS TIMESTAMP)"
_IN_SQLITE = "WHEN {0} = CAST({0} AS DOUBLE PRECISION) THEN CAST(+{0} AS DOUBLE PRECISION)"

PORTABLE = Dialect(
    "SQLite, DuckDB and PostgreSQL",
    "postgres",
    {
        "trim": "TRIM({0}, {1})",
        "trim_end": "RTRIM({0}, {1})",
        "strip": f"TRIM({{0}}, {_json(' ' + BLANKS)})",
        "tidy": _tidy_by_replacing([_json(blank) for blank in BLANKS]),
        "number": f"CASE {_IN_SQLITE} END",
        "decimal": f"CASE WHEN '1' = 1 /* not in SQLite */ THEN {_BY_ITS_DECIMAL}\n  {_IN_SQLITE} END",
        "moment": "{0}",
    },
    rows="values",
    has_loose_types=True,
    remark="A number is compared with its own cast because SQLite allows words in any column.",
)
_SPARK = {
    "floor": "DOUBLE(FLOOR({0}))",
    "number": "CAST(+{0} AS DOUBLE)",
    "decimal": "CAST(CAST(+{0} AS STRING) AS DOUBLE)",
    "tidy": r"TRIM(REGEXP_REPLACE({0}, '[\\s\\p{{Z}}]+', ' '))",
    "seconds": "CASE WHEN TYPEOF({0}) IN ('date', 'timestamp', 'timestamp_ntz')\n"
    "  THEN 86400D * UNIX_DATE(CAST({0} AS DATE)) + 3600 * HOUR({0}) + 60 * MINUTE({0}) + SECOND({0}) END",
    "is_zoned": "TYPEOF({0}) = 'timestamp' AND CURRENT_TIMEZONE() <> {1}",
    "moment": "CAST({0} AS TIMESTAMP_NTZ)",
}
DIALECTS = {
    "postgres": Dialect(
        "PostgreSQL",
        "postgres",
        {
            "number": "CAST(+{0} AS DOUBLE PRECISION)",
            "trim": "BTRIM({0}, {1})",
            "trim_end": "RTRIM({0}, {1})",
            "decimal": _BY_ITS_DECIMAL,
            "tidy": r"TRIM(REGEXP_REPLACE({0}, '[\s\u00a0\u2000-\u200a\u202f\u3000]+', ' ', 'g'))",
            "seconds": f"FLOOR(DATE_PART('epoch', {_CLOCK}))",
            "is_zoned": "PG_TYPEOF({0}) = CAST('timestamptz' AS REGTYPE) AND CURRENT_SETTING('TimeZone') <> {1}",
        },
        lateral="CROSS JOIN LATERAL (SELECT\n{0}\nOFFSET 0)",
        folds_names=True,
        remark="OFFSET 0 has each step computed once.",
    ),
    "duckdb": Dialect(
        "DuckDB",
        "duckdb",
        {
            "number": "CAST(+{0} AS DOUBLE)",
            "decimal": "CAST(CAST(+{0} AS TEXT) AS DOUBLE)",
            "tidy": r"TRIM(REGEXP_REPLACE({0}, '[\s\pZ]+', ' ', 'g'))",
            "seconds": f"FLOOR(EPOCH({_CLOCK}))",
            "is_zoned": "TYPEOF({0}) LIKE '%ZONE' AND CURRENT_SETTING('TimeZone') <> {1}",
        },
        without="EXCLUDE",
    ),
    "sqlite": Dialect(
        "SQLite",
        "sqlite",
        {
            "number": "CASE WHEN {0} = CAST({0} AS REAL) THEN CAST({0} AS REAL) END",
            "strip": f"TRIM({{0}}, CHAR(32, {', '.join(map(str, _CODES))}))",
            "tidy": _tidy_by_replacing([f"CHAR({code})" for code in _CODES]),
            "seconds": "CASE WHEN DATE(SUBSTR({0}, 1, 10), '+0 days') = SUBSTR({0}, 1, 10)\n"
            "  THEN CAST(STRFTIME('%s', SUBSTR({0}, 1, 19)) AS REAL) END",
            "is_zoned": "SUBSTR({0}, 12) GLOB '*[-+Z]*'",
            "month": "CAST(SUBSTR({0}, 6, 2) AS INTEGER)",
            "moment": "{0}",
        },
        rows="values",
        has_loose_types=True,
    ),
    "spark": Dialect("Spark SQL", "spark", _SPARK, without="EXCEPT"),
    "databricks": Dialect("Databricks", "databricks", _SPARK, without="EXCEPT"),
    "snowflake": Dialect(
        "Snowflake",
        "snowflake",
        {
            "tidy": r"TRIM(REGEXP_REPLACE({0}, '[\\s\u00a0\u202f\u3000]+', ' '))",
            "seconds": "CAST(DATE_PART(EPOCH_SECOND, CAST({0} + INTERVAL '0 days' AS TIMESTAMP_NTZ)) AS DOUBLE)",
            "is_zoned": "TYPEOF(TO_VARIANT({0})) IN ('TIMESTAMP_TZ', 'TIMESTAMP_LTZ')",
            "moment": "CAST({0} AS TIMESTAMP_NTZ)",
        },
        without="EXCLUDE",
        folds_names=True,
    ),
    "bigquery": Dialect(
        "BigQuery",
        "bigquery",
        {
            "tidy": r"TRIM(REGEXP_REPLACE({0}, r'[\s\pZ]+', ' '))",
            "seconds": "CAST(DATETIME_DIFF(CAST({0} AS DATETIME), DATETIME '1970-01-01', SECOND) AS FLOAT64)",
            "is_zoned": "TYPEOF({0}) = 'TIMESTAMP' AND {1} <> 'UTC'",
            "month": "EXTRACT(MONTH FROM CAST({0} AS DATETIME))",
        },
        without="EXCEPT",
        rows="structs",
    ),
    "sqlserver": Dialect(
        "SQL Server",
        "tsql",
        {
            "number": "-CAST(-{0} AS FLOAT)",
            "decimal": "CASE WHEN SQL_VARIANT_PROPERTY({0}, 'BaseType') = 'real'\n"
            "  THEN CAST(CAST({0} AS VARCHAR(30)) AS FLOAT) ELSE -CAST(-{0} AS FLOAT) END",
            "text": "CAST({0} AS NVARCHAR(1000)) COLLATE Latin1_General_100_BIN2",
            "null_text": "NULL",
            "is_word": "{0} = {1} COLLATE Latin1_General_100_BIN2",
            "trim": "TRIM({1} FROM {0})",
            "trim_end": "LEFT({0}, LEN({0}) + 1 - PATINDEX('%[^' + {1} + ']%', REVERSE({0})))",
            "strip": f"TRIM(' ' + {' + '.join(f'NCHAR({code})' for code in _CODES)} FROM {{0}})",
            "tidy": _tidy_by_replacing([f"NCHAR({code})" for code in _CODES]),
            "seconds": "CASE WHEN CAST(SQL_VARIANT_PROPERTY({0}, 'BaseType') AS VARCHAR(30)) LIKE '%date%'\n"
            "  THEN CAST(DATEDIFF_BIG(SECOND, '19700101', CAST({0} AS DATETIME2)) AS FLOAT) END",
            "is_zoned": "SQL_VARIANT_PROPERTY({0}, 'BaseType') = 'datetimeoffset'",
        },
        lateral="CROSS APPLY (SELECT\n{0}\n)",
        remark="The two minus signs make an error of a column of text, whose blanks would be cast to 0.",
    ),
    "oracle": Dialect(
        "Oracle",
        "oracle",
        {
            **dict.fromkeys(("double", "number"), "CAST({0} AS BINARY_DOUBLE)"),
            "text": "CAST({0} AS VARCHAR2(4000))",
            "null_text": "TO_CHAR(NULL)",
            "trim": "LTRIM(RTRIM({0}, {1}), {1})",
            "tidy": r"TRIM(REGEXP_REPLACE({0}, '[[:space:]' || TO_CHAR(UNISTR('\00A0\202F\3000')) || ']+', ' '))",
            "seconds": "CASE WHEN EXTRACT(YEAR FROM {0}) > 0\n"
            "  THEN CAST(ROUND((CAST({0} AS DATE) - DATE '1970-01-01') * 86400) AS BINARY_DOUBLE) END",
            "is_zoned": "SUBSTR(DUMP({0}), 5, 3) IN ('181', '231')",
            "moment": "TO_TIMESTAMP({0}, 'YYYY-MM-DD HH24:MI:SS')",
        },
        lateral="CROSS APPLY (SELECT\n{0}\nFROM dual)",
        rows="unions",
        folds_names=True,
        alias="",
        longest_list=1000,
    ),
}
_OTHER_NAMES = {"postgresql": "postgres", "tsql": "sqlserver", "mssql": "sqlserver", "sparksql": "spark"}


def find_dialect(name: str | None) -> Dialect:
    if name is None:
        return PORTABLE
    key = "".join(filter(str.isalnum, name.lower()))
    if dialect := DIALECTS.get(_OTHER_NAMES.get(key, key)):
        return dialect
    raise TabserveError(f"'{shorten(name)}' is not a dialect. They are {listing(list(DIALECTS), most=len(DIALECTS))}.")
