"""Pool repeats, or runs that share a setting, and test whether the pools differ."""

from __future__ import annotations

import os
import re
import statistics
from typing import Any, NamedTuple

from mmsustain.report.facts import Entry, defined
from mmsustain.scores.statistics import dunn, kruskal_wallis

FIGURES = ('best', 'kwh_at_best', 'train_kwh', 'total_kwh', 'fms', 'asc', 'kei', 'inference_kei')
MAX_PAIRED_GROUPS = 20


class Group(NamedTuple):
    name: str
    places: list[int]  # in the ranking
    rows: list[dict[str, Any]]

    def values(self, figure: str) -> list[float]:
        return [row[figure] for row in self.rows if row[figure] is not None]

    def mean(self, figure: str) -> float | None:
        values = self.values(figure)
        return statistics.fmean(values) if values else None

    def std(self, figure: str) -> float | None:
        values, mean = self.values(figure), self.mean(figure) or 0.0
        if len(values) < 2:
            return None
        return (sum((value - mean) ** 2 for value in values) / (len(values) - 1)) ** 0.5

    @property
    def basis(self) -> str:
        return ' and '.join(sorted({row['basis'] or 'not stated' for row in self.rows}))

    def to_plain(self) -> dict[str, Any]:
        return {
            'name': self.name,
            'n': len(self.rows),
            'runs': [row['name'] for row in self.rows],
            'basis': self.basis,
            **{each: {'mean': self.mean(each), 'std': self.std(each)} for each in FIGURES},
        }


def group_entries(entries: list[Entry], group_by: str | None) -> list[Group]:
    """Best mean FMS first. Empty where nothing is asked for and no run is repeated."""
    places: dict[Any, list[int]] = {}
    for place, entry in enumerate(entries):
        key = _setting(entry, group_by) if group_by else _repeat_of(entry) or place
        places.setdefault(key, []).append(place)
    if not group_by and len(places) == len(entries):
        return []
    groups, taken = [], set()
    for key, members in places.items():
        rows = [entries[place].row for place in members]
        name = key if group_by else _shared_name([row['name'] for row in rows])
        if name in taken:
            name = f'{rows[0]["name"]} and its repeats'
        taken.add(name)
        groups.append(Group(name, members, rows))
    return sorted(groups, key=lambda group: -(group.mean('fms') or 0))


def rank_tests(groups: list[Group]) -> dict[str, Any]:
    """Kruskal-Wallis and Dunn for each figure, among the groups that have repeats of it."""
    tests = {}
    for figure in FIGURES:
        tested = [group for group in groups if len(group.values(figure)) > 1]
        if len(tested) > 1:
            values = [group.values(figure) for group in tested]
            tests[figure] = {
                'kruskal_wallis_p': defined(kruskal_wallis(values)),
                'dunn': [
                    {'groups': [tested[i].name, tested[j].name], 'p': p}
                    for (i, j), p in dunn(values, MAX_PAIRED_GROUPS).items()
                ],
            }
    return tests


def _setting(entry: Entry, key: str) -> str:
    value = entry.row['gpu'] if key.lower() == 'gpu' else entry.run.experiment.get('group')
    return f'{key} {"not recorded" if value is None else value}'


def _repeat_of(entry: Entry) -> tuple[str, str | None] | None:
    fingerprint = entry.run.experiment.get('fingerprint')
    if not fingerprint or entry.run.status in ('running', 'interrupted'):
        return None  # an unfinished run is no repeat of a finished one
    return fingerprint, entry.row['gpu']


def _shared_name(names: list[str]) -> str:
    if len(names) == 1:
        return names[0]
    stem = re.sub(r'([\W_]+(seed|s|run)?[\W_]*\d*|(seed|run)\d*)$', '', os.path.commonprefix(names))
    return stem or f'{names[0]} and its repeats'
