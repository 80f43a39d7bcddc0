"""`EnergyHook`: the one line in a config."""

from __future__ import annotations

import os
from contextlib import contextmanager, suppress
from functools import partial
from types import SimpleNamespace
from typing import Any, Iterator

from mmengine.hooks import Hook
from mmengine.registry import HOOKS

from mmsustain.engine import internals
from mmsustain.engine.patches import Patches
from mmsustain.engine.session import Session, State, fits, forget_scores, on_error
from mmsustain.errors import UserError, count
from mmsustain.tracking.scoring import PREFIX, Scoring
from mmsustain.tracking.settings import Settings
from mmsustain.tracking.tracker import NEVER


@HOOKS.register_module(force=True)
class EnergyHook(Hook):
    """Measures a run's energy, scores each validation, and keeps to a budget.

    Args:
        interval: the most iterations between the readings that are recorded.
        meters: None finds them; or a list such as [dict(type='NvmlMeter', gpus='visible')].
        budget_kwh: stop when training has used this, with a validation and a checkpoint.
        val_points: with a budget, validate at this many equal steps of it, and nowhere else.
        anneal: with a budget, run the config's schedulers over energy. The budget then ends the
            run, however many iterations that takes.
        metric: the key to score; None picks the task's main metric.
        metric_range: (worst, best) of a metric that is not known, such as (0.1, 0) for NME.
        alpha: FMS's cost of a kWh. None is 1 / budget_kwh, or 1; 'paper' is the paper's rule.
        beta: FMS's weight of energy against performance; None is 1.
        country: a name or ISO code, for the grid's carbon intensity. None is the world's.
        carbon_g_per_kwh: the intensity itself.
        pue: the data centre's power usage effectiveness, for CO2e.
        calibration: a file from `mmsustain calibrate`.
    """

    # At any later place the scores would miss the logs, so a config cannot move it.
    priority = property(lambda self: 'HIGHEST', lambda self, _: None)

    def __init__(
        self,
        interval: int = 50,
        meters: Any = None,
        budget_kwh: float | None = None,
        val_points: int | None = None,
        anneal: bool = False,
        metric: str | None = None,
        metric_range: tuple[float, float] | None = None,
        alpha: float | str | None = None,
        beta: float | None = None,
        country: str | None = None,
        carbon_g_per_kwh: float | None = None,
        pue: float = 1.0,
        calibration: str | os.PathLike[str] | None = None,
    ) -> None:
        scoring = Scoring(metric, metric_range, alpha, beta)
        self._settings = Settings(
            interval, meters, budget_kwh, scoring, country, carbon_g_per_kwh, pue, calibration
        )
        if not isinstance(anneal, bool):
            raise UserError(f'anneal must be True or False, not {anneal!r}')
        if budget_kwh is None and (anneal or val_points is not None):
            raise UserError(f'{"anneal" if anneal else "val_points"} needs a budget_kwh; set one')
        budget = {
            'budget_kwh': self._settings.budget_kwh,
            'val_points': None if val_points is None else count('val_points', val_points),
            'anneal': anneal,
        }
        self._budget = {name: value for name, value in budget.items() if value}
        self._loaded_fits = True
        self._loaded: State | None = None  # the history of the weights now in the model
        self._session: Session | None = None
        self._mode: str | None = None
        self._patches = Patches()
        self._tracker: Any  # the session's while it trains, else one that is never due
        self._paused: bool
        self._drop_session()

    def before_run(self, runner: Any) -> None:
        if len(internals.hooks_of(runner, EnergyHook)) > 1:
            raise UserError('the config has two EnergyHooks; keep one (see default_hooks.energy)')
        self._end()
        # No hook is called after an exception, and a notebook's process lives on.
        for mode in ('train', 'val', 'test'):
            if loop := internals.built_loop(runner, mode):
                self._patches.wrap(loop, 'run', partial(on_error, partial(self._failed, mode)))

    def after_run(self, runner: Any) -> None:
        self._end()

    def after_load_checkpoint(self, runner: Any, checkpoint: dict[str, Any]) -> None:
        meta = checkpoint.get('meta')
        self._loaded = meta.get('mmsustain') if isinstance(meta, dict) else None
        with self._harmless(runner):
            self._loaded_fits = not self._loaded or fits(runner.model, checkpoint['state_dict'])

    def before_save_checkpoint(self, runner: Any, checkpoint: dict[str, Any]) -> None:
        with self._harmless(runner):
            if state := self._session.state() if self._session else self._loaded:
                checkpoint.setdefault('meta', {})['mmsustain'] = state

    def before_train(self, runner: Any) -> None:
        internals.let_save_best_skip(runner, self._patches, PREFIX)
        self._begin(runner, 'train')
        self._loaded = None
        if self._session and self._session.owes_validation:
            runner.val_loop.run()

    def before_train_iter(self, runner: Any, batch_idx: int, data_batch: Any = None) -> None:
        if self._paused:  # set-up, and a resumed loop's fast-forward, are not training
            self._paused = False
            self._enter(runner, 'train')

    def after_train_iter(
        self, runner: Any, batch_idx: int, data_batch: Any = None, outputs: Any = None
    ) -> None:
        tracker = self._tracker
        tracker.iteration += 1
        if tracker.iteration >= tracker.due:
            try:
                tracker.catch_up()
                self._paused = tracker.phase != 'train'
            except Exception as error:
                self._give_up(runner, error)

    def after_train_epoch(self, runner: Any) -> None:
        with self._harmless(runner):
            if self._session:
                self._session.end_epoch()

    def after_train(self, runner: Any) -> None:
        self._finish(runner, 'train')

    def before_val(self, runner: Any) -> None:
        self._before_evaluation(runner, 'val')

    def after_val_epoch(self, runner: Any, metrics: dict[str, Any] | None = None) -> None:
        self._score(runner, 'val', metrics)

    def after_val(self, runner: Any) -> None:
        self._after_evaluation(runner, 'val')

    def before_test(self, runner: Any) -> None:
        self._before_evaluation(runner, 'test')

    def after_test_epoch(self, runner: Any, metrics: dict[str, Any] | None = None) -> None:
        self._score(runner, 'test', metrics)

    def after_test(self, runner: Any) -> None:
        self._after_evaluation(runner, 'test')

    def _begin(self, runner: Any, mode: str) -> None:
        self._mode = mode
        self._session = session = Session(runner, mode)
        try:
            loaded = self._loaded if mode == 'train' or self._loaded_fits else None
            session.start(self._settings, self._budget, loaded)
            if mode == 'train':
                session.steer(partial(self._phase, runner))
                self._tracker, self._paused = session.tracker, True
        except UserError:  # what cannot work is refused before any training
            self._end()
            raise
        except Exception as error:
            self._give_up(runner, error)

    def _before_evaluation(self, runner: Any, phase: str) -> None:
        if self._mode is None:
            self._begin(runner, phase)
        with self._harmless(runner):
            if self._session:
                self._session.begin_evaluation(phase)

    def _score(self, runner: Any, phase: str, metrics: dict[str, Any] | None) -> None:
        with self._harmless(runner):
            forget_scores(runner, phase)
            if self._session and metrics is not None:
                metrics.update(self._session.score(phase, metrics))

    def _after_evaluation(self, runner: Any, phase: str) -> None:
        with self._harmless(runner):
            if self._session:
                self._session.end_evaluation()
                self._paused = self._session.tracker.phase != 'train'
        self._finish(runner, phase)

    def _finish(self, runner: Any, mode: str) -> None:
        if mode == self._mode:
            with self._harmless(runner):
                if self._session:
                    self._session.tracker.finish()
                    if mode == 'train':
                        self._loaded, self._loaded_fits = self._session.state(), True
                self._drop_session()
            self._mode = None

    def _enter(self, runner: Any, phase: str) -> str:
        with self._harmless(runner):
            if self._session:
                return self._session.tracker.enter(phase)
        return phase

    @contextmanager
    def _phase(self, runner: Any, phase: str) -> Iterator[None]:
        outer = self._enter(runner, phase)
        yield
        self._enter(runner, outer)

    @contextmanager
    def _harmless(self, runner: Any) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self._give_up(runner, error)

    def _give_up(self, runner: Any, error: Exception) -> None:
        runner.logger.error(
            f'mmsustain: measuring has stopped, and any budget with it ({error!r}). '
            'The run goes on as it would without the hook.'
        )
        error.__traceback__ = None  # its frames would keep the ranks' connections open
        with suppress(Exception):
            if self._session:
                self._session.desert()
        with suppress(Exception):
            self._drop_session()

    def _drop_session(self) -> None:
        session, self._session, self._paused = self._session, None, False
        self._tracker = SimpleNamespace(iteration=0, due=NEVER)
        if session:
            session.close()

    def _failed(self, mode: str) -> None:
        if mode == self._mode:
            self._end()

    def _end(self) -> None:
        self._mode = None
        self._patches.undo()
        with suppress(Exception):
            self._drop_session()
