"""Run a config's own schedulers on a clock of spent energy."""

from __future__ import annotations

from typing import Any, Callable

from mmengine.hooks import ParamSchedulerHook
from mmengine.optim import _ParamScheduler

from mmsustain.engine.internals import hooks_of, scheduler_steps
from mmsustain.engine.patches import Patches
from mmsustain.errors import UserError


def schedulers_of(runner: Any) -> list[Any]:
    schedulers = runner.param_schedulers or []
    if isinstance(schedulers, dict):
        return [each for group in schedulers.values() for each in group]
    return list(schedulers)


def refuse_plateau(runner: Any, option: str) -> None:
    for scheduler in schedulers_of(runner):
        if getattr(scheduler, 'need_val_args', False):
            raise UserError(
                f'{option} cannot work with {type(scheduler).__name__}, which counts the '
                f"config's own validations; use another scheduler, or leave {option} out"
            )


class EnergySchedule:
    """At a share of the budget, the schedulers stand where that share of the run has them."""

    def __init__(
        self, runner: Any, patches: Patches, share: Callable[[], float], epoch_length: int | None
    ) -> None:
        schedulers, hooks = schedulers_of(runner), hooks_of(runner, ParamSchedulerHook)
        refuse_plateau(runner, 'anneal')
        self._by_iteration = [each for each in schedulers if not getattr(each, 'by_epoch', 0)]
        self._by_epoch = [each for each in schedulers if getattr(each, 'by_epoch', 0)]
        if not schedulers or not hooks:
            raise UserError('anneal needs a param_scheduler to run; add one, or leave anneal out')
        for scheduler in schedulers:
            if not isinstance(scheduler, _ParamScheduler):
                raise UserError(f"anneal cannot run {type(scheduler).__name__}; use MMEngine's")
            if scheduler.by_epoch and not epoch_length:
                raise UserError(
                    f'anneal cannot run {type(scheduler).__name__} by epoch in a loop of '
                    'iterations; set by_epoch=False on it'
                )
        self._share, self._length, self._epoch_length = share, runner.max_iters, epoch_length or 1
        # A resumed scheduler knows how far it has come.
        self._ticks = max(
            scheduler_steps(each) * (self._epoch_length if each.by_epoch else 1)
            for each in schedulers
        )
        for hook in hooks:
            patches.set(hook, 'after_train_iter', self._advance)
            patches.set(hook, 'after_train_epoch', lambda runner: None)

    def _advance(self, runner: Any, **_: Any) -> None:
        # Schedulers build on the value before, so no tick can be skipped.
        while self._ticks < min(round(self._share() * self._length), self._length - 1):
            self._ticks += 1
            for scheduler in self._by_iteration:
                scheduler.step()
            if self._ticks % self._epoch_length == 0:
                for scheduler in self._by_epoch:
                    scheduler.step()
