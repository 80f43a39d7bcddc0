"""`mmsustain.track`: energy, a budget and scores for any training loop."""

from __future__ import annotations

import os
import re
import sys
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, Iterator, Mapping

from mmsustain.errors import UserError
from mmsustain.record.experiment import describe_experiment
from mmsustain.record.history import LOST_PHASE, History
from mmsustain.tracking.budget import Budget
from mmsustain.tracking.probe import Alone
from mmsustain.tracking.scoring import Scoring
from mmsustain.tracking.settings import Settings
from mmsustain.tracking.tracker import Tracker
from mmsustain.units import J_PER_KWH


def track(
    work_dir: str | os.PathLike[str],
    *,
    interval: int = 50,
    meters: Any = None,
    budget_kwh: float | None = None,
    metric: str | None = None,
    metric_range: tuple[float, float] | None = None,
    alpha: float | str | None = None,
    beta: float | None = None,
    country: str | None = None,
    carbon_g_per_kwh: float | None = None,
    pue: float = 1.0,
    calibration: str | os.PathLike[str] | None = None,
    dataset: str | None = None,
    config: Mapping[str, Any] | None = None,
) -> Run:
    """Measure a `with` block into a record in `work_dir`, for the report to read.

    Args:
        dataset: a name. Runs on different datasets are never ranked together.
        config: the run's settings, for `--group-by`. Runs whose configs differ only in `seed`
            are repeats.

    The other arguments are `EnergyHook`'s.
    """
    folder = Path(work_dir).expanduser().absolute()
    if folder.is_file():
        raise UserError(f'work_dir {work_dir} is a file; name a folder')
    scoring = Scoring(metric, metric_range, alpha, beta)
    settings = Settings(
        interval, meters, budget_kwh, scoring, country, carbon_g_per_kwh, pue, calibration
    )
    return Run(folder, settings, describe_experiment(config or {}, dataset))


class Run:
    """What `track` gives. Everything in the block is training, but for what is in a `phase`."""

    def __init__(self, folder: Path, settings: Settings, experiment: dict[str, Any]) -> None:
        self._folder, self._settings, self._experiment = folder, settings, experiment
        self._open = False

    def __enter__(self) -> Run:
        if self._open:
            raise UserError('this run is already under way; call track() again for another')
        tell = partial(print, file=sys.stderr)
        self._tracker = tracker = Tracker(
            self._settings,
            self._settings.scoring,
            History(work_dir=str(self._folder)),
            folder=self._folder,
            mode='train',
            experiment=self._experiment,
            ranks=Alone(),
            say=tell,
            warn=tell,
        )
        budget_kwh = self._settings.budget_kwh
        self._budget = Budget(tracker, budget_kwh) if budget_kwh else None
        self._open = True
        tracker.enter('train')
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        self._open = False
        if error_type:
            self._tracker.abandon()
        else:
            self._tracker.finish()

    def __getattr__(self, name: str) -> Any:
        if name in ('_tracker', '_budget'):
            raise UserError('the run has not begun; write `with mmsustain.track(...) as run:`')
        raise AttributeError(name)

    def step(self) -> None:
        """Count one iteration."""
        tracker = self._tracker
        tracker.iteration += 1
        if tracker.iteration >= tracker.due:
            tracker.catch_up()

    @contextmanager
    def phase(self, name: str) -> Iterator[None]:
        """Bill the block to `name`, such as 'val' or 'test'. Only 'train' counts towards w."""
        if not re.fullmatch(r'[\w .-]{1,40}', name) or name == LOST_PHASE:
            raise UserError(f"a phase needs a short plain name, such as 'val'; not {name!r}")
        outer = self._running().enter(name)
        try:
            yield
        finally:
            self._tracker.enter(outer)

    def log(
        self,
        metrics: Mapping[str, Any],
        metric_range: tuple[float, float] | None = None,
        *,
        samples: int | None = None,
    ) -> dict[str, float]:
        """Record a validation of the present weights, and return its `sustain/` scores.

        In the phase 'test' it is recorded as inference, over `samples`, and is not on the curve.
        """
        tracker = self._running()
        if not isinstance(metrics, Mapping):
            raise UserError(f"log takes a dict, such as {{'accuracy': 0.9}}, not {metrics!r}")
        if metric_range is not None:
            tracker.rescore(Scoring(metric_range=metric_range))
        return tracker.validate(metrics, samples)

    @property
    def budget_spent(self) -> bool:
        if self._budget and self._open:
            self._budget.check()
        return bool(self._budget and self._budget.spent)

    @property
    def train_kwh(self) -> float:
        return self._history().train.joules / J_PER_KWH

    @property
    def total_kwh(self) -> float:
        return self._history().total_joules / J_PER_KWH

    @property
    def basis(self) -> str:
        """'measured', 'modelled', 'mixed' or 'calibrated'."""
        return self._history().basis

    @property
    def record_path(self) -> Path:
        return self._tracker.path

    def _history(self) -> History:
        if self._open:
            self._tracker.read(fresh=True)
        return self._tracker.history

    def _running(self) -> Tracker:
        if not self._open:
            raise UserError('the run is not under way; call this inside its `with` block')
        return self._tracker
