"""Curves from any framework, as a CSV with energy_kwh, performance and optionally run."""

from __future__ import annotations

import unicodedata
from pathlib import Path

from mmsustain.record.history import History, Validation
from mmsustain.record.tally import Energy
from mmsustain.report.run import Run
from mmsustain.report.table_file import Table, read_table
from mmsustain.scores.metrics import FRACTION, PERCENT
from mmsustain.units import J_PER_KWH

METRIC = 'performance'
_ENERGY = ('energy_kwh', 'energykwh')
_PERFORMANCE = (METRIC, f'{METRIC}_pct')


def read_curves(path: Path, metric_range: tuple[float, float] | None) -> list[Run]:
    table = read_table(
        path,
        lambda names: not any(set(names).isdisjoint(each) for each in (_ENERGY, _PERFORMANCE)),
        'the columns energy_kwh and performance',
    )
    energy, column = (next(n for n in each if n in table.names) for each in (_ENERGY, _PERFORMANCE))
    names = _run_names(table) if 'run' in table.names else [path.stem] * len(table.rows)
    signed = ['%' in text or column != METRIC for text in table.texts(column)]
    worst, best = metric_range or FRACTION

    histories: dict[str, History] = {}
    for row, (name, kwh, value) in enumerate(
        zip(names, table.numbers(energy, unit='kwh'), table.numbers(column))
    ):
        if kwh is None and value is None:
            continue  # a note under the table
        if not name:
            raise table.fault(row, 'run', 'is empty; name the run on every row')
        history = histories.get(name) or histories.setdefault(name, History(run=name))
        if kwh is None or kwh < 0:
            raise table.fault(row, energy, 'must be the kWh so far, from 0')
        if kwh * J_PER_KWH < history.train.joules:
            raise table.fault(
                row, energy, 'falls; give the running total, in order, and a column run for several'
            )
        history.train = Energy(kwh * J_PER_KWH)
        if value is None:
            continue
        if signed[row] and metric_range != PERCENT:
            value /= 100
        fraction = (value - worst) / (best - worst)
        if fraction > 1 or (fraction < 0 and not metric_range):
            raise table.fault(
                row,
                column,
                f'is outside {worst:g} to {best:g}; for percents add the sign, or give '
                '--metric-range 0 100',
            )
        history.validations.append(Validation(None, history.train, {METRIC: value}))
    settings = {'metric': METRIC, 'metric_range': (worst, best)}
    return [
        Run(name, path, each, source='csv', settings=settings) for name, each in histories.items()
    ]


def _run_names(table: Table) -> list[str]:
    """A slip in one cell would split a curve in two, so names that nearly match are refused."""
    names = [unicodedata.normalize('NFKC', text) for text in table.texts('run')]
    spellings: dict[str, str] = {}
    for name in dict.fromkeys(names):
        first = spellings.setdefault(' '.join(name.casefold().rstrip('.').split()), name)
        if first != name:
            raise table.fault(names.index(name), 'run', f'is nearly {first!r}; rename one of them')
    return names
