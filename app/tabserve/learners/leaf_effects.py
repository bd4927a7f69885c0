"""Exact Shapley values of oblivious trees, worked out once for every leaf.

Let E(c) average a tree's leaves over the reference's answers to the questions on column c. By Owen's formula, the
value of c is the integral over t from 0 to 1 of (1 - E(c)) times the product of t + (1 - t) E(other) for all others.
Averaging twice changes nothing, so c may join that product at the price of dividing by t, and one product serves all.
"""

from __future__ import annotations

import math

import numpy as np

from tabserve.common.arrays import Floats, Indices


def leaf_effects(leaves: Floats, asked: Indices, reached: Indices) -> Floats:
    """`[depth, trees, leaves]`. A column that a tree asks about more than once has its effect at the first.

    `leaves` is `[trees, leaves]` for one score, `asked` is each question's column, `[depth, trees]`, and `reached` is
    the leaf of each point of the reference, `[trees, points]`.
    """
    averages = [_Average(bits, reached, leaves.shape[1]) for bits in column_bits(asked)]
    # The integrand is a polynomial of a degree below the depth, for which this many nodes are exact.
    nodes, weights = np.polynomial.legendre.leggauss(math.ceil(len(asked) / 2))
    integral = np.zeros(leaves.shape)
    for share, weight in zip((nodes + 1) / 2, weights / 2, strict=True):
        product = leaves
        for average in averages:
            product = share * product + (1 - share) * average(product)
        integral += weight / share * product
    return np.stack([integral - average(integral) for average in averages])


def mean_leaves(leaves: Floats, asked: Indices, reached: Indices) -> Floats:
    """`[trees]`: what the effects of each tree are measured from."""
    for bits in column_bits(asked):
        leaves = _Average(bits, reached, leaves.shape[1])(leaves)
    return leaves[:, 0]


def column_bits(asked: Indices) -> Indices:
    """`[depth, trees]`: at a column's first question in a tree, the bits of a leaf's number that it sets. Else 0."""
    depth = len(asked)
    same = asked[:, None] == asked[None]
    bits = (same * 2 ** np.arange(depth)[:, None]).sum(axis=1)
    is_first = same.argmax(axis=1) == np.arange(depth)[:, None]
    return np.where(is_first, bits, 0)


class _Average:
    """For one column of each tree, gives every leaf the mean of those that differ from it only in that column."""

    def __init__(self, bits: Indices, reached: Indices, count: int) -> None:
        trees, points = reached.shape
        first_leaves = np.arange(trees)[:, None] * count
        numbers = np.arange(count)
        own = bits[:, None]
        counts = np.bincount((first_leaves + (reached & own)).ravel(), minlength=trees * count)
        self._shares = counts[first_leaves + (numbers & own)] / points
        self._groups = first_leaves + (numbers & ~own)

    def __call__(self, leaves: Floats) -> Floats:
        means = np.bincount(self._groups.ravel(), (self._shares * leaves).ravel())
        return means[self._groups].astype(np.float64, copy=False)
