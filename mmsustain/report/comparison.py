"""Score runs of one dataset and one metric under one alpha, beta and w_max, and rank them."""

from __future__ import annotations

from typing import Any, Sequence

import numpy as np

from mmsustain.errors import UserError
from mmsustain.report.facts import Entry, defined
from mmsustain.report.groups import Group, group_entries, rank_tests
from mmsustain.report.options import Options
from mmsustain.scores.area import asc
from mmsustain.scores.point import fms, sam, score, si


def cohorts(entries: list[Entry], options: Options) -> list[list[Entry]]:
    """Split the scored runs into those that may be ranked together, the largest set first."""
    split: dict[tuple[Any, ...], list[Entry]] = {}
    for entry in entries:
        if entry.scale:
            split.setdefault(_cohort_key(entry, options), []).append(entry)
    # A CSV names no dataset or metric, and an old log no number of samples. Each joins the one
    # set that fits what it does say.
    for key in sorted(split, key=len, reverse=True):
        if key == ('csv',) or (len(key) == 3 and key[1] and key[2] is None):
            fits = [k for k in split if k != key and (key == ('csv',) or k[:2] == key[:2])]
            if len(fits) == 1:
                split[fits[0]] += split.pop(key)
    return sorted(split.values(), key=len, reverse=True)


def _cohort_key(entry: Entry, options: Options) -> tuple[Any, ...]:
    if entry.run.source == 'csv':
        return ('csv',)
    if options.same_dataset:
        return (entry.scale,)
    if entry.run.source == 'log' and not entry.row['dataset']:
        # Its keys, which may name the classes, are the only sign of what it was trained on.
        return entry.scale, frozenset(entry.run.history.validations[0].metrics)
    return entry.scale, entry.row['dataset'], entry.samples


class Comparison:
    def __init__(self, entries: list[Entry], options: Options) -> None:
        self.options, self.rule = options, options.rule
        first = entries[0]
        named = first.run.source == 'csv' and options.scoring.metric
        self.metric = named or first.row['metric']
        self.dataset = ' and '.join(sorted({e.row['dataset'] for e in entries} - {None})) or None
        budget_kwh = _common([entry.run.settings.get('budget_kwh') for entry in entries])
        largest_kwh = max(entry.row['train_kwh'] for entry in entries)
        self.w_max_kwh: float = options.w_max_kwh or budget_kwh or largest_kwh
        self.beta: float = _common([entry.scoring.beta for entry in entries]) or 1.0
        self.alpha = self._alpha(entries, budget_kwh)

        for entry in entries:
            entry.row['alpha'] = self._alpha_of(entry)
        self._hold(entries)
        figures = {
            'fms': self.fms(),
            'asc': self.asc(),
            'score': score(self.best, self.kwh_at_best),
            'si': si(self.best, self.kwh_at_best),
            'sam': sam(self.best, self.kwh_at_best),
        }
        for name, values in figures.items():
            for entry, value in zip(entries, values.tolist()):
                entry.row[name] = defined(value)
        self._hold(sorted(entries, key=lambda e: (-(e.row['fms'] or 0), -e.row['asc'])))
        front = pareto_front(self.kwh_at_best, self.best)
        for place, entry in enumerate(self.entries):
            entry.row.update(rank=place + 1, pareto=place in front)
        self.groups: list[Group] = group_entries(self.entries, options.group_by)
        self.tests = rank_tests(self.groups)

    @property
    def settings(self) -> dict[str, Any]:
        return {
            'metric': self.metric,
            'alpha': self.alpha,
            'beta': self.beta,
            'w_max_kwh': self.w_max_kwh,
        }

    def fms(self, alpha_factor: float = 1.0, beta: float | None = None) -> np.ndarray:
        """Each run's; NaN for one that is too short for the paper's alpha."""
        alphas = np.nan_to_num(self.alphas) * alpha_factor
        scores = fms(self.best, self.kwh_at_best, alphas, beta or self.beta)
        return np.where(np.isnan(self.alphas), np.nan, scores)

    def asc(self, w_max_factor: float = 1.0, rule: str | None = None) -> np.ndarray:
        w_max_kwh, rule = self.w_max_kwh * w_max_factor, rule or self.rule
        return np.array([asc(e.kwh, e.performance, w_max_kwh, rule) for e in self.entries])

    def _hold(self, entries: list[Entry]) -> None:
        self.entries = entries
        self.best, self.kwh_at_best, self.alphas = (
            np.array([entry.row[name] for entry in entries], dtype=float)
            for name in ('best', 'kwh_at_best', 'alpha')
        )

    def _alpha(self, entries: list[Entry], budget_kwh: float | None) -> float | str:
        given = _common([entry.scoring.alpha for entry in entries])
        if len(entries) == 1:
            return given or 1 / (budget_kwh or 1)
        if given == 'paper' and self.options.scoring.alpha != 'paper':
            given = None  # it differs from run to run, so it is used only when asked for
        return given or 1 / self.w_max_kwh

    def _alpha_of(self, entry: Entry) -> float | None:
        if self.alpha != 'paper':
            return float(self.alpha)
        try:
            return entry.scoring.alpha_per_kwh(entry.run.history, entry.row['metric'], None)
        except UserError as error:
            entry.run.notes.append(str(error))
            return None


def pareto_front(kwh: np.ndarray, performance: np.ndarray) -> set[int]:
    """Those that no other beats on one count and at least equals on the other."""
    front, record = set(), (np.inf, -np.inf)
    for index in np.lexsort((-performance, kwh)).tolist():
        point = (kwh[index], performance[index])
        if point[1] > record[1] or point == record:
            front.add(index)
            record = point
    return front


def _common(values: Sequence[Any]) -> Any:
    return values[0] if len(set(values)) == 1 else None
