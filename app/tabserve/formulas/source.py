"""A formula's text: parsing it as Python's syntax, and pointing at a part of it."""

from __future__ import annotations

import ast
import re
import warnings

from tabserve.common.errors import TabserveError

MAX_LENGTH = 2000
MAX_DEPTH = 60
TOO_DEEP = f"This formula is nested too deeply: the limit is {MAX_DEPTH} levels. Split it in two."

_QUOTED_OR_COMMENT = re.compile(r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|`[^`]+`|#""")
_LONE_EQUALS = re.compile(r"(?<![<>=!])=(?!=)")
_CONTEXT = 36  # characters shown on each side of a mistake


class FormulaError(TabserveError):
    """What is wrong, and then the formula with that part marked."""


class Source:
    def __init__(self, text: str) -> None:
        if len(text) > MAX_LENGTH:
            raise FormulaError(f"A formula may have {MAX_LENGTH:,} characters, and this one has {len(text):,}.")
        self.text = re.sub(r"\s", " ", text).strip()
        if not self.text:
            raise FormulaError("The formula is empty.")
        if stray := re.search(r"[\x00-\x1f\x7f\ud800-\udfff]", self.text):
            raise FormulaError(f"A formula cannot hold the character {stray[0]!a}.")
        self._python = _QUOTED_OR_COMMENT.sub(self._as_python, self.text)

    def parse(self) -> ast.expr:
        try:
            with warnings.catch_warnings(action="ignore"):  # Python's remarks on its own style, such as on '\d'
                return ast.parse(self._python, mode="eval").body
        except (RecursionError, MemoryError):
            raise FormulaError(TOO_DEEP) from None
        except SyntaxError as error:
            start = (error.offset or len(self.text) + 1) - 1
            raise self.error_at(self._syntax_advice(error, start), start, start + 1) from None

    def spelling(self, node: ast.expr) -> str:
        start, end = self.span(node)
        return self.text[start:end]

    def error(self, message: str, node: ast.expr) -> FormulaError:
        return self.error_at(message, *self.span(node))

    def _as_python(self, match: re.Match[str]) -> str:
        """A name in backticks becomes a plain one of the same length, so that every position stays."""
        if match[0] == "#":
            raise self.error_at("A formula cannot hold a comment.", *match.span())
        return "_" * len(match[0]) if match[0].startswith("`") else match[0]

    def _syntax_advice(self, error: SyntaxError, start: int) -> str:
        if _LONE_EQUALS.match(self.text, start):
            return "Compare with '==', not '='."
        if error.msg.startswith("leading zeros") and self.text[:start].endswith(","):
            return "Write a number as 1000.5, without commas."
        if error.msg.startswith(("invalid syntax", "invalid decimal")):
            return "The formula cannot be read from here. A name that is not one plain word goes in `backticks`."
        return f"The formula cannot be read: {error.msg.partition(' (detected')[0]}."

    def span(self, node: ast.expr) -> tuple[int, int]:
        """In characters, where `ast` counts bytes."""
        encoded = self._python.encode()
        return len(encoded[: node.col_offset].decode()), len(encoded[: node.end_col_offset].decode())

    def error_at(self, message: str, start: int, end: int) -> FormulaError:
        first = max(start - _CONTEXT, 0)
        shown = self.text[first : first + 3 * _CONTEXT]
        marks = " " * (start - first) + "^" * max(min(end, first + len(shown)) - start, 1)
        return FormulaError(f"{message}\n    {shown}\n    {marks}")
