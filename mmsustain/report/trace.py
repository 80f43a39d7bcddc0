"""A run's power over time, from the readings in its records."""

from __future__ import annotations

from contextlib import suppress
from typing import NamedTuple

from mmsustain.errors import UserError
from mmsustain.record.reader import read_readings, read_record
from mmsustain.report.run import Run

_MOST_READINGS = 20_000
_STEPS = 400
_LEAST_STEP_S = 0.5  # a shorter step shows the ticks of the counter, not the power


class Trace(NamedTuple):
    edges_s: list[float]  # a resumed run's segments follow each other without a gap
    watts: list[float]  # the mean between two edges
    spans_s: dict[str, list[tuple[float, float]]]  # of each phase but training


def power_trace(run: Run) -> Trace:
    trace = Trace([0.0], [], {})
    total_s = sum(tally.elapsed_s for tally in run.history.tallies.values())
    step_s = max(total_s / _STEPS, min(_LEAST_STEP_S, total_s / 10))
    for path in run.records:
        with suppress(UserError):
            record = read_record(path)
            billing = run.history.tallies[record.segment]  # calibrated, if the report is
            readings = read_readings(record, _MOST_READINGS)
            origin_s, edge_j = trace.edges_s[-1], 0.0
            before: dict[str, float] = {}
            for reading in readings:
                tally = reading.tally
                now_s = origin_s + tally.elapsed_s
                for phase, seconds in tally.seconds.items():
                    spent_s = seconds - before.get(phase, 0.0)
                    if phase != 'train' and spent_s > 1e-4:
                        trace.spans_s.setdefault(phase, []).append((now_s - spent_s, now_s))
                before = tally.seconds
                width_s = now_s - trace.edges_s[-1]
                if width_s >= step_s or (reading is readings[-1] and width_s > step_s / 2):
                    joules = max(
                        billing.billed(tally.device_joules(), tally.elapsed_s).joules, edge_j
                    )
                    trace.watts.append((joules - edge_j) / width_s)
                    trace.edges_s.append(now_s)
                    edge_j = joules
    return trace
