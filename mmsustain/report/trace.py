"""A run's power over time, from the readings in its records."""

from __future__ import annotations

from contextlib import suppress
from typing import NamedTuple

from mmsustain.errors import UserError
from mmsustain.record.reader import read_readings, read_record
from mmsustain.record.tally import Tally
from mmsustain.record.writer import Reading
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
    step_s = max(total_s / _STEPS, min(_LEAST_STEP_S, total_s / 10), 1e-6)
    for path in run.records:
        with suppress(UserError):
            record = read_record(path)
            readings = read_readings(record, _MOST_READINGS)
            billing = run.history.tallies[record.segment]  # calibrated, if the report is
            _add_spans(trace, readings)
            _add_power(trace, readings, billing, step_s)
    return trace


def _add_spans(trace: Trace, readings: list[Reading]) -> None:
    origin_s = trace.edges_s[-1]
    for before, (_, _, tally) in zip(readings, readings[1:]):
        for phase, seconds in tally.seconds.items():
            spent_s = seconds - before.tally.seconds.get(phase, 0.0)
            if phase != 'train' and spent_s > 1e-4:
                goes_on = phase == before.phase
                start_s = before.tally.elapsed_s if goes_on else tally.elapsed_s - spent_s
                span_s = (origin_s + start_s, origin_s + start_s + spent_s)
                trace.spans_s.setdefault(phase, []).append(span_s)


def _add_power(trace: Trace, readings: list[Reading], billing: Tally, step_s: float) -> None:
    times_s, totals_j = [0.0], [0.0]

    def watts(step: int) -> float:
        return (totals_j[step] - totals_j[step - 1]) / (times_s[step] - times_s[step - 1])

    last_j, stepped_back = 0.0, False
    for reading in readings:
        now_s = reading.tally.elapsed_s
        joules = billing.billed(reading.tally.device_joules(), now_s).joules
        last_j, stepped_back = joules, stepped_back or joules < last_j
        if now_s - times_s[-1] >= (step_s / 2 if reading is readings[-1] else step_s):
            times_s.append(now_s)
            totals_j.append(joules)
            # The steps before a correction were too high, so they are averaged in with it.
            while stepped_back and len(times_s) > 2 and watts(-1) < watts(-2) / 2:
                del times_s[-2], totals_j[-2]
            stepped_back = False
    trace.watts.extend(map(watts, range(1, len(times_s))))
    origin_s = trace.edges_s[-1]
    trace.edges_s.extend(origin_s + at_s for at_s in times_s[1:])
