"""The first paper's ablations: FMS over alpha and beta, and ASC over w_max and N."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from mmsustain.report.comparison import Comparison
from mmsustain.report.facts import defined
from mmsustain.scores.area import asc

_ALPHA_FACTORS = (0.1, 0.25, 0.5, 1, 2, 4, 10)
_BETAS = (0.25, 0.5, 0.75, 1, 1.5, 2, 4)
_W_MAX_FACTORS = (0.1, 0.25, 0.5, 0.75, 1, 1.5, 2)
_POINTS = (2, 5, 10, 20, 50, 100, 500)


class Sweep(NamedTuple):
    label: str
    score: str
    values: list[float]
    scores: np.ndarray  # a row for each run, a column for each value

    def to_plain(self, names: list[str]) -> dict[str, Any]:
        rows = [[defined(score) for score in row] for row in self.scores]
        return {'values': self.values, self.score.lower(): dict(zip(names, rows))}


def sweeps_of(comparison: Comparison) -> dict[str, Sweep]:
    c = comparison
    alpha, label = (1.0, "alpha, times the paper's") if c.alpha == 'paper' else (float(c.alpha), '')
    sweeps: dict[str, tuple[str, str, dict[Any, np.ndarray]]] = {
        'alpha': (
            label or 'alpha (per kWh)',
            'FMS',
            {alpha * factor: c.fms(alpha_factor=factor) for factor in _ALPHA_FACTORS},
        ),
        'beta': ('beta', 'FMS', {beta: c.fms(beta=beta) for beta in _BETAS}),
        'w_max': ('w_max (kWh)', 'ASC', {c.w_max_kwh * f: c.asc(f) for f in _W_MAX_FACTORS}),
        'n': ('N, points of the curve', 'ASC', {n: _asc_on_grid(c, n) for n in _POINTS}),
    }
    return {
        key: Sweep(label, score, list(results), np.column_stack(list(results.values())))
        for key, (label, score, results) in sweeps.items()
    }


def _asc_on_grid(comparison: Comparison, points: int) -> np.ndarray:
    """Each curve sampled at equal steps of energy. With many, this tends to the trapezoids."""
    grid_kwh = np.linspace(0, comparison.w_max_kwh, points + 1)[1:]
    curves = (
        np.interp(grid_kwh, np.append(0, entry.kwh), np.append(0, entry.performance))
        for entry in comparison.entries
    )
    return np.array([asc(grid_kwh, curve, rule=comparison.rule) for curve in curves])
