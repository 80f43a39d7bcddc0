"""Book the growth of the devices' totals to the phase under way."""

from __future__ import annotations

from typing import NamedTuple

from mmsustain.record.tally import Tally
from mmsustain.tracking.probe import Totals


class Ledger(NamedTuple):
    """Never changed, so other threads can carry one on without booking anything."""

    tally: Tally
    phase: str
    booked_j: list[float]
    booked_s: float

    def advanced(self, totals: Totals) -> Ledger:
        # A total can step back, where a poll corrects an estimate. The next growth makes it up.
        booked_j = list(map(max, self.booked_j, totals.joules))
        tally, phase = self.tally, self.phase
        before_j = tally.joules.get(phase) or [0.0] * len(booked_j)
        phase_j = [j + new - old for j, new, old in zip(before_j, booked_j, self.booked_j)]
        phase_s = tally.seconds.get(phase, 0.0) + max(totals.elapsed_s - self.booked_s, 0.0)
        advanced = Tally(
            tally.devices,
            tally.correction,
            {**tally.seconds, phase: phase_s},
            {**tally.joules, phase: phase_j},
            totals.modelled_j,
            totals.shared,
            totals.blind,
        )
        return Ledger(advanced, phase, booked_j, max(totals.elapsed_s, self.booked_s))
