"""Steer a training loop by its energy budget: where it validates, anneals and stops."""

from __future__ import annotations

from typing import Any, Callable

from mmsustain.engine.anneal import EnergySchedule, refuse_plateau
from mmsustain.engine.internals import LoopControl, built_loop
from mmsustain.engine.patches import Patches
from mmsustain.errors import UserError
from mmsustain.tracking.budget import Budget
from mmsustain.tracking.tracker import Tracker
from mmsustain.units import J_PER_KWH, format_kwh


class Pacing:
    def __init__(
        self,
        runner: Any,
        tracker: Tracker,
        budget_kwh: float,
        val_points: int | None = None,
        anneal: bool = False,
    ) -> None:
        self._runner, self._tracker = runner, tracker
        self.val_points, self.anneal = val_points, anneal
        self.budget = Budget(tracker, budget_kwh, val_points or 1)
        self._patches = Patches()
        self._control = LoopControl(runner)

    def start(self) -> None:
        runner, tracker, control = self._runner, self._tracker, self._control
        if not tracker.history.complete:
            if self.anneal:
                raise UserError(
                    'anneal needs all the energy of the run, but the checkpoint was made without '
                    'the hook or a device has no meter; leave anneal out, or use load_from'
                )
            tracker.warn_once('the budget counts only the energy that is recorded')
        if self.budget.spent:
            tracker.say(f'the budget of {self._budget_text()} is already spent; not training')
            control.train_no_further()
            return
        if self.val_points:
            if not built_loop(runner, 'val'):
                raise UserError('val_points needs a validation; add one, or leave val_points out')
            refuse_plateau(runner, 'val_points')
            control.validate_on_request_only()
        if self.anneal:
            EnergySchedule(runner, self._patches, lambda: self.budget.share, control.epoch_length)
            control.allow_any_length()
            control.run_until(max(runner.max_iters, tracker.iteration + 2))
        tracker.watch(self._after_iteration)

    def after_epoch(self) -> None:
        if self._tracker.phase == 'train' and self.budget.spent_between_iterations():
            self._stop(self._control.finish_after_this_epoch)

    def undo(self) -> None:
        self._patches.undo()
        self._control.undo()

    def _after_iteration(self) -> int:
        budget, passed = self.budget, self.budget.passed
        due = budget.check()
        if budget.spent:
            self._stop(self._control.finish)
            return due
        if self.anneal:  # the loop's own end always lies past the next reading
            last = budget.last_iteration(budget.iteration_j) or 0
            self._control.run_until(max(last, budget.next_reading + 1))
        if budget.passed > passed:
            self._control.validate_after_this_iteration()
        return due

    def _stop(self, finish: Callable[[], None]) -> None:
        self._tracker.enter('other')
        self._tracker.say(
            f'the budget of {self._budget_text()} is spent at iteration '
            f'{self._tracker.iteration}; stopping'
        )
        finish()

    def _budget_text(self) -> str:
        return f'{format_kwh(self.budget.budget_j / J_PER_KWH)} kWh'
