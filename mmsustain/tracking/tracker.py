"""One segment of a run: meters and phases into the history and the record."""

from __future__ import annotations

import atexit
import os
import platform
import socket
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Any, Callable, Mapping

from mmsustain.record.history import FORMAT, History, Validation, new_id
from mmsustain.record.tally import Energy, Tally
from mmsustain.record.writer import SUFFIX, Reading, RecordWriter
from mmsustain.scores.metrics import PAPER_ALPHA_ITERATIONS
from mmsustain.tracking.ledger import Ledger
from mmsustain.tracking.messages import describe_meters, summarise
from mmsustain.tracking.probe import Probe, Ranks, Totals
from mmsustain.tracking.recorder import MIN_GAP_S, Recorder
from mmsustain.tracking.scoring import LiveScores, Scoring, inference_scores, scalars_of
from mmsustain.tracking.settings import Settings
from mmsustain.units import J_PER_KWH, format_kwh

NEVER = sys.maxsize
_LIBRARIES = ('mmsustain', 'numpy', 'torch', 'mmengine', 'mmcv', 'mmseg', 'mmpose', 'mmpretrain')


class Tracker:
    """The loop adds to `iteration`, and calls `catch_up` whenever that reaches `due`.

    With several ranks, `read`, `enter`, `validate`, `catch_up` and `finish` are collectives, and
    every rank holds the same history. Rank 0 alone writes it.
    """

    def __init__(
        self,
        settings: Settings,
        scoring: Scoring,
        history: History,
        *,
        folder: Path,
        mode: str,
        experiment: dict[str, Any],
        ranks: Ranks,
        say: Callable[[str], None],
        warn: Callable[[str], None],
        accelerator: str | None = None,
    ) -> None:
        self.settings, self.history, self.mode = settings, history, mode
        self.alone, self._rank = ranks.size == 1, ranks.rank
        self._say, self._warn = say, warn
        self._warned: set[str] = set()
        self._scores = LiveScores(history, scoring, settings.budget_kwh, self.warn_once)
        self.iteration = self._read_at = history.iteration
        self._train_before = history.train
        self._recorder: Recorder | None = None
        self._closed = False
        self._marked_s = -1.0
        self._watchers: dict[Callable[[], int], int] = {}
        self._mark_due, self._watch_due = self._next_interval(), NEVER
        self._scheduling = threading.Lock()
        self.watch(self._note_early_energy)

        self._probe = probe = Probe(settings.meters, ranks, self._warn_here, accelerator)
        try:
            start = probe.read(fresh=True, force=True)
            if settings.calibration:
                settings.calibration.check(probe.devices, unused=probe.standby)
        except BaseException:
            probe.close()
            raise
        tally = Tally.empty(probe.devices, settings.calibration and settings.calibration.correction)
        self._ledger = Ledger(tally, 'other', start.joules, start.elapsed_s)
        self._segment = new_id()
        history.lineage.append(self._segment)
        self._publish(self._ledger.advanced(start), start)
        self._phase_began = Energy()
        self.say(describe_meters(probe.devices, probe.standby, probe.missing))

        self.path = folder / f'{time.strftime("%Y%m%d_%H%M%S")}_{self._segment}{SUFFIX}'
        if ranks.rank == 0:
            writer = RecordWriter(self.path, self.warn_once)
            self._recorder = Recorder(writer, self._reading_now, settings.interval)
            self._record(('start', self._header(experiment, ranks.size)))
        if self.alone:
            for poller in probe.pollers:
                poller.after_poll = self._follow_gauges
        self._pid = os.getpid()
        atexit.register(self.abandon)

    @property
    def phase(self) -> str:
        return self._ledger.phase

    @property
    def tally(self) -> Tally:
        return self.history.tallies[self._segment]

    def watch(self, watcher: Callable[[], int]) -> None:
        """Call `watcher` after the next iteration, and then at each iteration that it returns."""
        self._watchers[watcher] = self._watch_due = self.iteration + 1
        self._schedule()

    def catch_up(self) -> None:
        iteration = self.iteration
        if iteration >= self._watch_due:
            for watcher, due in self._watchers.items():
                if iteration >= due:
                    self._watchers[watcher] = watcher()
            self._watch_due = min(self._watchers.values())
        if iteration >= self._mark_due:
            self._mark_due = self._next_interval()
            if not self.alone:
                self.read(fresh=False)
            elif self._recorder and (now_s := time.monotonic()) - self._marked_s > MIN_GAP_S:
                self._marked_s = now_s
                self._recorder.nudge()
        self._schedule()

    def read(self, fresh: bool) -> None:
        """Bring the history up to now. Only a fresh reading is booked for good."""
        if fresh or self._read_at != self.iteration:
            self._read(fresh, self.phase)

    def enter(self, phase: str) -> str:
        """Start billing `phase`, and return the one that it ends."""
        ended = self.phase
        if phase != ended:
            self._read(True, phase)
            self._phase_began = self.tally.energy(phase)
        return ended

    def live_train_j(self) -> float:
        """w at this moment, carried on from the last poll, with no collective."""
        joules, watts, since_s = self._live
        if not watts and self.alone:  # no poll has shown any power yet
            self.read(fresh=True)
            joules, watts, since_s = self._live
        if self._ledger.phase == 'train':
            joules += watts * (time.monotonic() - since_s)
        return joules

    def live_watts(self) -> float:
        return self._live[1]

    def rescore(self, scoring: Scoring) -> None:
        scoring = scoring.over(self._scores.scoring)
        if scoring != self._scores.scoring:
            self._scores.scoring = scoring
            self._record(('settings', {'settings': self.settings.to_plain(scoring)}))

    def validate(self, metrics: Mapping[str, Any], samples: int | None = None) -> dict[str, float]:
        """Record a validation or a test, and return its `sustain/` keys."""
        self.read(fresh=True)
        history = self.history
        own = Energy()
        if self.phase != 'train':
            own = self.tally.energy(self.phase).minus(self._phase_began)
        validation = Validation(self.iteration, history.train, scalars_of(metrics), own, samples)
        on_curve = self.mode == 'train' and self.phase != 'test'
        if on_curve:
            history.validations.append(validation)
        self._record(('validation' if on_curve else 'inference', validation.to_plain()))

        scores = self._scores.training(validation, with_area=on_curve)
        if not self.tally.complete:
            self.warn_once(
                'no scores: a device of this job gives no readings, so its energy is unknown. '
                'Fix its meter (see `mmsustain doctor`), or state its power with FixedPowerMeter.'
            )
        elif not on_curve:
            scores.update(inference_scores(validation))
        return scores

    def finish(self) -> None:
        if not self._closed:
            self._read(True, self.phase, force=True)
            self._close('finished')
            self.say(summarise(self.history, self.settings, self._scores.scoring, self.mode))

    def abandon(self) -> None:
        """Close the record after an error. The other ranks may be gone, so no collective."""
        if not self._closed and os.getpid() == self._pid:
            if self.alone:
                with suppress(Exception):
                    self._read(True, self.phase, force=True)
            self._close('interrupted')
            spent_kwh = format_kwh(self.history.total_joules / J_PER_KWH)
            self.say(f'interrupted, after {spent_kwh} kWh in all ({self.history.basis})')

    def say(self, message: str) -> None:
        with suppress(Exception):
            self._say(f'mmsustain: {message}')

    def warn_once(self, message: str) -> None:
        """Of something that all ranks see."""
        if not self._rank:
            self._warn_here(message)

    def _warn_here(self, message: str) -> None:
        kind = ''.join(filter(str.isalpha, message))  # the same fault with other figures
        if kind not in self._warned:
            self._warned.add(kind)
            with suppress(Exception):
                self._warn(f'mmsustain: {message}')

    def _read(self, fresh: bool, next_phase: str, force: bool = False) -> None:
        totals = self._probe.read(fresh, force)
        ledger = self._ledger.advanced(totals)
        if fresh:
            self._ledger = ledger._replace(phase=next_phase)
        self._read_at = self.history.iteration = self.iteration
        self._publish(ledger, totals)
        if (now_s := time.monotonic()) - self._marked_s > MIN_GAP_S or not self.alone:
            self._marked_s = now_s
            self._record(Reading(self.iteration, next_phase, ledger.tally))

    def _publish(self, ledger: Ledger, totals: Totals) -> None:
        self.history.tallies[self._segment] = ledger.tally
        self.history.train = self._train_before.plus(ledger.tally.energy('train'))
        self._live = self._live_line(ledger, totals)

    def _live_line(self, ledger: Ledger, totals: Totals) -> tuple[float, float, float]:
        train_j = self._train_before.joules + ledger.tally.energy('train').joules
        return train_j, ledger.tally.billed(totals.watts, 1.0).joules, time.monotonic()

    def _follow_gauges(self) -> None:
        ledger, totals = self._ledger, self._probe.peek()
        live = self._live_line(ledger.advanced(totals), totals)
        if ledger is self._ledger:  # else the training thread has just read, and knows better
            self._live = live

    def _reading_now(self) -> Reading | None:
        if not self.alone or self._closed:
            return None
        iteration, ledger = self.iteration, self._ledger.advanced(self._probe.peek())
        self._mark_due = iteration + self.settings.interval
        self._schedule()
        return Reading(iteration, ledger.phase, ledger.tally)

    def _schedule(self) -> None:
        with self._scheduling:  # the recorder puts `due` off, and must not undo a new watcher
            self.due = min(self._mark_due, self._watch_due)

    def _record(self, item: Reading | tuple[str, dict[str, Any]]) -> None:
        if self._recorder:
            self._recorder.put(item)

    def _next_interval(self) -> int:
        return (self.iteration // self.settings.interval + 1) * self.settings.interval

    def _note_early_energy(self) -> int:
        if self.iteration in PAPER_ALPHA_ITERATIONS:
            self.read(fresh=True)
            self.history.early[self.iteration] = self.history.train
            self._record(('early', {'iteration': self.iteration, 'train': self.history.train}))
        return next((each for each in PAPER_ALPHA_ITERATIONS if each > self.iteration), NEVER)

    def _close(self, status: str) -> None:
        self._closed = True
        self._ledger = self._ledger._replace(phase='other')
        atexit.unregister(self.abandon)
        self._probe.close()
        if self._recorder:
            self._recorder.close(Reading(self.history.iteration, 'other', self.tally), status)
        self.due = NEVER

    def _header(self, experiment: dict[str, Any], ranks: int) -> dict[str, Any]:
        loaded = {name: sys.modules[name] for name in _LIBRARIES if name in sys.modules}
        return {
            'format': FORMAT,
            'mode': self.mode,
            'unix_s': time.time(),
            'host': socket.gethostname(),
            'pid': os.getpid(),
            'ranks': ranks,
            'software': {
                'python': platform.python_version(),
                'system': f'{platform.system()} {platform.release()} {platform.machine()}',
                **{name: str(getattr(each, '__version__', '')) for name, each in loaded.items()},
            },
            'settings': self.settings.to_plain(self._scores.scoring),
            'experiment': experiment,
            'history': self.history.to_plain(),
        }
