"""The KEI paper's rank tests. Written out, since SciPy takes longer to import than a report."""

from __future__ import annotations

import math
from typing import Sequence

import numpy as np

Groups = Sequence[Sequence[float]]


def kruskal_wallis(groups: Groups) -> float:
    """The p-value that all groups come from one distribution; NaN if every value is the same.

    >>> f'{kruskal_wallis([range(15), range(15, 30)]):.2e}'
    '3.07e-06'
    """
    mean_ranks, sizes, variance = _ranked(groups)
    if not variance:
        return math.nan
    statistic = float((sizes * (mean_ranks - (sizes.sum() + 1) / 2) ** 2).sum() / variance)
    return _chi_squared_tail(statistic, len(groups) - 1)


def dunn(groups: Groups, first: int | None = None) -> dict[tuple[int, int], float]:
    """Dunn's p-value for each pair among the `first` groups, with Bonferroni over all pairs."""
    mean_ranks, sizes, variance = _ranked(groups)
    pairs = len(groups) * (len(groups) - 1) / 2
    p_values = {}
    for j in range(min(first or len(groups), len(groups))):
        for i in range(j):
            spread = math.sqrt(2 * variance * (1 / sizes[i] + 1 / sizes[j]))
            z = abs(mean_ranks[i] - mean_ranks[j]) / spread if spread else 0.0
            p_values[i, j] = min(math.erfc(z) * pairs, 1.0)
    return p_values


def _ranked(groups: Groups) -> tuple[np.ndarray, np.ndarray, float]:
    """Each group's mean rank and size, and the variance of all ranks, which allows for ties."""
    sizes = np.array([len(group) for group in groups])
    _, place, ties = np.unique(np.concatenate(groups), return_inverse=True, return_counts=True)
    ranks = (ties.cumsum() - (ties - 1) / 2)[place]
    return np.add.reduceat(ranks, sizes.cumsum() - sizes) / sizes, sizes, float(ranks.var(ddof=1))


def _chi_squared_tail(statistic: float, degrees: int) -> float:
    """The finite series that whole degrees of freedom allow."""
    half = statistic / 2
    if half <= 0:
        return 1.0
    orders = (step + degrees % 2 / 2 for step in range(degrees // 2))
    terms = (math.exp(order * math.log(half) - half - math.lgamma(order + 1)) for order in orders)
    return min(sum(terms) + (math.erfc(math.sqrt(half)) if degrees % 2 else 0.0), 1.0)
