"""The error for input that the user can fix, and the checks that raise it."""

from __future__ import annotations

import math
from numbers import Integral, Real


class UserError(ValueError):
    """Names a cause and its fix. Commands print it as one line, with no traceback."""


def positive(name: str, value: object, *, or_zero: bool = False) -> float:
    if isinstance(value, Real) and not isinstance(value, bool):
        number = float(value)
        if math.isfinite(number) and (number > 0 or (or_zero and number == 0)):
            return number
    raise UserError(f'{name} must be a number {"from" if or_zero else "above"} 0, not {value!r}')


def count(name: str, value: object) -> int:
    if isinstance(value, Integral) and not isinstance(value, bool) and int(value) > 0:
        return int(value)
    raise UserError(f'{name} must be a whole number above 0, not {value!r}')
