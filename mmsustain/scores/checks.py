"""Turn the arguments of a score into arrays, or say what is wrong with them."""

from __future__ import annotations

from typing import Any

import numpy as np

from mmsustain.errors import UserError


def bounded(name: str, values: Any, low: float, high: float, hint: str = '') -> np.ndarray:
    array = np.asarray(values, dtype=float)
    if array.size == 0:
        return array
    least, most = array.min(), array.max()
    if np.isnan(least):
        raise UserError(f'{name} holds a NaN; leave that point out')
    if np.isinf(least) or np.isinf(most):
        raise UserError(f'{name} holds an infinite value; leave that point out')
    if least < low:
        raise UserError(f'{name} cannot be below {low:g}, but holds {least:g}')
    if most > high:
        raise UserError(f'{name} cannot be above {high:g}, but holds {most:g}{hint}')
    return array


def fractions(values: Any, name: str = 'performance', low: float = 0.0) -> np.ndarray:
    return bounded(name, values, low, 1.0, ': it is a fraction, so divide a percent by 100')


def energies(kwh: Any) -> np.ndarray:
    return bounded('energy (kwh)', kwh, 0.0, np.inf)


def like_input(result: np.ndarray) -> Any:
    """A float where the arguments were scalars, else the array."""
    return float(result) if np.ndim(result) == 0 else result
