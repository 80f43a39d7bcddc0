"""Every use of MMEngine's private names. tests/engine/ pins the behaviour that each relies on."""

from __future__ import annotations

import math
import random
from contextlib import contextmanager
from typing import Any, Callable, ContextManager, Iterator

import numpy as np
import torch
from mmengine.hooks import CheckpointHook, LoggerHook
from mmengine.logging import HistoryBuffer
from mmengine.runner import BaseLoop, EpochBasedTrainLoop, IterBasedTrainLoop
from mmengine.visualization import Visualizer

from mmsustain.engine.patches import Patches
from mmsustain.errors import UserError

_NEVER = 2**62


def hooks_of(runner: Any, kind: type) -> list[Any]:
    return [hook for hook in runner.hooks if isinstance(hook, kind)]


def built_loop(runner: Any, mode: str) -> Any:
    """The loop, or None. The public property would build it, and its dataset."""
    loop = getattr(runner, f'_{mode}_loop')
    return loop if isinstance(loop, BaseLoop) else None


def wants_resume(runner: Any) -> bool:
    return bool(runner._resume)


def scheduler_steps(scheduler: Any) -> int:
    return scheduler._global_step


def stop_workers(runner: Any) -> None:
    """Left to the garbage collector, each of a data loader's workers is waited for for 5 s."""
    for loop in filter(None, (built_loop(runner, mode) for mode in ('train', 'val', 'test'))):
        for holder in (loop.dataloader, getattr(loop, 'dataloader_iterator', None)):
            if holder is not None and hasattr(holder, '_iterator'):
                holder._iterator = None


def forget_visualizers(kind: Any = Visualizer) -> None:
    """Or a second Runner in this process would write its scalars into the first one's folder."""
    kind._instance_dict.clear()
    for subclass in kind.__subclasses__():
        forget_visualizers(subclass)


def around_checkpoints(
    runner: Any, patches: Patches, around: Callable[[], ContextManager[Any]]
) -> None:
    """Unlike `before_save_checkpoint`, this runs on every rank."""
    for hook in hooks_of(runner, CheckpointHook):
        patches.wrap(hook, '_save_checkpoint', around)


def let_save_best_skip(runner: Any, patches: Patches, prefix: str) -> None:
    """`save_best` crashes on a key that is absent, but passes over one that is None."""
    for hook in hooks_of(runner, CheckpointHook):
        watched = [key for key in getattr(hook, 'key_indicators', ()) if key.startswith(prefix)]

        def save_best(
            runner: Any, metrics: Any, save: Any = hook._save_best_checkpoint, keys: Any = watched
        ) -> None:
            save(runner, {**metrics, **{key: metrics.get(key) for key in keys}})

        if watched:
            patches.set(hook, '_save_best_checkpoint', save_best)


class LiveScalar(HistoryBuffer):
    """A logged value that is worked out when a line is printed, whatever the logger's interval."""

    def __init__(self, read: Callable[[], float]) -> None:
        self._read, self._value = read, 0.0
        super().__init__([0.0], [1])

    # What the other statistics read. Keeping an array up to date would double the cost of a line.
    _log_history = property(lambda self: np.array([self.current()]), lambda self, _: None)

    def current(self) -> float:
        try:  # noqa: SIM105 - `suppress` adds three calls to each logged value
            self._value = self._read()
        except Exception:  # the logger calls this, outside the hook's own guard
            pass
        return self._value


class _NoData:
    def __next__(self) -> None:
        pass

    def skip_iter(self, iterations: int) -> None:
        """How the onedl fork fast-forwards."""


class _EpochCut(Exception):
    pass


class LoopControl:
    """Ends, lengthens or validates either kind of training loop at any iteration.

    Build it in `before_train`. Call the rest in `after_train_iter`, ahead of CheckpointHook.
    """

    def __init__(self, runner: Any) -> None:
        self._runner, self._loop = runner, runner.train_loop
        loop = self._loop
        if not isinstance(loop, (EpochBasedTrainLoop, IterBasedTrainLoop)):
            raise UserError(
                f'{type(loop).__name__} cannot be stopped at a chosen iteration; derive it from '
                'EpochBasedTrainLoop or IterBasedTrainLoop, or leave the budget out'
            )
        self.epoch_length = len(loop.dataloader) if isinstance(loop, EpochBasedTrainLoop) else None
        self._finishing = self._validating = False
        self._patches = Patches()
        self._patches.wrap(loop, 'run_iter', self._around_iteration)
        if self.epoch_length:
            self._patches.wrap(loop, 'run_epoch', self._around_epoch)

    def finish(self) -> None:
        """Make this iteration the last, with a checkpoint and a validation."""
        self._finishing = True
        self._end_at(self._loop._iter + 1, self._loop._epoch + 1)
        self._validate_every(1)
        self._patches.set(self._loop, 'val_begin', 0)
        for hook in hooks_of(self._runner, CheckpointHook):
            self._patches.set(hook, 'save_last', True)

    def finish_after_this_epoch(self) -> None:
        """As `finish`, but called in `after_train_epoch`, when the iteration is already counted."""
        with Patches() as patches:
            patches.set(self._loop, '_iter', self._loop._iter - 1)
            self.finish()
            for hook in hooks_of(self._runner, CheckpointHook):
                hook.after_train_iter(self._runner, batch_idx=0)  # those by iteration missed it

    def train_no_further(self) -> None:
        """Call in `before_train`."""
        self._end_at(self._loop._iter, self._loop._epoch)
        if not self.epoch_length:  # spare the fast-forward through the data
            self._patches.set(self._loop, 'dataloader_iterator', _NoData())

    def allow_any_length(self) -> None:
        """Call in `before_train`, before `run_until`."""
        for name in ('_max_iters', '_max_epochs'):
            self._patches.set(self._loop, name, getattr(self._loop, name))
        wrapper = self._runner.optim_wrapper
        for each in wrapper.values() if hasattr(wrapper, 'values') else [wrapper]:
            if hasattr(each, '_max_counts'):  # gradient accumulation asserts past this
                self._patches.set(each, '_max_counts', -1)

    def run_until(self, iteration: int) -> None:
        ahead = math.ceil((iteration - self._loop._iter) / (self.epoch_length or 1))
        self._end_at(iteration, self._loop._epoch + ahead + 1)

    def validate_on_request_only(self) -> None:
        self._validate_every(_NEVER)
        for hook in hooks_of(self._runner, LoggerHook):  # an epoch may now hold several
            self._patches.set(hook, 'log_metric_by_epoch', False)

    def validate_after_this_iteration(self) -> None:
        self._validating = self._loop._iter + 1 != self._loop._max_iters  # the loop's own is next

    def undo(self) -> None:
        limits = self._loop._max_iters, self._loop._max_epochs
        self._patches.undo()
        if self._finishing:
            self._loop._max_iters, self._loop._max_epochs = limits

    def _end_at(self, iteration: int, epoch: int) -> None:
        self._loop._max_iters = iteration
        if self.epoch_length:
            self._loop._max_epochs = epoch

    def _validate_every(self, interval: int) -> None:
        # The loop resets val_interval from these before each check.
        self._patches.set(self._loop, 'dynamic_milestones', [0])
        self._patches.set(self._loop, 'dynamic_intervals', [interval])

    @contextmanager
    def _around_iteration(self) -> Iterator[None]:
        yield
        if self._validating and not self._finishing:
            self._validating = False
            self._validate_now()
        if self.epoch_length and (self._finishing or self._loop.stop_training):
            raise _EpochCut

    @contextmanager
    def _around_epoch(self) -> Iterator[None]:
        try:
            yield
        except _EpochCut:
            self._runner.call_hook('after_train_epoch')
            self._loop._epoch += 1

    def _validate_now(self) -> None:
        states = random.getstate(), np.random.get_state()
        cards = [torch.cuda.current_device()] if torch.cuda.is_initialized() else []
        with Patches() as patches, torch.random.fork_rng(devices=cards):
            for hook in hooks_of(self._runner, CheckpointHook):
                patches.set(hook, 'last_ckpt', None)  # or save_best overwrites the last epoch's
            if self.epoch_length:  # name it for the epoch under way, as at a stop
                patches.set(self._loop, '_epoch', self._loop._epoch + 1)
            self._runner.val_loop.run()
        random.setstate(states[0])
        np.random.set_state(states[1])
        self._runner.model.train()
