"""The report's tables as cells of plain text, for every format to lay out."""

from __future__ import annotations

from typing import Any, Callable, NamedTuple

from mmsustain.report.comparison import Comparison
from mmsustain.report.facts import Entry
from mmsustain.report.groups import Group
from mmsustain.report.report import Report
from mmsustain.report.sweeps import sweeps_of
from mmsustain.units import format_kwh

BLANK = '-'
_FEW_GROUPS = 4  # with more, only the first group's pairs are shown at once


class Table(NamedTuple):
    title: str
    header: list[str]
    rows: list[list[str]]
    text_columns: set[int]  # aligned left; the rest are numbers


def printable(text: str) -> str:
    """Users' text with control characters spelt out, so that it cannot steer a terminal."""
    if text.isprintable():
        return text
    return ''.join(c if c.isprintable() else c.encode('unicode_escape').decode() for c in text)


def heading(comparison: Comparison) -> str:
    c = comparison
    alpha = "the paper's alpha" if c.alpha == 'paper' else f'alpha {c.alpha:.4g} per kWh'
    return (
        f'{c.metric}{f" on {c.dataset}" if c.dataset else ""}: {alpha}, beta {c.beta:g}, '
        f'w_max {format_kwh(c.w_max_kwh)} kWh' + (f', {c.rule} rule' if c.rule != 'right' else '')
    )


def ranking(comparison: Comparison) -> Table:
    return _table(
        heading(comparison),
        comparison.entries,
        [
            ('#', 'rank', str),
            ('run', 'name', None),
            ('best %', 'best', _percent),
            ('kWh to best', 'kwh_at_best', _figure),
            ('train kWh', 'train_kwh', _figure),
            ('FMS %', 'fms', _percent),
            ('ASC %', 'asc', _percent),
            ('basis', _basis, None),
        ],
    )


def unscored(report: Report) -> Table:
    return _table(
        'Not ranked',
        report.unscored,
        [
            ('run', 'name', None),
            ('train kWh', 'train_kwh', _figure),
            ('total kWh', 'total_kwh', _figure),
            ('basis', _basis, None),
            ('status', 'status', None),
        ],
    )


def group_tables(comparison: Comparison, every_pair: bool = False) -> list[Table]:
    """Mean and standard deviation of each group, and the tests between groups."""
    if not comparison.groups:
        return []
    numbers = {group.name: place + 1 for place, group in enumerate(comparison.groups)}
    every_pair = every_pair or len(numbers) <= _FEW_GROUPS
    figures = [
        ('best %', 'best', _percent),
        ('train kWh', 'train_kwh', _figure),
        ('FMS %', 'fms', _percent),
        ('ASC %', 'asc', _percent),
        ('KEI', 'kei', _figure),
        ('inference KEI', 'inference_kei', _figure),
    ]
    spreads = [(title, _spread(key, show), str) for title, key, show in figures]
    columns: list[Any] = [
        ('#', lambda g: numbers[g.name], str),
        ('group', lambda g: g.name, None),
        ('n', lambda g: len(g.rows), str),
        *spreads,
    ]
    title, bases = 'Groups: mean ± standard deviation', {group.basis for group in comparison.groups}
    if len(bases) > 1:
        columns.append(('basis', lambda g: g.basis, None))
    else:
        title += f'; {bases.pop()}'
    tables = [_table(title, comparison.groups, columns)]

    tested = [
        (title.rstrip(' %'), comparison.tests[key])
        for title, key, _ in figures
        if key in comparison.tests
    ]
    lines: dict[str, dict[str, Any]] = {'all (Kruskal-Wallis)': {}}
    for title, test in tested:
        lines['all (Kruskal-Wallis)'][title] = test['kruskal_wallis_p']
        for pair in test['dunn']:
            first, second = (numbers[name] for name in pair['groups'])
            if every_pair or first == 1:
                lines.setdefault(f'{first} vs {second}', {})[title] = pair['p']
    if tested:
        rows = [{'groups': name, **p_values} for name, p_values in lines.items()]
        columns = [('groups', 'groups', None), *((title, title, _figure) for title, _ in tested)]
        tables.append(_table("p-values; pairs by Dunn's test with Bonferroni", rows, columns))
    return tables


def details(report: Report) -> list[Table]:
    """Every other figure. A table with nothing to say is left out."""
    entries = report.entries
    name = ('run', 'name', None)

    def split(key: str) -> list[Any]:
        parts = dict.fromkeys(part for entry in entries for part in entry.row[key])
        return [(part, lambda e, part=part: e.row[key].get(part), _figure) for part in parts]

    contents: dict[str, list[Any]] = {
        'Other scores, at the best validation': [
            ('iteration', 'best_iter', str),
            ('Score', 'score', _figure),
            ('SI', 'si', _figure),
            ('SAM', 'sam', _figure),
            ('kWh to target', 'kwh_to_target', _figure),
            ('params M', 'parameters', lambda number: f'{number / 1e6:.4g}'),
        ],
        'Kappa and energy': [
            ('kappa', 'kappa', '{:.4f}'.format),
            ('level', 'kappa_level', None),
            ('KEI', 'kei', _figure),
            ('kWh per CUDA core', 'kwh_per_cuda_core', _figure),
        ],
        'Inference': [
            ('kWh', 'inference_kwh', _figure),
            ('J per sample', 'joules_per_sample', _figure),
            ('KEI', 'inference_kei', _figure),
            ('basis', 'inference_basis', None),
        ],
        'kWh by phase': [*split('kwh_by_phase'), ('total', 'total_kwh', _figure)],
        'kWh by device': split('kwh_by_kind'),
        'Carbon': [('kg CO2e', 'co2e_kg', _figure), ('grid', 'carbon', None)],
    }
    tables = [_table(title, entries, [name, *columns]) for title, columns in contents.items()]
    nodes = [
        {'name': entry.run.name, 'node': node, 'kwh': kwh}
        for entry in entries
        if len(entry.row['kwh_by_node']) > 1
        for node, kwh in entry.row['kwh_by_node'].items()
    ]
    tables.append(
        _table('kWh by node', nodes, [name, ('node', 'node', None), ('kWh', 'kwh', _figure)])
    )
    return [table for table in tables if len(table.header) > 1]


def meters(report: Report) -> Table:
    """Each meter against the run's first, as in the KEI paper's Table 7."""
    rows = []
    for entry in report.entries:
        readings = entry.row['kwh_by_meter']
        reference_kwh = next(iter(readings.values()), 0)
        for place, (meter, kwh) in enumerate(readings.items() if len(readings) > 1 else ()):
            off = f'{100 * (kwh / reference_kwh - 1):+.1f}' if place else 'reference'
            rows.append({'run': entry.run.name, 'meter': meter, 'kWh': kwh, 'off by %': off})
    kinds = {'run': None, 'meter': None, 'kWh': _figure, 'off by %': str}
    return _table('Meters on the same run', rows, [(key, key, show) for key, show in kinds.items()])


def sweep_tables(comparison: Comparison) -> list[Table]:
    return [
        Table(
            f'{sweep.score} % over {sweep.label}',
            ['run', *map(_figure, sweep.values)],
            [
                [printable(entry.run.name), *(_percent(s) if s == s else BLANK for s in scores)]
                for entry, scores in zip(comparison.entries, sweep.scores)
            ],
            {0},
        )
        for sweep in sweeps_of(comparison).values()
    ]


def notes(report: Report) -> list[str]:
    names: dict[str, list[str]] = {}
    for entry in report.entries:
        for note in entry.run.notes:
            names.setdefault(note, []).append(entry.run.name)
    lines = [f'{", ".join(runs)}: {note}' for note, runs in names.items()]
    if len(report.comparisons) > 1:
        lines.append(
            'Runs on different datasets or metrics are ranked apart. --metric picks one metric for '
            'all, and --same-dataset says that the data is the same.'
        )
    return [printable(line) for line in lines]


def _table(title: str, items: list[Any], columns: list[Any]) -> Table:
    """A column is a title, a key or a getter, and a format: None for text. Empty ones go."""
    header: list[str] = []
    cells, text_columns = [], set()
    for name, source, show in columns:
        if callable(source):
            values = [source(item) for item in items]
        else:
            values = [getattr(item, 'row', item).get(source) for item in items]
        if any(value is not None for value in values):
            if show is None:
                text_columns.add(len(header))
            header.append(printable(name))
            cells.append([BLANK if v is None else (show or printable)(v) for v in values])
    return Table(printable(title), header, [list(row) for row in zip(*cells)], text_columns)


def _basis(entry: Entry) -> str:
    row = entry.row
    marks = ['shared GPU'] * row['shared_gpu'] + ['incomplete'] * (not row['complete'])
    return ', '.join([row['basis'] or 'not stated', *marks])


def _spread(figure: str, show: Callable[[float], str]) -> Callable[[Group], str | None]:
    def text(group: Group) -> str | None:
        mean, std = group.mean(figure), group.std(figure)
        if mean is None:
            return None
        if std is None:
            return show(mean)
        return f'{show(mean)} ± {show(float(f"{std:.2g}"))}'

    return text


def _percent(fraction: float) -> str:
    return f'{100 * fraction:.2f}'


def _figure(value: float) -> str:
    return f'{value:.0f}' if 1e3 <= abs(value) < 1e7 else f'{value:.4g}'
