"""Reading `policy.toml`, and saying on which line it is wrong."""

from __future__ import annotations

import tomllib
from bisect import bisect_left
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from pydantic import ValidationError

from tabserve.common.errors import TabserveError, listing, shorten
from tabserve.common.names import category_key, did_you_mean
from tabserve.policy.spec import OwnField, PolicySpec, Rule

FILE_NAME = "policy.toml"
MAX_BYTES = 100_000

Key = str | int


class PolicyError(TabserveError):
    """A mistake in a policy, with its line."""


class PolicyFile:
    def __init__(self, content: bytes, name: str = FILE_NAME) -> None:
        self.content = content
        self._name = name
        if len(content) > MAX_BYTES:
            raise PolicyError(f"{name} is over the limit of {MAX_BYTES:,} bytes.")
        try:
            self.text = content.decode("utf-8-sig")
            self.spec = PolicySpec.model_validate(tomllib.loads(self.text))
        except UnicodeError:
            raise PolicyError(f"{name} must be saved as UTF-8.") from None
        except RecursionError:
            raise PolicyError(f"{name} is nested too deeply to be a policy.") from None
        except ValidationError as error:
            # A misspelt key also makes the right one missing.
            problem = min(error.errors(), key=lambda problem: problem["type"] != "extra_forbidden")
            raise self.error(_in_words(problem), *problem["loc"]) from None
        except ValueError as error:
            raise PolicyError(f"{name} is not valid TOML: {error}.") from None
        self._require_one_spelling()

    def _require_one_spelling(self) -> None:
        """Else 'Decline' would be another decision than 'decline', and its reasons would be lost."""
        spec = self.spec
        stated: list[tuple[str | None, tuple[Key, ...]]] = [(spec.otherwise, ()), (spec.unscorable, ("unscorable",))]
        stated += [(rule.decision, ("rules", position, "decision")) for position, rule in enumerate(spec.rules)]
        spellings: dict[str, str | None] = {}
        for decision, keys in stated:
            first = spellings.setdefault(category_key(decision or ""), decision)
            if first != decision:
                raise self.error(f"Spell a decision one way: this is '{decision}', and above it is '{first}'.", *keys)

    def error(self, message: str, *keys: Key) -> PolicyError:
        """About the value under these keys, or the nearest table that the file has."""
        while keys and not _holds(tomllib.loads(self.text), keys):
            keys = keys[:-1]
        place = f", line {self._line(keys)}" if keys else ""
        return PolicyError(f"{self._name}{place}: {message}")

    @contextmanager
    def reading(self, *keys: Key) -> Iterator[None]:
        """Gives any error the line of these keys."""
        try:
            yield
        except TabserveError as error:
            raise self.error(str(error), *keys) from None

    def _line(self, keys: tuple[Key, ...]) -> int:
        """`tomllib` keeps no positions, so this finds the shortest beginning of the file that has the keys."""
        lines = self.text.split("\n")

        def has_keys(count: int) -> bool:
            for end in range(count, len(lines)):
                with suppress(tomllib.TOMLDecodeError):  # it ends inside a value of several lines
                    return _holds(tomllib.loads("\n".join(lines[:end]) + "\n"), keys)
            return True

        return bisect_left(range(len(lines)), True, key=has_keys)


def _holds(document: Any, keys: tuple[Key, ...]) -> bool:
    try:
        for key in keys:
            document = document[key]
    except (LookupError, TypeError):
        return False
    return True


def _in_words(problem: Any) -> str:
    if problem["type"] == "value_error":
        cause = str(problem["ctx"]["error"])
        return f"{cause[0].upper()}{cause[1:]}."
    *tables, key = problem["loc"]
    if problem["type"] == "missing":
        return f"'{key}' is missing."
    if problem["type"] != "extra_forbidden":
        return f"{shorten('.'.join(part for part in problem['loc'] if isinstance(part, str)))}: {problem['msg']}."
    if tables and key in PolicySpec.model_fields:
        return f"'{key}' goes at the top of the file, before the first [table]."
    known = list((PolicySpec if not tables else Rule if tables[0] == "rules" else OwnField).model_fields)
    hint = did_you_mean(key, known) or f" The keys are {listing(known)}."
    return f"'{shorten(key)}' is not a key here.{hint}"
