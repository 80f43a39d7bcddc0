"""A wall meter's export: a time column, and a power or an energy column."""

from __future__ import annotations

import re
from datetime import datetime, timedelta, timezone
from pathlib import Path
from typing import NamedTuple, Sequence

import numpy as np

from mmsustain.errors import UserError
from mmsustain.report.table_file import Table, column_name, read_table
from mmsustain.units import J_PER_KWH, J_PER_WH

_TIME = re.compile(
    r'(unix_?|sample_?)?(time_?stamp|date_?time|time|date|ts|last_changed)(_([mn]?s|utc|local))?'
)
_WATTS = {'w': 1.0, 'watt': 1.0, 'watts': 1.0, 'power': 1.0, 'apower': 1.0, 'kw': 1e3, 'mw': 1e-3}
_JOULES = {'j': 1.0, 'joules': 1.0, 'kj': 1e3, 'wh': J_PER_WH, 'kwh': J_PER_KWH}
_STAMP = re.compile(
    r'(\d{1,4})[-/.](\d\d?)[-/.](\d{1,4})[T ,]+(\d\d?):(\d\d)(?::(\d\d(?:[.,]\d+)?))?'
    r'\s*([AP]M)?\s*(Z|UTC|[+-]\d\d:?\d\d)?',
    re.IGNORECASE,
)
_GAP_STEPS = 10


class Series(NamedTuple):
    """Running totals over Unix time."""

    unix_s: np.ndarray
    joules: np.ndarray
    missing_s: np.ndarray  # time in gaps, where the total is not known

    def between(self, start_s: np.ndarray, end_s: np.ndarray) -> np.ndarray:
        """The energy of each window; NaN unless the series covers all of it."""
        joules, missing_s = (
            np.interp(end_s, self.unix_s, total, right=np.nan)
            - np.interp(start_s, self.unix_s, total, left=np.nan)
            for total in (self.joules, self.missing_s)
        )
        return np.where(missing_s == 0, joules, np.nan)


def read_reference(
    path: Path, columns: Sequence[str] = (), unit: str | None = None, time_column: str | None = None
) -> list[Series]:
    """One series; or two, where the dates can be read with the day or the month first."""
    asked = [column_name(column) for column in columns]
    time_name = time_column and column_name(time_column)

    def readings(names: list[str]) -> list[str]:
        return (asked if set(asked) <= set(names) else []) if asked else _reading_columns(names)

    def times(names: list[str]) -> list[str]:
        return [
            name for name in names if (name == time_name if time_name else _TIME.fullmatch(name))
        ]

    table = read_table(
        path,
        lambda names: bool(times(names) and readings(names)),
        'times and readings such as time,power_w (--time-column and --column name others)',
    )
    names = readings(table.names)
    if len(names) > 1 and not asked:
        raise UserError(f'{path} has {", ".join(names)}; give --column the one, or those to add up')
    unit = unit or _unit(names[0])
    if unit not in {*_WATTS, *_JOULES} or len({_unit(n) for n in names} & {*_WATTS, *_JOULES}) > 1:
        raise UserError(f'{path}: {", ".join(names)} need one unit; give --unit')
    suffix = 'w' if _WATTS.get(unit) == 1 else unit
    values = np.array([table.numbers(name, suffix) for name in names], dtype=float).sum(axis=0)
    if (values < 0).any():
        raise table.fault(int((values < 0).argmax()), names[0], 'is negative; correct or empty it')
    # A running machine draws something, so 0 W is a failed read.
    rows = np.flatnonzero(values > 0 if unit in _WATTS else values >= 0)
    if len(rows) < 2:
        raise UserError(f'{path} has fewer than two readings of {names[0]}')
    clocks = _times(table, times(table.names)[0], rows)
    return [_series(table, names[0], unit, rows, unix_s, values[rows]) for unix_s in clocks]


def _reading_columns(names: list[str]) -> list[str]:
    real = [name for name in names if not re.search('reactive|apparent', name)]
    return [n for n in real if _unit(n) in _WATTS] or [n for n in real if _unit(n) in _JOULES]


def _unit(name: str) -> str:
    return name.rpartition('_')[2]


def _series(
    table: Table, name: str, unit: str, rows: np.ndarray, unix_s: np.ndarray, values: np.ndarray
) -> Series:
    order = unix_s.argsort(kind='stable')
    unix_s, values = unix_s[order], values[order]
    steps_s = np.diff(unix_s)
    if np.median(steps_s) == 0:
        raise UserError(
            f'{table.path}: most rows share their time with another; export the seconds'
        )
    if unit in _WATTS:
        steps_j = (values[1:] + values[:-1]) / 2 * steps_s * _WATTS[unit]
        missing = steps_s > _GAP_STEPS * np.median(steps_s)
    else:
        steps_j = np.diff(values) * _JOULES[unit]
        missing = steps_j < 0  # a reset
        if missing.sum() > 1 + len(steps_j) / 100:
            row = rows[order[missing.argmax() + 1]]
            raise table.fault(row, name, 'falls; an energy column must be the running total')
    totals = (np.where(missing, 0, steps_j), np.where(missing, steps_s, 0))
    return Series(unix_s, *(np.append(0, steps.cumsum()) for steps in totals))


def _times(table: Table, name: str, rows: np.ndarray) -> list[np.ndarray]:
    texts, after = table.texts(name), table.names[table.names.index(name) + 1 :]
    if (
        after
        and re.fullmatch(r'[\d./-]{6,10}', texts[rows[0]])
        and ':' in table.texts(after[0])[rows[0]]
    ):
        texts = [f'{day} {clock}' for day, clock in zip(texts, table.texts(after[0]))]
    elif 'date' in after and not _STAMP.fullmatch(texts[rows[0]]):
        texts = [f'{day} {clock}' for day, clock in zip(table.texts('date'), texts)]
    if ':' not in texts[rows[0]]:
        numbers = np.array(table.numbers(name), dtype=float)[rows]
        unix_s = numbers / next((per_s for per_s in (1e9, 1e6, 1e3) if numbers[0] > 1e8 * per_s), 1)
        plausible = (unix_s > 1e9) & (unix_s < 1e10)
        if not plausible.all():
            row = rows[plausible.argmin()]
            raise table.fault(row, name, 'is no Unix time; export times as 2027-01-31 18:00:00')
        return [unix_s]

    stamps = [_STAMP.fullmatch(texts[row]) for row in rows]
    if None in stamps:
        row = rows[stamps.index(None)]
        raise table.fault(row, name, 'is no date and time; write it as 2027-01-31 18:00:00')
    parts = [stamp.groups('') for stamp in stamps if stamp]
    year_first, dotted = len(parts[0][0]) == 4, texts[rows[0]][:5].count('.')
    orders = [(0, 1, 2)] if year_first else [(2, 1, 0)] if dotted else [(2, 1, 0), (2, 0, 1)]
    readings = []
    for order in orders:
        try:
            readings.append(
                np.array([_unix_s(each, order, name.endswith('utc')) for each in parts])
            )
        except ValueError as error:
            fault = error
    if not readings:
        raise UserError(f'{table.path}: {name} holds an impossible date ({fault})')
    return readings


def _unix_s(parts: tuple[str, ...], order: tuple[int, int, int], utc: bool) -> float:
    """A time with no zone is this machine's local time."""
    year, month, day = (int(parts[place]) for place in order)
    hour, minute, second, noon, zone = parts[3:]
    hours = int(hour) % 12 + 12 * (noon.upper() == 'PM') if noon else int(hour)
    offset = timedelta()
    if zone[:1] in ('+', '-'):
        offset = timedelta(hours=int(zone[:3]), minutes=int(zone[0] + zone[-2:]))
    moment = datetime(
        year + 2000 * (year < 100),
        month,
        day,
        hours,
        int(minute),
        tzinfo=timezone(offset) if zone or utc else None,
    )
    return moment.timestamp() + float(second.replace(',', '.') or 0)
