"""A ridge regression on the terms of each text that many people share."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import Ridge

from tabserve.common.arrays import Floats, Mask
from tabserve.features.effect import Placing
from tabserve.features.text import TextSettings, terms_of, tokens_of
from tabserve_training.data.levels import TERM_ROWS
from tabserve_training.features.base import FeatureInput, FittedFeature
from tabserve_training.features.learned.folds import FOLDS, FoldedResiduals, residuals_of

_MOST_TERMS = 20_000
_PENALTIES = (1000.0, 200.0, 40.0, 8.0, 1.6)  # strongest first


def fit_texts(given: FeatureInput) -> FittedFeature | None:
    names = {}
    for position, column, field in given.each_column():
        if field.type == "text" and column.kind == "value":  # not the column that marks its gaps
            names[position] = field.name
    if not names:
        return None
    residuals = residuals_of(given)
    terms, tensors, cross_fitted = {}, {}, []
    for position, name in names.items():
        kept, design = _design(given.dataset.texts[position], given.columns[:, position], residuals)
        weights, scores = _fit(design, residuals)
        terms[name] = "\n".join(kept)
        tensors[f"{name}.weights"] = weights.astype(np.float32)
        cross_fitted.append(scores)
    placing = Placing(given.layout, list(terms), "text", residuals.values.shape[1])
    return FittedFeature(TextSettings(terms=terms).model_dump(), tensors, placing(given.columns, cross_fitted))


def _design(texts: Sequence[str], positions: Floats, residuals: FoldedResiduals) -> tuple[list[str], Any]:
    """The terms that are kept, and their shares in each row: sparse, `[rows, terms]`."""
    used, rows = np.unique(positions.astype(np.intp), return_inverse=True)
    tokenised = [tokens_of(texts[position] if position >= 0 else "") for position in used.tolist()]
    if not any(tokens for tokens, _ in tokenised):
        return [], sparse.csr_array((len(rows), 0))
    by_token, by_term = DictVectorizer(), DictVectorizer()
    tokens = sparse.csr_array(by_token.fit_transform(dict.fromkeys(*own) for own in tokenised))[rows]
    terms = sparse.csr_array(by_term.fit_transform(map(terms_of, by_token.feature_names_)))

    # Only common tokens give terms: runs of letters that a few rare names share could spell one of them.
    is_common = _people_with(tokens, residuals) >= TERM_ROWS
    is_unspaced = np.array([_is_unspaced(token) for token in by_token.feature_names_])
    design = tokens @ terms
    is_offered = terms[is_common | is_unspaced].sum(axis=0) > 0
    people = _people_with(design, residuals) * is_offered
    commonest = np.argsort(-people, kind="stable")[:_MOST_TERMS]
    kept = np.sort(commonest[people[commonest] >= TERM_ROWS])
    return [by_term.feature_names_[term] for term in kept], design[:, kept]


def _is_unspaced(token: str) -> bool:
    """In Chinese, Japanese or Thai a token is a whole phrase, and its runs of letters are the words."""
    return " " not in token and any(
        "\u0e00" <= letter <= "\u0eff" or "\u3040" <= letter <= "\u9fff" for letter in token
    )


def _people_with(design: Any, residuals: FoldedResiduals) -> Floats:
    """For each column, how many different people have it."""
    rows = np.arange(len(residuals.people))
    by_person = sparse.csr_array((np.ones(len(rows)), (residuals.people, rows))) @ design
    return np.bincount(by_person.indices, minlength=design.shape[1]).astype(float)


def _fit(design: Any, residuals: FoldedResiduals) -> tuple[Floats, Floats]:
    """The weights to serve, `[terms, outputs]`, and each row's score from the other folds, `[rows, outputs]`."""
    best_penalty = None
    best_scores = np.zeros_like(residuals.values)
    for penalty in _PENALTIES if design.shape[1] else ():
        scores = np.empty_like(residuals.values)
        for fold in range(FOLDS):
            held = residuals.folds == fold
            scores[held] = design[held] @ _weights(design, residuals, ~held, penalty)
        if _loss(scores, residuals) >= _loss(best_scores, residuals):
            break
        best_penalty, best_scores = penalty, scores
    if best_penalty is None:
        return np.zeros((design.shape[1], best_scores.shape[1])), best_scores
    return _weights(design, residuals, residuals.folds >= 0, best_penalty), best_scores


def _weights(design: Any, residuals: FoldedResiduals, known: Mask, penalty: float) -> Floats:
    model = Ridge(penalty, fit_intercept=False, solver="lsqr", tol=1e-3)
    model.fit(design[known], residuals.values[known], residuals.weights[known])
    return np.reshape(model.coef_, (-1, design.shape[1])).T


def _loss(scores: Floats, residuals: FoldedResiduals) -> float:
    return float(residuals.weights @ np.square(residuals.values - scores).sum(axis=1))
