"""Turn one sensor's samples into a running total, through wraps, resets and failed reads."""

from __future__ import annotations

import math
from typing import NamedTuple

from mmsustain.meters.base import Sample, Sensor

_MEAN_WINDOW_S = 30.0  # a gap is bridged at the mean power of about this long before it
_SLOPE_WINDOW_S = 0.04
_LATE_S = 5.0
_ABSURD_W = 1e7


class Level(NamedTuple):
    """A gauge at one moment. It is replaced whole, so other threads need no lock."""

    at_s: float
    joules: float = 0.0
    modelled_j: float = 0.0
    watts: float = 0.0
    mean_w: float | None = None  # None until the sensor has shown any power
    failing: bool = False


class Gauge:
    def __init__(self, sensor: Sensor, start_s: float) -> None:
        self.sensor = sensor
        self.level = Level(start_s)
        self.other_processes = 0
        self.window_from_s = start_s  # the last read that was asked for, as at a change of phase
        self._start_s = start_s
        self._stale_s = 3 * max(sensor.period_s, sensor.max_period_s) + _LATE_S
        self._blind_s = 0.0
        self._counter_j: float | None = None
        self._counted_j = 0.0  # the total by the counter alone
        self._slope_from = self.level

    def estimate(self, now_s: float) -> tuple[float, float]:
        """The joules up to now, carried on from the last sample, and how many are modelled."""
        at_s, joules, modelled_j, watts, mean_w, failing = self.level
        elapsed_s = now_s - at_s
        if failing or elapsed_s > self._stale_s:
            bridged_j = (mean_w or 0.0) * elapsed_s
            return joules + bridged_j, modelled_j + bridged_j
        return joules + watts * elapsed_s, modelled_j

    def blind_s(self, now_s: float) -> float:
        """For how long there was no reading, nor any earlier one to bridge from."""
        level = self.level
        if not level.mean_w and (level.failing or self.sensor.remote):
            return now_s - self._start_s
        return self._blind_s

    def fail(self) -> None:
        self.level = self.level._replace(failing=True)

    def add(self, sample: Sample, now_s: float) -> None:
        given = [value for value in sample[:2] if value is not None]
        if not given or not all(0 <= value < math.inf for value in given):
            raise ValueError(f'an impossible reading, {", ".join(map(str, given)) or "none"}')
        last, tick_s = self.level, self.sensor.tick_s
        elapsed_s = now_s - last.at_s
        gap = last.failing or elapsed_s > self._stale_s
        watts = None if sample.power_w is None else sample.power_w * sample.share
        self.other_processes = max(self.other_processes, sample.other_processes)

        if last.mean_w is None:
            if gap and self.sensor.remote:  # until now the devices stood in for the wall meter
                self._blind_s, elapsed_s = elapsed_s, 0.0
            guess_w = watts or 0.0
        else:
            guess_w = last.mean_w if gap or watts is None else (last.watts + watts) / 2
        joules = last.joules + guess_w * elapsed_s

        step_j = self._counter_step_j(sample, elapsed_s)
        if step_j is None:
            bridged = gap or watts is None
            if sample.counter_j is not None:
                self._counted_j = joules
        else:
            bridged = last.failing
            self._counted_j += step_j * sample.share
            span_s = now_s - self.window_from_s if step_j else elapsed_s
            if watts is not None and span_s < 3 * tick_s:
                # So short a window may hold no tick. Power fills in, to within one.
                slack_j = watts * tick_s
                joules = min(max(joules, self._counted_j - slack_j), self._counted_j + slack_j)
            elif step_j or watts is None:  # else the counter is stuck, and power stands
                joules = self._counted_j
        joules = max(joules, last.joules)
        modelled_j = last.modelled_j + (joules - last.joules if bridged else 0.0)
        self.level = self._with_power(Level(now_s, joules, modelled_j), watts)

    def _counter_step_j(self, sample: Sample, elapsed_s: float) -> float | None:
        """How far the counter has moved; None if it cannot say."""
        if sample.counter_j is None:
            return None
        before_j, self._counter_j = self._counter_j, sample.counter_j
        if before_j is None:
            return None
        step_j, wrap_j = sample.counter_j - before_j, self.sensor.wrap_j
        if wrap_j:
            if (self.level.mean_w or 0.0) * elapsed_s > wrap_j * sample.share > 0:
                return None  # away for so long that whole wraps are lost
            if step_j < 0:
                step_j += wrap_j
        return step_j if 0 <= step_j < _ABSURD_W * (elapsed_s + 1) else None

    def _with_power(self, level: Level, watts: float | None) -> Level:
        last, since = self.level, self._slope_from
        window_s = level.at_s - since.at_s
        least_s = _SLOPE_WINDOW_S if last.mean_w else _SLOPE_WINDOW_S / 10  # rough beats 0 W
        ticks = 3 if watts is None else 20  # over fewer, power is nearer than the counter's slope
        if window_s < max(least_s, ticks * self.sensor.tick_s):
            mean_w = watts if since.mean_w is None and watts is not None else last.mean_w
            return level._replace(watts=last.watts if watts is None else watts, mean_w=mean_w)
        slope_w = (level.joules - since.joules) / window_s
        if last.mean_w is None:
            mean_w = slope_w if watts is None else watts
        else:
            weight = min(window_s / min(level.at_s - self._start_s, _MEAN_WINDOW_S), 1.0)
            mean_w = last.mean_w + (slope_w - last.mean_w) * weight
        self._slope_from = level._replace(watts=slope_w if watts is None else watts, mean_w=mean_w)
        return self._slope_from
