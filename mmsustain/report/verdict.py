"""Say which run gives most for its energy, if that does not hang on a setting."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from mmsustain.report.comparison import Comparison, pareto_front
from mmsustain.scores.area import RULES
from mmsustain.units import format_kwh

_FACTORS = (0.5, 2.0)
_MAX_NAMED = 8
_SIGNIFICANT = 0.05
_CRUSHING = 5  # alpha times kWh


class Verdict(NamedTuple):
    winner: str | None
    depends_on: list[str]
    pareto_front: list[str]
    sentences: list[str]


def verdict_of(comparison: Comparison) -> Verdict:
    """Where runs are grouped, the groups compete, by their means."""
    rows = [entry.row for entry in comparison.entries]
    groups = comparison.groups
    names = [group.name for group in groups] or [row['name'] for row in rows]

    def pooled(values: Any) -> np.ndarray:
        values = np.asarray(values, dtype=float)
        return np.array([values[group.places].mean() for group in groups]) if groups else values

    def leader(values: Any) -> str | None:
        scores = np.nan_to_num(pooled(values), nan=-1.0)
        return names[scores.argmax()] if (scores >= scores.max() - 1e-12).sum() == 1 else None

    front = pareto_front(pooled(comparison.kwh_at_best), pooled(comparison.best))
    on_front = [name for place, name in enumerate(names) if place in front]
    winner, depends_on, sentences = None, [], []
    if len(names) > 1:
        by_fms, by_asc = (leader([row[name] for row in rows]) for name in ('fms', 'asc'))
        changes = _changes(comparison, leader, by_fms, by_asc)
        depends_on = list(changes)
        if by_fms and by_fms == by_asc and not changes:
            winner = by_fms
            sentences.append(
                f'{winner} gives the most for its energy. It leads on FMS and on ASC, also with '
                'alpha, beta or w_max halved or doubled, and under every integration rule.'
            )
            sentences += _doubt(comparison, winner)
        else:
            leads = ' and '.join(
                f'{score} favours {name}' if name else f'{score} ties'
                for score, name in (('FMS', by_fms), ('ASC', by_asc))
            )
            if by_fms == by_asc:
                leads = f'{by_fms} leads at these settings' if by_fms else 'the leaders tie'
            sentences.append(
                f'No clear winner: {leads}.'
                + ''.join(f' The order changes with {key} ({how}).' for key, how in changes.items())
            )
        unnamed = [
            e for e in comparison.entries if e.run.source != 'record' and not e.row['dataset']
        ]
        if unnamed and len({e.run.path for e in comparison.entries}) > 1:
            blind = _listed([entry.run.name for entry in unnamed])
            sentences.append(f'This holds only if all used one dataset; none is named by {blind}.')
        sentences.append(f'On the Pareto front of performance and energy: {_listed(on_front)}.')
    return Verdict(winner, depends_on, on_front, sentences + _target(comparison) + _cautions(rows))


def _changes(comparison: Comparison, leader: Any, by_fms: Any, by_asc: Any) -> dict[str, str]:
    """For each setting that moves a leader, the first value that does."""
    c = comparison
    trials = [
        *(('alpha', f'{f:g} times it', by_fms, c.fms(alpha_factor=f)) for f in _FACTORS),
        *(('beta', f'{c.beta * f:g}', by_fms, c.fms(beta=c.beta * f)) for f in _FACTORS),
        *(('w_max', f'{format_kwh(c.w_max_kwh * f)} kWh', by_asc, c.asc(f)) for f in _FACTORS),
        *(('the integration rule', r, by_asc, c.asc(rule=r)) for r in RULES if r != c.rule),
    ]
    changes: dict[str, str] = {}
    for setting, value, usual, scores in trials:
        if (other := leader(scores)) != usual:
            changes.setdefault(setting, f'{value}: {other or "a tie"}')
    return changes


def _doubt(comparison: Comparison, winner: str) -> list[str]:
    pairs = comparison.tests.get('fms', {}).get('dunn', [])
    close = [
        name
        for pair in pairs
        if winner in pair['groups'] and pair['p'] >= _SIGNIFICANT
        for name in pair['groups']
        if name != winner
    ]
    if not close:
        return []
    return [f'These repeats are too few or too alike to set it apart from {_listed(close)} (Dunn).']


def _target(comparison: Comparison) -> list[str]:
    target = comparison.options.target
    if target is None:
        return []
    rows = [entry.row for entry in comparison.entries]
    reached = sorted(
        (r['kwh_to_target'], r['name']) for r in rows if r['kwh_to_target'] is not None
    )
    missed = [row['name'] for row in rows if row['kwh_to_target'] is None]
    costs = _listed([f'{name} {format_kwh(kwh)} kWh' for kwh, name in reached])
    return [
        f'To reach {100 * target:g}%: {costs or "no run did"}.'
        + (f' Not reached by {_listed(missed)}.' if missed and reached else '')
    ]


def _cautions(rows: list[dict[str, Any]]) -> list[str]:
    cautions = []
    bases = sorted({row['basis'] or 'not stated' for row in rows})
    if len(bases) > 1:
        cautions.append(
            f'Caution: the energy of these runs has different bases ({", ".join(bases)}), so it '
            'may not be comparable.'
        )
    elif bases == ['modelled']:
        cautions.append('All energy here is modelled, not measured.')
    if all((row['alpha'] or 0) * row['kwh_at_best'] > _CRUSHING for row in rows):
        cautions.append('At this alpha any FMS is near 0; give an --alpha near 1 / kWh.')
    for status in ('running', 'interrupted'):
        if unfinished := [row['name'] for row in rows if row['status'] == status]:
            cautions.append(f'{status.title()}, and scored so far: {_listed(unfinished)}.')
    if shared := [row['name'] for row in rows if row['shared_gpu']]:
        cautions.append(f"On a shared GPU, so billed for others' work too: {_listed(shared)}.")
    return cautions


def _listed(names: list[str]) -> str:
    more = f' and {len(names) - _MAX_NAMED} more' if len(names) > _MAX_NAMED else ''
    return ', '.join(names[:_MAX_NAMED]) + more
