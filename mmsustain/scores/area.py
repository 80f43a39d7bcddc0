"""ASC: the area under the curve of performance against energy (arXiv 2509.00045)."""

from __future__ import annotations

from typing import Any

import numpy as np

from mmsustain.errors import UserError, positive
from mmsustain.scores.checks import energies, fractions

RULES = ('right', 'left', 'trapezoid', 'simpson')


def asc(kwh: Any, performance: Any, w_max: float | None = None, rule: str = 'right') -> float:
    """The mean performance over the energy from 0 to `w_max`, by default the last of `kwh`.

    The curve starts at no energy and no performance. If it passes `w_max` it is cut there by
    linear interpolation; if it ends early it keeps its last value.

    >>> asc([1, 2], [0.5, 1.0])
    0.75
    >>> asc([1, 2], [0.5, 1.0], rule='trapezoid')
    0.5
    """
    if rule not in RULES:
        raise UserError(f'rule must be one of {", ".join(RULES)}, not {rule!r}')
    kwh, performance = np.atleast_1d(energies(kwh), fractions(performance))
    if kwh.ndim != 1 or kwh.shape != performance.shape or not kwh.size:
        raise UserError(
            'kwh and performance must be flat, of one length and not empty; '
            f'their shapes are {kwh.shape} and {performance.shape}'
        )
    falls = kwh[1:] < kwh[:-1]
    if falls.any():
        at = int(falls.argmax())
        raise UserError(
            f'energy falls from {kwh[at]:g} to {kwh[at + 1]:g} kWh at index {at + 1}; '
            'give the running total'
        )
    w_max = positive('w_max (by default the last kwh)', float(kwh[-1]) if w_max is None else w_max)

    x, y = _cut(np.concatenate(([0.0], kwh)), np.concatenate(([0.0], performance)), w_max)
    x /= w_max
    area = _integrate(x, y, rule) + (1 - x[-1]) * y[-1]
    # Parabolas through uneven points can leave [0, 1].
    return min(max(float(area), 0.0), 1.0)


def _cut(x: np.ndarray, y: np.ndarray, w_max: float) -> tuple[np.ndarray, np.ndarray]:
    beyond = int(x.searchsorted(w_max))
    if beyond == len(x):
        return x, y
    y[beyond] = np.interp(w_max, x[beyond - 1 : beyond + 1], y[beyond - 1 : beyond + 1])
    x[beyond] = w_max
    return x[: beyond + 1], y[: beyond + 1]


def _integrate(x: np.ndarray, y: np.ndarray, rule: str) -> float:
    widths = x[1:] - x[:-1]
    if rule == 'right':
        return (widths * y[1:]).sum()
    if rule == 'left':
        return (widths * y[:-1]).sum()
    trapezoids = (widths * (y[1:] + y[:-1])).sum() / 2
    if rule == 'trapezoid':
        return trapezoids
    wide = widths > 1e-12  # a jump at one energy has neither area nor slope
    return trapezoids - _simpson_correction(widths[wide], (y[1:] - y[:-1])[wide])


def _simpson_correction(widths: np.ndarray, rises: np.ndarray) -> float:
    """What trapezoids overcount against a parabola through each pair of intervals.

    A last, unpaired interval takes the parabola that it shares with the one before, as in SciPy.
    """
    if len(widths) < 2:
        return 0.0
    slopes = rises / widths
    curvatures = (slopes[1:] - slopes[:-1]) / (widths[1:] + widths[:-1])
    cubes = widths * widths * widths
    paired = (curvatures[::2] * (cubes[:-1:2] + cubes[1::2])).sum()
    unpaired = curvatures[-1] * cubes[-1] if len(widths) % 2 else 0.0
    return (paired + unpaired) / 6
