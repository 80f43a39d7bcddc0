"""Score a run's validations. The hook, the evaluator, `track` and the report all come here."""

from __future__ import annotations

import math
from contextlib import suppress
from dataclasses import dataclass, fields
from typing import Any, Callable, Mapping

from mmsustain.errors import UserError, positive
from mmsustain.record.history import History, Validation
from mmsustain.scores.metrics import (
    Scale,
    checked_range,
    find_scale,
    kappa_in,
    paper_alpha_iteration,
)
from mmsustain.scores.point import fms, kei
from mmsustain.units import J_PER_KWH, J_PER_WH

PREFIX = 'sustain/'


@dataclass
class Scoring:
    """What the user said about scoring. None is "not said"."""

    metric: str | None = None
    metric_range: tuple[float, float] | None = None
    alpha: float | str | None = None
    beta: float | None = None

    def __post_init__(self) -> None:
        if self.metric is not None and not (isinstance(self.metric, str) and self.metric):
            raise UserError(f"metric must be one key, such as 'mIoU', not {self.metric!r}")
        if self.metric_range is not None:
            self.metric_range = checked_range(self.metric_range)
        if self.alpha not in (None, 'paper'):
            self.alpha = positive("alpha (per kWh; or 'paper')", self.alpha)
        if self.beta is not None:
            self.beta = positive('beta', self.beta)

    @classmethod
    def from_settings(cls, settings: Mapping[str, Any]) -> Scoring:
        return cls(**{field.name: settings.get(field.name) for field in fields(cls)})

    def over(self, other: Scoring) -> Scoring:
        """These settings, and the other's where these say nothing."""
        merged = {**vars(other), **{k: v for k, v in vars(self).items() if v is not None}}
        if self.metric_range is None and other.metric and merged['metric'] != other.metric:
            names = sorted((f'/{other.metric}', f'/{merged["metric"]}'), key=len)
            if not names[1].endswith(names[0]):
                merged['metric_range'] = None  # it was another metric's
        return Scoring(**merged)

    def scale(self, metrics: Mapping[str, Any]) -> Scale:
        return find_scale(metrics, self.metric, self.metric_range)

    def alpha_per_kwh(self, history: History, key: str, budget_kwh: float | None) -> float:
        if self.alpha == 'paper':
            iteration = paper_alpha_iteration(key)
            if iteration not in history.early:
                raise UserError(
                    f"alpha='paper' takes the energy at iteration {iteration}, which this run "
                    'has not recorded; there is no FMS before then, unless alpha is a number'
                )
            return 100 * history.early[iteration].joules / J_PER_KWH
        return float(self.alpha or 1 / (budget_kwh or 1))


class LiveScores:
    """Scores each validation as it comes, in constant time."""

    def __init__(
        self,
        history: History,
        scoring: Scoring,
        budget_kwh: float | None,
        warn: Callable[[str], None],
    ) -> None:
        self._history, self.scoring, self._budget_kwh = history, scoring, budget_kwh
        self._warn = warn
        self._scale: Scale | None = None
        self._seen = 0
        self._area_j = self._covered_j = 0.0

    def training(self, validation: Validation, with_area: bool) -> dict[str, float]:
        """The keys that rest on the energy behind the weights; none if that is not all known."""
        if not self._history.complete:
            return {}
        scores, kwh = {}, validation.train.joules / J_PER_KWH
        try:
            scale = self.scoring.scale(validation.metrics)
            performance = scale.performance(validation.metrics[scale.key])
            if performance is not None:
                if with_area and kwh:
                    scores['ASC'] = 100 * self._asc(scale)
                alpha = self.scoring.alpha_per_kwh(self._history, scale.key, self._budget_kwh)
                beta = self.scoring.beta or 1.0
                scores = {'FMS': 100 * fms(performance, kwh, alpha, beta), **scores}
        except UserError as error:
            self._warn(f'not scored: {error}. The run is recorded, and can be scored afterwards.')
        scores['Wh'] = validation.train.joules / J_PER_WH
        if (kappa := kappa_in(validation.metrics)) is not None:
            scores['KEI'] = kei(kappa, kwh)
        return _keys(scores)

    def _asc(self, scale: Scale) -> float:
        if scale != self._scale:
            self._scale, self._seen, self._area_j, self._covered_j = scale, 0, 0.0, 0.0
        for validation in self._history.validations[self._seen :]:
            performance = scale.performance(validation.metrics.get(scale.key))
            if performance is not None:
                self._area_j += performance * (validation.train.joules - self._covered_j)
                self._covered_j = validation.train.joules
            self._seen += 1
        return self._area_j / self._covered_j


def inference_scores(validation: Validation) -> dict[str, float]:
    joules = validation.own.joules
    scores = {'inference_Wh': joules / J_PER_WH}
    if validation.samples:
        scores['J_per_sample'] = joules / validation.samples
    if (kappa := kappa_in(validation.metrics)) is not None:
        scores['inference_KEI'] = kei(kappa, joules / J_PER_KWH)
    return _keys(scores) if joules else {}


def curve(history: History, scale: Scale) -> list[tuple[Validation, float]]:
    """Each validation that has the metric, with its performance."""
    points = (
        (each, scale.performance(each.metrics.get(scale.key))) for each in history.validations
    )
    return [(each, performance) for each, performance in points if performance is not None]


def all_metrics(history: History) -> dict[str, Any]:
    return {key: value for each in history.validations for key, value in each.metrics.items()}


def scalars_of(metrics: Mapping[Any, Any]) -> dict[str, float | None]:
    """The metrics that are one number each, be it a float, an array or a tensor; but not ours.

    A NaN stays, as None: without its key another metric would be taken for the main one.
    """
    scalars = {}
    for key, value in metrics.items():
        with suppress(TypeError, ValueError, RuntimeError):
            number = float(value.item() if hasattr(value, 'item') else value + 0)
            if not str(key).startswith(PREFIX):
                scalars[str(key)] = number if math.isfinite(number) else None
    return scalars


def _keys(scores: dict[str, float]) -> dict[str, float]:
    return {PREFIX + key: value for key, value in scores.items() if math.isfinite(value)}
