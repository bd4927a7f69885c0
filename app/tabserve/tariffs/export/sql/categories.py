"""The SQL that finds a category's level, however the table spells it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Mapping

from tabserve.fields.field import OTHER, Field
from tabserve.tariffs.export.spellings import Spellings
from tabserve.tariffs.export.sql.language import Sql
from tabserve.tariffs.inputs import MISSING

_MOST_LISTED = 100  # spellings; more are joined
_EXACT = "= "
"""Before the key of a look-alike, which is its own text."""


def stripped(sql: Sql, column: str, has_spaces: bool = False) -> str:
    """As text, without blanks at its ends. With `has_spaces`, those within it are tidied too."""
    dialect = sql.dialect
    idiom = "strip" if "strip" in dialect.idioms and not has_spaces else "tidy"
    return dialect.write(idiom, dialect.write("text", column))


class Category:
    def __init__(self, sql: Sql, field: Field, column: str) -> None:
        self._sql = sql
        self._field = field
        spellings = Spellings(field)
        self._words = spellings.keys | {_EXACT + text: word for text, word in spellings.exact.items()}
        self._refused = spellings.refused
        self._has_long_codes = any(key.isdecimal() and len(key) > 6 for key in self._words)
        self.key = self._key(column, spellings)
        """NULL for a gap."""
        self._found: str | None = None
        self._word: str | None = None

    def keys_of(self, words: Collection[str]) -> list[str]:
        wanted = set(words)
        return [key for key, word in self._words.items() if word in wanted]

    def accepted(self) -> str | None:
        sql, field = self._sql, self._field
        if not field.open:
            is_listed = len(self._words) <= _MOST_LISTED
            valid = sql.among(self.key, self._words) if is_listed else sql.is_given(self._found or self._joined())
        elif self._refused:
            valid = f"NOT({sql.among(self.key, self._refused)})"
        elif self._has_long_codes:
            # Some engines write a long code in a column of floats as 1.2e7, which is no new level.
            valid = f"{self.key} NOT LIKE '_.%e%' AND {self.key} NOT LIKE '_e+%'"
        else:
            return sql.is_given(self.key) if field.required else None
        return valid if field.required else sql.any_of(sql.is_gap(self.key), valid)

    def word(self) -> str:
        if self._word is None:
            sql = self._sql
            cases = [(sql.is_gap(self.key), sql.gap)]
            if len(self._words) <= _MOST_LISTED:
                keys = defaultdict(list)
                for key, word in self._words.items():
                    keys[word].append(key)
                cases += [(sql.among(self.key, own), sql.text(word)) for word, own in keys.items()]
            else:
                found = self._joined()
                cases.append((sql.is_given(found), found))
            self._word = sql.define(f"{self._field.name} level", sql.choose(cases, sql.text(OTHER)))
        return self._word

    def group(self, groups: Mapping[str, str]) -> str:
        """`groups` has that of each word."""
        sql, name = self._sql, self._field.name
        table = {key: groups[word] for key, word in self._words.items()}
        self._found = found = sql.steps.look_up(f"{name} listed group", self.key, table)
        cases = [(sql.is_gap(self.key), sql.text(groups[MISSING]))] if MISSING in groups else []
        cases += [(sql.is_gap(found), sql.text(groups[OTHER]))] if OTHER in groups else []
        return sql.define(f"{name} group", sql.choose(cases, found))

    def _joined(self) -> str:
        self._found = self._sql.steps.look_up(f"{self._field.name} listed", self.key, self._words)
        return self._found

    def _key(self, column: str, spellings: Spellings) -> str:
        sql, name = self._sql, self._field.name
        write = sql.dialect.write
        text = f"NULLIF({stripped(sql, column, spellings.has_spaces)}, '')"
        if spellings.has_numbers or spellings.exact or sql.dialect.grammar == "tsql":
            text = sql.define(f"{name} text", text)
        cases = []
        if spellings.exact:
            cases.append((sql.among(text, spellings.exact), write("join", sql.text(_EXACT), text)))
        if spellings.has_numbers:
            digits_aside = write("trim", text, "'-0123456789'")
            is_decimal = f"{digits_aside} = '.' AND {text} NOT LIKE '0_%.%'"
            cases.append((is_decimal, write("trim_end", write("trim_end", text, "'0'"), "'.'")))
        remark = "A code such as 1.00 is the code 1." if spellings.has_numbers else ""
        key = sql.define(name, sql.choose(cases, write("trim_end", f"LOWER({text})", "'.'")), remark)
        if not spellings.gaps:
            return key
        return sql.define(f"{name} given", sql.choose([(sql.among(key, spellings.gaps), sql.gap)], key))
