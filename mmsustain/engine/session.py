"""One `train()`, `val()` or `test()` of a Runner, as a tracker sees it."""

from __future__ import annotations

import copy
import re
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, Callable, Iterator

from mmsustain.engine import internals
from mmsustain.engine.evaluator import SustainabilityEvaluator
from mmsustain.engine.forecast import Forecast
from mmsustain.engine.pacing import Pacing
from mmsustain.engine.patches import Patches
from mmsustain.engine.ranks import GlooRanks, join_ranks
from mmsustain.record.experiment import dataset_label, describe_experiment
from mmsustain.record.history import History
from mmsustain.record.tally import Energy
from mmsustain.tracking.probe import Ranks
from mmsustain.tracking.resume import add_what_followed, after_false_start
from mmsustain.tracking.scoring import PREFIX, Scoring
from mmsustain.tracking.settings import Settings
from mmsustain.tracking.tracker import NEVER, Tracker
from mmsustain.units import J_PER_WH

State = Any  # what a checkpoint holds under meta['mmsustain']


class Session:
    """Whatever `start` and `steer` take or change, `close` gives back."""

    def __init__(self, runner: Any, mode: str) -> None:
        self._runner, self.mode = runner, mode
        self._cleanup = ExitStack()
        self._patches = Patches()
        self._cleanup.callback(self._patches.undo)
        self._forecast: Forecast | None = None
        self._pacing: Pacing | None = None
        self._outer_phase = 'other'
        self._shown_j = 0.0
        self._ranks: Ranks | None = None

    def start(self, settings: Settings, budget: dict[str, Any], loaded: State | None) -> None:
        """`budget` holds the budget options that are set. A resume keeps its others."""
        runner = self._runner
        self._ranks = ranks = join_ranks(runner)
        history = ranks.gather(None if ranks.rank else self._history(loaded))[0]
        self.scoring = self._scoring(settings.scoring)
        if self.mode != 'train' and loaded:  # a test is scored as its training was
            self.scoring = self.scoring.over(Scoring.from_settings(loaded['scoring']))
        if self.mode == 'train':
            history.budget = {**history.budget, **budget}
            if history.budget != budget:
                runner.logger.info(f'mmsustain: the resumed run keeps {history.budget}')
            settings = copy.copy(settings)
            settings.budget_kwh = history.budget.get('budget_kwh')
        parameters = list(runner.model.parameters())
        places = {each.device.type for each in parameters} - {'cpu', 'meta'}
        self.tracker = Tracker(
            settings,
            self.scoring,
            history,
            folder=Path(runner.log_dir),
            mode=self.mode,
            experiment=self._experiment(sum(each.numel() for each in parameters)),
            ranks=ranks,
            say=runner.logger.info,
            warn=self._warner(ranks),
            accelerator=min(places, default='cpu'),
        )
        self._cleanup.callback(self.tracker.abandon)

    def steer(self, pause: Callable[[str], Any]) -> None:
        """What only training needs. `pause` bills a block to a phase."""
        runner, tracker, pacing = self._runner, self.tracker, None
        if tracker.iteration and not tracker.history.from_start:
            tracker.warn_once(
                'no scores: this checkpoint was made without the hook, so its energy is '
                'incomplete. The energy from here on is recorded.'
            )
        if tracker.settings.budget_kwh:
            self._pacing = pacing = Pacing(runner, tracker, **tracker.history.budget)
            self._cleanup.callback(pacing.undo)
            pacing.start()
        self._forecast = Forecast(runner, tracker, pacing)
        if not (pacing and pacing.anneal):
            tracker.watch(self._leave_training_at_the_end)
        internals.around_checkpoints(runner, self._patches, lambda: pause('checkpoint'))
        self._show('energy_Wh', self._energy_wh)
        self._show('power_W', tracker.live_watts)
        validated = [validation.iteration for validation in tracker.history.validations]
        self.owes_validation = bool(
            pacing
            and pacing.budget.spent
            and internals.built_loop(runner, 'val')
            and tracker.iteration not in validated
        )

    def end_epoch(self) -> None:
        if self._pacing:
            self._pacing.after_epoch()

    def begin_evaluation(self, phase: str) -> None:
        self._outer_phase = self.tracker.enter(phase)

    def score(self, phase: str, metrics: dict[str, Any]) -> dict[str, float]:
        loop = internals.built_loop(self._runner, phase)
        scores = self.tracker.validate(metrics, loop and len(loop.dataloader.dataset))
        if self._forecast and phase == 'val':
            self._forecast.after_validation()
        return scores

    def end_evaluation(self) -> None:
        loop = self._runner.train_loop if self.mode == 'train' else None
        goes_on = loop and self.tracker.iteration < loop.max_iters
        stopped = not goes_on or getattr(loop, 'stop_training', False)
        self.tracker.enter('other' if stopped else self._outer_phase)

    def state(self) -> State:
        """For a checkpoint. Only rank 0 is here, so there can be no collective."""
        tracker = self.tracker
        if tracker.phase == 'train' and tracker.alone:
            tracker.read(fresh=True)
        state = tracker.history.to_plain()
        if tracker.phase == 'train':  # saved by some other hook than CheckpointHook
            unread_j = max(tracker.live_train_j() - tracker.history.train.joules, 0.0)
            state['train'] = list(tracker.history.train.plus(Energy(unread_j, unread_j)))
        scoring = vars(self.scoring).copy()
        scoring['metric_range'] = self.scoring.metric_range and list(self.scoring.metric_range)
        if tracker.settings.budget_kwh and not self.scoring.alpha:
            scoring['alpha'] = 1 / tracker.settings.budget_kwh
        return {**state, 'scoring': scoring}

    def desert(self) -> None:
        if isinstance(self._ranks, GlooRanks):
            self._ranks.desert()

    def close(self) -> None:
        self._cleanup.close()

    def _history(self, loaded: State | None) -> History:
        runner = self._runner
        work_dir = Path(runner.work_dir)
        if self.mode != 'train':
            return History.from_plain(loaded) if loaded else History(from_start=False)
        if not runner.iter:
            history = after_false_start(work_dir) if internals.wants_resume(runner) else History()
        elif loaded:
            history = History.from_plain(loaded)
            add_what_followed(history, work_dir)
        else:
            history = History(from_start=False)
        history.iteration, history.work_dir = runner.iter, str(work_dir)
        return history

    def _scoring(self, hooks: Scoring) -> Scoring:
        loop = internals.built_loop(self._runner, 'test' if self.mode == 'test' else 'val')
        evaluator = getattr(loop, 'evaluator', None)
        if isinstance(evaluator, SustainabilityEvaluator):
            return evaluator.agree_with(hooks)
        return hooks

    def _experiment(self, parameters: int) -> dict[str, Any]:
        runner, stage = self._runner, 'test' if self.mode == 'test' else 'val'
        loop = internals.built_loop(runner, stage)
        config = runner.cfg.to_dict()
        dataset = dataset_label(config, f'{stage}_dataloader')
        if loop and not dataset:
            dataset = type(loop.dataloader.dataset).__name__
        return {**describe_experiment(config, dataset, parameters), 'seed': int(runner.seed)}

    def _warner(self, ranks: Ranks) -> Callable[[str], None]:
        logger = self._runner.logger
        if not ranks.rank:
            return logger.warning
        return lambda text: logger.error(f'rank {ranks.rank}: {text}')  # MMEngine hides warnings

    def _leave_training_at_the_end(self) -> int:
        if self.tracker.iteration < self._runner.max_iters:
            return self._runner.max_iters
        self.tracker.enter('other')
        return NEVER

    def _energy_wh(self) -> float:
        if (joules := self.tracker.live_train_j()) > self._shown_j:  # a poll can correct it down
            self._shown_j = joules
        return self._shown_j / J_PER_WH

    def _show(self, name: str, read: Callable[[], float]) -> None:
        scalars = self._runner.message_hub.log_scalars
        scalars[f'train/{name}'] = internals.LiveScalar(read)
        self._cleanup.callback(scalars.pop, f'train/{name}', None)


def fits(model: Any, weights: dict[str, Any]) -> bool:
    """MMEngine loads another model's checkpoint with only a warning."""

    def shapes(tensors: Any) -> set[tuple[str, tuple[int, ...]]]:
        return {
            (re.sub(r'^(module\.)+', '', k), tuple(getattr(v, 'shape', ()))) for k, v in tensors
        }

    own = shapes(model.named_parameters())
    return len(own & shapes(weights.items())) >= 0.9 * len(own)


def forget_scores(runner: Any, phase: str) -> None:
    """The log would repeat the last validation's score in place of one that is now absent."""
    scalars = runner.message_hub.log_scalars
    for key in [key for key in scalars if key.startswith(f'{phase}/{PREFIX}')]:
        del scalars[key]


@contextmanager
def on_error(callback: Callable[[], None]) -> Iterator[None]:
    try:
        yield
    except BaseException:
        callback()
        raise
