"""The SQL that reads a date as its days since 1970."""

from __future__ import annotations

from datetime import date

from tabserve.fields.field import Field
from tabserve.fields.times import DAY_SECONDS, EPOCH
from tabserve.tariffs.export.sql.language import Sql

_FIRST_DAY, _LAST_DAY = ((day - EPOCH.date()).days for day in (date.min, date.max))


def read_date(sql: Sql, field: Field, column: str) -> tuple[str, str]:
    """Its days, and the condition on which it is a date."""
    dialect = sql.dialect
    if "seconds" in dialect.idioms:
        seconds = dialect.write("seconds", column)
        if field.zone:
            seconds = sql.choose([(dialect.write("is_zoned", column, sql.text(field.zone)), sql.gap)], seconds)
        seconds = sql.define(f"{field.name} seconds", seconds)
        day = sql.floor(f"{seconds} / {DAY_SECONDS}")
        clock = f"({seconds} - {DAY_SECONDS} * {day})"
    else:
        day, clock = _from_text(sql, field, column)
    days = f"{day} + {clock} / {DAY_SECONDS}" if field.has_time else day
    days = sql.define(field.name, days, "In days since 1970.")
    return days, f"{days} >= {_FIRST_DAY} AND {days} < {_LAST_DAY + 1}"


def read_month(sql: Sql, field: Field, column: str, days: str) -> str:
    """From 0 for January."""
    if "seconds" in sql.dialect.idioms:
        return f"{sql.dialect.write('month', column)} - 1"
    # Years that begin in March have their leap day last, and repeat every 146,097 days.
    day = f"FLOOR({days}) + 719468 - 146097 * FLOOR((FLOOR({days}) + 719468) / 146097)"
    day = sql.define(f"{field.name} day of era", day)
    year = f"FLOOR(({day} - FLOOR({day} / 1460) + FLOOR({day} / 36524) - FLOOR({day} / 146096)) / 365)"
    year = sql.define(f"{field.name} year of era", year)
    month = f"FLOOR((5 * ({day} - 365 * {year} - FLOOR({year} / 4) + FLOOR({year} / 100)) + 2) / 153)"
    month = sql.define(f"{field.name} month from March", month)
    return sql.choose([(f"{month} < 10", f"{month} + 2")], f"{month} - 10")


def _from_text(sql: Sql, field: Field, column: str) -> tuple[str, str]:
    """The day, and the seconds into it. SQLite has no dates, and no date function is common to the three engines."""
    text = sql.define(f"{field.name} text", f"TRIM(CAST({column} AS TEXT))")

    def part(name: str, start: int, length: int) -> str:
        digits = f"SUBSTR({text}, {start}, {length})"
        is_number = f"LENGTH({digits}) = {length} AND LTRIM({digits}, '0123456789') = ''"
        return sql.define(f"{field.name} {name}", sql.choose([(is_number, sql.double(digits))], sql.gap))

    def days_to(name: str, month: str) -> str:
        early = sql.choose([(f"{month} <= 2", "1")], "0")
        years = f"({year} - {early})"
        leap_days = f"FLOOR({years} / 4)\n  - FLOOR({years} / 100)\n  + FLOOR({years} / 400)"
        within = f"FLOOR((153 * ({month} - 3 + 12 * {early}) + 2) / 5)"
        return sql.define(f"{field.name} {name}", f"365 * {years}\n  + {leap_days}\n  + {within} - 719468")

    year, month, day = part("year", 1, 4), part("month", 6, 2), part("day", 9, 2)
    hour, minute, second = part("hour", 12, 2), part("minute", 15, 2), part("second", 18, 2)
    start, end = days_to("month start", month), days_to("month end", f"({month} + 1)")
    has_clock = sql.all_of(
        f"SUBSTR({text}, 11, 1) IN (' ', 'T')",
        f"{hour} < 24 AND {minute} < 60 AND COALESCE({second}, 0) < 60",
        # An offset would have to be turned into the field's zone.
        f"LTRIM(SUBSTR({text}, 12), '0123456789:.{'' if field.zone else '+-Z'}') = ''",
    )
    is_iso = sql.all_of(
        f"{text} LIKE '____-__-__%' AND {month} BETWEEN 1 AND 12 AND {day} BETWEEN 1 AND {end} - {start}",
        sql.any_of(f"LENGTH({text}) = 10", has_clock),
    )
    # The constant takes the column's type, so it is respelled only where that is a date's.
    is_restyled = f"CAST(COALESCE(NULLIF({column}, {column}), '2000-01-31') AS TEXT) NOT LIKE '2000%'"
    if field.zone:
        is_restyled += f" AND CAST(COALESCE(NULLIF({column}, {column}), '2000-01-31') AS TEXT) LIKE '%2000'"
    cases = [(is_iso, f"{start} + {day} - 1"), (is_restyled, f"CAST({column} AS DATE) - CAST('1970-01-01' AS DATE)")]
    remark = "From ISO text, or else from a date that PostgreSQL writes in another DateStyle."
    days = sql.define(f"{field.name} days", sql.choose(cases, sql.gap), remark)
    return days, f"COALESCE(3600 * {hour} + 60 * {minute} + COALESCE({second}, 0), 0)"
