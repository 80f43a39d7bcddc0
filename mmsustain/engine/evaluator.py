"""`SustainabilityEvaluator`: the scoring settings, where OpenMMLab users look for them."""

from __future__ import annotations

import logging
from typing import Any

from mmengine.evaluator import Evaluator
from mmengine.logging import print_log
from mmengine.registry import EVALUATOR

from mmsustain.errors import UserError
from mmsustain.tracking.scoring import Scoring


@EVALUATOR.register_module(force=True)
class SustainabilityEvaluator(Evaluator):
    """An evaluator that says how `EnergyHook` scores its results.

    Args:
        metrics: the metrics to compute, as for any evaluator.
        metric, metric_range, alpha, beta: as for `EnergyHook`, which must not contradict them.
    """

    def __init__(
        self,
        metrics: Any,
        metric: str | None = None,
        metric_range: tuple[float, float] | None = None,
        alpha: float | str | None = None,
        beta: float | None = None,
    ) -> None:
        self.scoring = Scoring(metric, metric_range, alpha, beta)
        self._needs_hook = True
        super().__init__(metrics)

    def agree_with(self, hooks: Scoring) -> Scoring:
        self._needs_hook = False
        for name, own in vars(self.scoring).items():
            theirs = getattr(hooks, name)
            if own is not None and theirs is not None and own != theirs:
                raise UserError(
                    f'EnergyHook has {name}={theirs!r} but SustainabilityEvaluator has '
                    f'{name}={own!r}; set it in one of them'
                )
        return self.scoring.over(hooks)

    def evaluate(self, size: int) -> dict[str, Any]:
        if self._needs_hook:
            self._needs_hook = False
            print_log(
                'mmsustain: no scores, since nothing measures the energy; add '
                "custom_hooks = [dict(type='mmsustain.EnergyHook')] to the config",
                'current',
                logging.WARNING,
            )
        return super().evaluate(size)
