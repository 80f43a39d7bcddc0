"""Fit wall = gain * sensors + idle watts * time, and test the fit on data that it never saw."""

from __future__ import annotations

from contextlib import suppress
from typing import NamedTuple

import numpy as np

from mmsustain.errors import UserError
from mmsustain.record.tally import Correction

_LEAST_SPREAD = 0.05  # of the sensors' power: its standard deviation over its mean
_MOST_GAIN_ERROR = 0.2
_FOLDS = 5
_LEAST_WALL_SHARE = 0.8  # sensors can read high, but not by more


class Windows(NamedTuple):
    """Stretches of time, each with what the sensors and the wall meter read over it."""

    sensor_j: np.ndarray
    seconds: np.ndarray
    wall_j: np.ndarray
    run: np.ndarray  # which run each is from

    def only(self, kept: np.ndarray) -> Windows:
        return Windows(*(column[kept] for column in self))

    def error(self, correction: Correction) -> float:
        """Of the total, as a fraction of the wall's."""
        billed_j = correction.gain * self.sensor_j.sum() + correction.idle_w * self.seconds.sum()
        return float(billed_j / self.wall_j.sum() - 1)


def fit_line(windows: Windows) -> Correction:
    """Least squares on power, each window weighed by its length."""
    sensor_j, seconds, wall_j, _ = windows
    sensor_w, wall_w = sensor_j / seconds, wall_j / seconds
    if len(seconds) < 3 or np.std(sensor_w) <= _LEAST_SPREAD * sensor_w.mean():
        raise UserError(
            'the load hardly varies, so gain cannot be told from idle power; add an idle or a '
            'lighter run, or use --sweep'
        )
    if wall_j.sum() < _LEAST_WALL_SHARE * sensor_j.sum():
        raise UserError(
            f'the reference reads {wall_j.sum() / sensor_j.sum():.2g} times the sensors, and a '
            'wall cannot draw less than its parts; check its --unit, and that it has every phase'
        )
    (gain, idle_w), covariance = np.polyfit(sensor_w, wall_w, 1, w=np.sqrt(seconds), cov='unscaled')
    scatter = (seconds * (wall_w - gain * sensor_w - idle_w) ** 2).sum() / (len(seconds) - 2)
    if np.sqrt(scatter * covariance[0, 0]) >= _MOST_GAIN_ERROR * gain:
        raise UserError(
            'the reference does not follow the sensors, so gain cannot be told from idle power; '
            'check that it measures this machine alone, on the same clock, and finely enough'
        )
    if idle_w < 0:  # no machine makes power
        gain, idle_w = wall_j.sum() / sensor_j.sum(), 0.0
    return Correction(float(gain), float(idle_w))


def held_out_errors(windows: Windows) -> list[float]:
    """Each run's error under a fit to the others. Under three runs, each fifth of the time's."""
    by_time = np.arange(len(windows.run)) * _FOLDS // len(windows.run)
    for folds in (windows.run, by_time) if len(set(windows.run)) >= 3 else (by_time,):
        errors = []
        for fold in np.unique(folds):
            with suppress(UserError):  # the rest alone may have one load only
                line = fit_line(windows.only(folds != fold))
                errors.append(windows.only(folds == fold).error(line))
        if errors:
            return errors
    raise UserError('there is too little data to test the fit on; record for longer')
