"""Choose the iterations at which to read, so that a run stops on its budget with few readings."""

from __future__ import annotations

import math

from mmsustain.tracking.tracker import NEVER, Tracker
from mmsustain.units import J_PER_KWH

_TRUSTED_SHARE = 0.004  # of the budget: over so short a stretch the prediction alone will do
_MOST_SLOWDOWN = 100  # a lone process looks often enough for a step to grow this much dearer
_NEAR_S = 20.0  # this near a goal, a gauge carried on from its last poll will not


class Budget:
    """Follows w towards each of `points` equal steps of the budget, the last being all of it.

    Every rank makes the same choices, since they rest on figures that all ranks share.
    """

    def __init__(self, tracker: Tracker, budget_kwh: float, points: int = 1) -> None:
        self._tracker, self.budget_j, self._points = tracker, budget_kwh * J_PER_KWH, points
        self._first = self._read_at = tracker.iteration
        self._read_j, self._read_s = tracker.history.train.joules, 0.0
        self.iteration_j = self._iteration_s = 0.0
        self.passed = self._points_within(self._read_j)
        self.next_reading = tracker.iteration + 1
        self._alarm_j = self._goal_j()
        self._near, self._look_every = True, NEVER

    @property
    def spent(self) -> bool:
        return self.passed >= self._points

    @property
    def share(self) -> float:
        """How much of the budget is spent, carried on by the iteration since the last reading."""
        ahead_j = (self._tracker.iteration - self._read_at) * self.iteration_j
        return (self._read_j + ahead_j) / self.budget_j

    def last_iteration(self, iteration_j: float) -> int | None:
        """Where the budget will run out at this pace."""
        if iteration_j <= 0:
            return None
        history = self._tracker.history
        left_j = max(self.budget_j - history.train.joules, 0.0)
        return history.iteration + math.ceil(left_j / iteration_j)

    def check(self) -> int:
        """Read if it is time to, and return the next iteration to be called at."""
        tracker = self._tracker
        if self.spent:
            return NEVER
        # A lone process can also watch its live figure, and so notices a change of pace at once.
        alarmed = tracker.alone and tracker.live_train_j() >= self._alarm_j
        if alarmed or tracker.iteration >= self.next_reading:
            fresh = self._near or alarmed
            tracker.read(fresh)
            if not fresh and tracker.history.train.joules >= self._goal_j():
                tracker.read(fresh=True)
            self._update_pace()
            self._plan()
        return min(tracker.iteration + self._look_every, self.next_reading)

    def spent_between_iterations(self) -> bool:
        """Whether work since the last iteration, such as ending workers, has just spent it."""
        if self.spent or not self._near:
            return False
        self._tracker.read(fresh=True)
        if self._tracker.history.train.joules >= self.budget_j:
            self.passed = self._points
        return self.spent

    def _points_within(self, joules: float) -> int:
        return min(int(joules / self.budget_j * self._points), self._points)

    def _goal_j(self) -> float:
        return self.budget_j * (self.passed + 1) / self._points

    def _update_pace(self) -> None:
        tracker = self._tracker
        joules, seconds = tracker.history.train.joules, tracker.tally.seconds.get('train', 0.0)
        self.passed = max(self.passed, self._points_within(joules))
        if steps := tracker.iteration - self._read_at:
            memory = min(tracker.iteration - self._first, 2 * tracker.settings.interval)
            weight = min(2 * steps / memory, 1.0)
            recent_j, recent_s = max(joules - self._read_j, 0.0), seconds - self._read_s
            self.iteration_j += (recent_j / steps - self.iteration_j) * weight
            self._iteration_s += (recent_s / steps - self._iteration_s) * weight
            self._read_at, self._read_j, self._read_s = tracker.iteration, joules, seconds

    def _plan(self) -> None:
        tracker = self._tracker
        iteration, interval = tracker.iteration, tracker.settings.interval
        joules, trusted_j = tracker.history.train.joules, _TRUSTED_SHARE * self.budget_j
        left_j = self._goal_j() - joules
        left = left_j / self.iteration_j if self.iteration_j else math.inf
        self._near = not self.iteration_j or left * self._iteration_s < _NEAR_S
        stride = interval - iteration % interval  # several ranks read there anyway
        if tracker.alone:
            stride = max(interval, int(trusted_j / (self.iteration_j or math.inf)))
            self._look_every = 1 if self._near else math.ceil(left / 2 / _MOST_SLOWDOWN)
        trusted = left_j <= trusted_j
        # Going half way each time needs only a few readings, and survives a doubled pace.
        ahead = min(left + 1 if trusted else left / 2, stride, iteration - self._first)
        self.next_reading = iteration + max(int(ahead), 1)
        self._alarm_j = joules + left_j * (1.0 if trusted else 0.75)
