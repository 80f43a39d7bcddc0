"""Lay a wall meter's readings beside the sensors' readings in recorded runs."""

from __future__ import annotations

from datetime import datetime, timezone
from typing import NamedTuple, Sequence

import numpy as np

from mmsustain.errors import UserError
from mmsustain.record.reader import Record, read_readings
from mmsustain.report.reference import Series
from mmsustain.tracking.calibration import describe, hardware_by_node, is_sensor, used_devices
from mmsustain.tracking.fit import Windows

_WINDOW_S = 10.0  # long beside the lag of either meter
_LEAST_WINDOWS = 20
_ZONE_SHIFTS_H = np.arange(-26, 26.25, 0.25)


class _Cut(NamedTuple):
    start_s: np.ndarray
    end_s: np.ndarray
    sensor_j: np.ndarray
    wall_j: np.ndarray  # by the record's own wall meter; NaN where it gave no reading
    run: np.ndarray


def common_hardware(records: Sequence[Record]) -> dict[str, int]:
    found = {}
    for record in records:
        nodes = hardware_by_node(used_devices(record.history.tallies[record.segment]))
        if len(nodes) != 1:
            raise UserError(f'{record.path} is not of one node; calibrate on runs of one node')
        hardware = nodes.popitem()[1]
        found[describe(hardware)] = dict(hardware)
    if len(found) > 1:
        raise UserError(
            f'the runs differ in hardware ({" and ".join(found)}); calibrate each apart'
        )
    return found.popitem()[1]


def windows_of(records: Sequence[Record], references: list[Series], shift_h: float = 0) -> Windows:
    """With no `references`, the wall is what the records' own wall meter read."""
    total_s = sum(record.history.tallies[record.segment].elapsed_s for record in records)
    window_s = min(_WINDOW_S, total_s / _LEAST_WINDOWS)
    cuts = [_cut(record, run, window_s) for run, record in enumerate(records)]
    cut = _Cut(*map(np.concatenate, zip(*cuts)))
    wall_j = _aligned(cut, references, shift_h) if references else cut.wall_j
    if np.isnan(wall_j).all():
        raise UserError("the runs hold no wall meter's readings; give its export as --reference")
    return Windows(cut.sensor_j, cut.end_s - cut.start_s, wall_j, cut.run).only(wall_j > 0)


def _cut(record: Record, run: int, window_s: float) -> _Cut:
    devices = record.history.tallies[record.segment].devices
    sensors = [slot for slot, device in enumerate(devices) if is_sensor(device)]
    walls = [slot for slot, d in enumerate(devices) if d.kind == 'wall' and not d.within]
    edges: list[list[float]] = []
    for _, _, tally in read_readings(record):
        if not edges or tally.elapsed_s - edges[-1][0] >= window_s:
            totals = (tally.device_joules(), tally.modelled_j)
            sums = [
                sum(each[slot] for slot in slots) for each in totals for slots in (sensors, walls)
            ]
            edges.append([tally.elapsed_s, *sums])
    table = np.array(edges).reshape(-1, 5)
    unix_s = record.header['unix_s'] + table[:, 0]
    _, sensor_j, wall_j, sensor_bridged_j, wall_bridged_j = np.diff(table, axis=0).T
    read = sensor_bridged_j <= 0
    wall_j = np.where((wall_bridged_j == 0) & (wall_j > 0), wall_j, np.nan)
    return _Cut(
        unix_s[:-1][read], unix_s[1:][read], sensor_j[read], wall_j[read], np.full(read.sum(), run)
    )


def _aligned(cut: _Cut, references: list[Series], shift_h: float) -> np.ndarray:
    if not len(cut.run):
        raise UserError('the runs hold too few readings; record for longer')

    def wall_j(series: Series, hours: float) -> np.ndarray:
        return series.between(cut.start_s - 3600 * hours, cut.end_s - 3600 * hours)

    def agreement(joules: np.ndarray) -> float:
        """The correlation of the two powers; a flat or short overlap scores only for being one."""
        known = ~np.isnan(joules)
        powers = np.array([joules, cut.sensor_j])[:, known] / (cut.end_s - cut.start_s)[known]
        if known.sum() < 8 or not powers.std(axis=1).all():
            return 0.1 * known.mean() if known.any() else -1.0
        return max(float(np.corrcoef(powers)[0, 1]), 0.1 * known.mean())

    # Of day first and month first, one at most is anywhere near the runs.
    series = min(references, key=lambda each: abs(each.unix_s - cut.start_s[0]).min())
    given_j = wall_j(series, shift_h)
    given = agreement(given_j)
    if given < 0.8:
        best, hours = max((agreement(wall_j(series, h)), h) for h in _ZONE_SHIFTS_H)
        hint = f'its time zone looks {-hours:+g} h off; give --shift-hours {hours:g}'
        if given < 0:
            raise UserError(
                f'the reference ({_span(series.unix_s)}) does not overlap the runs '
                f'({_span(np.append(cut.start_s, cut.end_s))}); '
                + (hint if best >= 0 else 'export the time of the runs')
            )
        if best > 0.9:
            raise UserError(f'the reference does not follow the runs: {hint}')
    return given_j


def _span(unix_s: np.ndarray) -> str:
    ends = (datetime.fromtimestamp(end, timezone.utc) for end in (unix_s.min(), unix_s.max()))
    return ' to '.join(f'{end:%Y-%m-%d %H:%M:%S}' for end in ends) + ' UTC'
