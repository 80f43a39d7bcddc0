"""Say early what the whole run will cost."""

from __future__ import annotations

import math
from datetime import timedelta
from typing import Any

from mmengine.runner import EpochBasedTrainLoop

from mmsustain.engine.internals import built_loop
from mmsustain.engine.pacing import Pacing
from mmsustain.record.tally import Energy
from mmsustain.tracking.tracker import NEVER, Tracker
from mmsustain.units import J_PER_KWH, format_kwh

_FIRST_INTERVALS = 3
_AGAIN_AT_SHARES = (0.1, 0.5)


class Forecast:
    """Logs after a few intervals, a tenth and half of the way, and after the first validation."""

    def __init__(self, runner: Any, tracker: Tracker, pacing: Pacing | None) -> None:
        self._runner, self._tracker, self._pacing = runner, tracker, pacing
        self._first = tracker.iteration
        self._warm: tuple[int, Energy] | None = None  # the first interval is not typical
        self._shares = list(_AGAIN_AT_SHARES)
        self._said = self._with_validation = False
        tracker.watch(self._after_iteration)

    def after_validation(self) -> None:
        if self._said and not self._with_validation:
            self._say()

    def _after_iteration(self) -> int:
        tracker, interval = self._tracker, self._tracker.settings.interval
        iteration = tracker.iteration
        if iteration % interval:  # keep to the iterations that have a reading anyway
            return self._on_interval(iteration)
        tracker.read(fresh=True)
        if self._warm is None:
            self._warm = iteration, tracker.history.train
            return iteration + interval
        last = self._last_iteration()
        reached = [share for share in self._shares if iteration >= share * last]
        if reached or (not self._said and iteration - self._first >= _FIRST_INTERVALS * interval):
            del self._shares[: len(reached)]
            self._say()
        if not self._shares:
            return NEVER
        if not self._said:
            return iteration + interval
        # Under a budget the end moves with the pace, so it is looked at again on the way.
        return self._on_interval(
            min(self._shares[0] * last, 2 * iteration if self._pacing else last)
        )

    def _on_interval(self, iteration: float) -> int:
        interval = self._tracker.settings.interval
        return math.ceil(iteration / interval) * interval

    def _per_iteration(self) -> Energy:
        assert self._warm
        iteration, train = self._warm
        steps = self._tracker.iteration - iteration
        return Energy(*(part / steps for part in self._tracker.history.train.minus(train)))

    def _budget_stop(self) -> int | None:
        if not self._pacing:
            return None
        stop = self._pacing.budget.last_iteration(self._per_iteration().joules)
        return stop if stop and (self._pacing.anneal or stop <= self._runner.max_iters) else None

    def _last_iteration(self) -> int:
        return self._budget_stop() or self._runner.max_iters

    def _validations_left(self, last: int, train_j: float) -> int:
        loop, history = self._runner.train_loop, self._tracker.history
        if self._pacing and self._pacing.val_points:
            budget = self._pacing.budget
            points = min(train_j / budget.budget_j, 1.0) * self._pacing.val_points
            return math.ceil(points) - budget.passed
        length = len(loop.dataloader) if isinstance(loop, EpochBasedTrainLoop) else 1
        every = getattr(loop, 'val_interval', NEVER) * length
        done = history.validations[-1].iteration or 0
        return math.ceil(last / every) - done // every

    def _say(self) -> None:
        tracker, history = self._tracker, self._tracker.history
        last, each = self._last_iteration(), self._per_iteration()
        left = last - tracker.iteration
        if left <= 0:
            return
        self._said, self._with_validation = True, bool(history.validations)
        train_j = history.train.joules + left * each.joules
        left_j, left_node_s = left * each.joules, left * each.node_seconds
        if history.validations:
            own, number = history.validations[-1].own, self._validations_left(last, train_j)
            left_j += number * own.joules
            left_node_s += number * own.node_seconds
        total_kwh = (history.total_joules + left_j) / J_PER_KWH
        left_s = left_node_s / len(tracker.tally.nodes)
        total_s = left_s + sum(tally.elapsed_s for tally in history.tallies.values())
        unseen = built_loop(self._runner, 'val') and not history.validations
        tracker.say(
            f'forecast at iteration {tracker.iteration}: {format_kwh(total_kwh)} kWh in all '
            f'({format_kwh(train_j / J_PER_KWH)} kWh of training, {history.basis}), '
            f'{timedelta(seconds=round(total_s))} ({timedelta(seconds=round(left_s))} to go), '
            f'{tracker.settings.carbon.co2e_kg(total_kwh):.3g} kg CO2e'
            + (f'; the budget stops it at iteration {last}' if self._budget_stop() else '')
            + ('; validation is left out until one has run' if unseen else '')
        )
