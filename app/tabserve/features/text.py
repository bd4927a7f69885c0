"""A text as one number: the sum of a weight for each of its words, pairs of words and runs of letters."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import Any

import numpy as np

from tabserve.common.arrays import Floats, Tensors
from tabserve.common.frozen import Frozen
from tabserve.common.names import fold
from tabserve.features.base import Context, Feature, Fields, Layout, position_of
from tabserve.features.effect import Placing

# Not \w, which would cut a Hindi or Thai word at each of its vowel signs.
_WORD = re.compile(r"[^\s!-/:-@\[-`{-~¡-¿\u060c\u061f\u0964\u2000-\u206f\u3000-\u303f]+")
_RUNS = (2, 3, 4)
_REMEMBERED_TOKENS = 2048
_LONGEST_REMEMBERED = 40
_COST = 50_000  # of a short text, in multiply-adds


def tokens_of(text: str) -> tuple[list[str], float]:
    """Its distinct words and pairs of words, and the share that each has in its score."""
    words = _WORD.findall(fold(text))
    tokens = list(dict.fromkeys([*words, *map(" ".join, pairwise(words))]))
    return tokens, 1 / math.sqrt(len(tokens) or 1)


def terms_of(token: str) -> dict[str, float]:
    """What has a weight, each with its share: the token whole, and a word's runs of letters."""
    whole = f"<{token}>"
    if " " in token:
        return {whole: 1.0}
    runs = [whole[start : start + size] for size in _RUNS for start in range(len(whole) - size + 1)]
    return dict.fromkeys(runs, 1 / math.sqrt(len(runs))) | {whole: 1.0}


class TextSettings(Frozen):
    terms: dict[str, str]
    """For each field, a line for each row of its tensor `NAME.weights`, `[terms, outputs]`."""


class TextScores(Feature):
    def __init__(self, settings: Mapping[str, Any], tensors: Tensors, fields: Fields, layout: Layout) -> None:
        terms = TextSettings.model_validate(settings).terms
        inputs = [name for name, field in fields.items() if field.role == "input"]
        self._scorers = []
        for name, lines in terms.items():
            scorer = _Scorer(lines.split("\n"), tensors[f"{name}.weights"])
            self._scorers.append((position_of(name, layout), inputs.index(name), scorer))
        self._placing = Placing(layout, list(terms), "text", scorer.outputs)
        self.layout = self._placing.layout
        self.cost = _COST * len(terms)

    def __call__(self, columns: Floats, context: Context) -> Floats:
        scores = []
        for position, given, scorer in self._scorers:
            scores.append(scorer(context.texts.get(given, ()), columns[:, position]))
        return self._placing(columns, scores)


class _Scorer:
    def __init__(self, terms: Sequence[str], weights: Floats) -> None:
        self.outputs = weights.shape[1]
        self._rows = {term: row for row, term in enumerate(terms) if term}
        self._weights = weights.astype(np.float64)
        self._remembered = lru_cache(_REMEMBERED_TOKENS)(self._of_token)

    def __call__(self, texts: Sequence[str], positions: Floats) -> Floats:
        """`[rows, outputs]`. A row without a text has a negative position, and scores 0."""
        rows = positions.tolist()
        scores = {row: self._of_text(texts[int(row)] if row >= 0 else "") for row in set(rows)}
        return np.array([scores[row] for row in rows]).reshape(len(rows), self.outputs)

    def _of_text(self, text: str) -> list[float]:
        tokens, share = tokens_of(text)
        scores = [
            self._remembered(token) if len(token) < _LONGEST_REMEMBERED else self._of_token(token) for token in tokens
        ]
        if not scores:
            return [0.0] * self.outputs
        return [share * sum(own) for own in zip(*scores, strict=True)]

    def _of_token(self, token: str) -> list[float]:
        known = {self._rows[term]: share for term, share in terms_of(token).items() if term in self._rows}
        score: list[float] = (np.array(list(known.values())) @ self._weights[list(known)]).tolist()
        return score
