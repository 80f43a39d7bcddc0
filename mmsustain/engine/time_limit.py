"""End training after a set time, as the KEI paper does."""

from __future__ import annotations

import time
from typing import Any

from mmengine.dist import broadcast_object_list
from mmengine.hooks import Hook
from mmengine.registry import HOOKS
from mmengine.runner import Runner

from mmsustain.engine.internals import LoopControl
from mmsustain.errors import positive

_ELAPSED_KEY = 'sustain/time_limit_elapsed_s'


@HOOKS.register_module()
class TimeLimitHook(Hook):
    """Ends training, with a validation and a checkpoint, once its time is up.

    Args:
        minutes: wall time from the start of training, validations included. A resumed run
            starts with the time that its checkpoint had used.
    """

    priority = 'HIGH'  # before the hooks that act on a last iteration

    def __init__(self, minutes: float) -> None:
        self.minutes = positive('minutes', minutes)

    def before_train(self, runner: Runner) -> None:
        self._loop = LoopControl(runner)
        used_s = runner.message_hub.runtime_info.get(_ELAPSED_KEY, 0.0)
        self._start_s = time.monotonic() - used_s
        if self._is_up(runner, used_s):
            self._loop.train_no_further()

    def after_train_iter(
        self, runner: Runner, batch_idx: int, data_batch: Any = None, outputs: Any = None
    ) -> None:
        # All ranks go by the first one's clock: one that stopped alone would hang the rest.
        elapsed_s = [time.monotonic() - self._start_s]
        broadcast_object_list(elapsed_s)
        runner.message_hub.update_info(_ELAPSED_KEY, elapsed_s[0])
        if self._is_up(runner, elapsed_s[0]):
            self._loop.finish()

    def _is_up(self, runner: Runner, elapsed_s: float) -> bool:
        is_up = elapsed_s >= 60 * self.minutes
        if is_up:
            runner.logger.info(f'The time limit of {self.minutes:g} min ends training here.')
        return is_up
