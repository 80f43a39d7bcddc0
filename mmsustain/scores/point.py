"""Scores of one point: a performance and the energy that it took.

FMS, Score, SI and SAM are as in "Performance is not All You Need" (arXiv 2509.00045), and KEI as
in "Towards an Energy Consumption Index for Deep Learning Models". Each takes scalars or arrays,
and is NaN where its formula divides by zero.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from mmsustain.scores.checks import bounded, energies, fractions, like_input


def fms(performance: Any, kwh: Any, alpha: Any = 1.0, beta: Any = 1.0) -> Any:
    """The weighted harmonic mean of performance and exp(-alpha * kwh).

    `alpha` is per kWh. A `beta` above 1 weighs energy more, and below 1 performance.

    >>> round(fms(0.9, kwh=np.log(10)), 2)
    0.18
    """
    performance = fractions(performance)
    thrift = np.exp(-bounded('alpha', alpha, 0.0, np.inf) * energies(kwh))
    weight = bounded('beta', beta, 0.0, np.inf) ** 2
    denominator = weight * performance + thrift
    mean = (1 + weight) * performance * thrift / np.where(denominator == 0, 1.0, denominator)
    return like_input(np.minimum(mean, 1.0))


def score(performance: Any, kwh: Any) -> Any:
    """Performance per kWh.

    >>> score(0.5, kwh=2)
    0.25
    """
    return _ratio(fractions(performance), energies(kwh))


def si(performance: Any, kwh: Any) -> Any:
    """The sustainability index with equal exponents: the square root of `score`.

    >>> si(0.5, kwh=2)
    0.5
    """
    return like_input(np.sqrt(score(performance, kwh)))


def sam(performance: Any, kwh: Any) -> Any:
    """5 * performance^5 / log10(kwh): negative below 1 kWh, and undefined at it.

    >>> sam(1.0, kwh=10)
    5.0
    """
    kwh = energies(kwh)
    return _ratio(5 * fractions(performance) ** 5, np.log10(np.where(kwh == 0, 1.0, kwh)))


def kei(kappa: Any, kwh: Any) -> Any:
    """Cohen's kappa per kWh, of training or of inference.

    >>> round(kei(0.6427, kwh=0.1062), 4)
    6.0518
    """
    return _ratio(fractions(kappa, 'kappa', low=-1.0), energies(kwh))


def _ratio(numerator: np.ndarray, denominator: np.ndarray) -> Any:
    return like_input(numerator / np.where(denominator == 0, np.nan, denominator) + 0.0)  # never -0
