"""The figures of one comparison."""

from __future__ import annotations

from typing import Any, Iterator, NamedTuple

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from mmsustain.report import style
from mmsustain.report.comparison import Comparison
from mmsustain.report.groups import Group
from mmsustain.report.style import NAMED, label, legend_below, line_style, new_figure
from mmsustain.report.sweeps import Sweep, sweeps_of
from mmsustain.report.trace import power_trace
from mmsustain.scores.area import asc
from mmsustain.scores.point import fms

_MAX_LINES, _MAX_BARS, _MAX_TRACES, _MAX_POINTS = 200, 40, 4, 400
_ENERGY = 'training energy (kWh)'


class Plot(NamedTuple):
    name: str
    caption: str
    figure: Figure


def plots(comparison: Comparison) -> Iterator[Plot]:
    yield _performance(comparison)
    yield _pareto(comparison)
    yield _fms(comparison)
    yield _asc(comparison)
    for key, sweep in sweeps_of(comparison).items():
        yield _sweep(comparison, key, sweep)
    yield from filter(None, (_power(comparison), _devices(comparison)))
    yield from filter(None, (_kei(comparison, key) for key in ('kei', 'inference_kei')))


def _names(comparison: Comparison, groups: list[Group] | None = None) -> list[str]:
    """Of runs, or of groups. Bases are added where they differ, so that none mix unmarked."""
    marked = len({entry.row['basis'] for entry in comparison.entries}) > 1
    return [
        label(group.name, place + 1)
        + (f' (n={len(group.rows)})' if len(group.rows) > 1 else '')
        + (f' ({group.basis})' if marked else '')
        for place, group in enumerate(groups or _each_alone(comparison))
    ]


def _each_alone(comparison: Comparison) -> list[Group]:
    return [Group(e.run.name, [place], [e.row]) for place, e in enumerate(comparison.entries)]


def _energy_label(comparison: Comparison, text: str = _ENERGY) -> str:
    bases = {entry.row['basis'] for entry in comparison.entries}
    return text.replace(')', f', {bases.pop()})') if len(bases) == 1 and None not in bases else text


def _lines(
    comparison: Comparison, curves: list[tuple[Any, Any]], x: str, y: str, **overrides: Any
) -> tuple[Figure, Any]:
    """A curve for each run. Repeats share a style and an entry in the legend."""
    figure, axes = new_figure()
    groups = comparison.groups or _each_alone(comparison)
    handles = {}
    for rank, group in enumerate(groups):
        for xs, ys in (curves[place] for place in group.places if place < len(curves[:_MAX_LINES])):
            shown = np.unique(np.linspace(0, len(xs) - 1, min(len(xs), _MAX_POINTS)).astype(int))
            look = {**line_style(rank), 'markevery': max(len(shown) // 12, 1), **overrides}
            if overrides and rank >= NAMED:
                look['marker'] = '.'
            (handles[min(rank, NAMED)],) = axes.plot(
                np.take(xs, shown), 100 * np.take(ys, shown), **look
            )
    names = [*_names(comparison, groups[:NAMED]), 'the rest']
    axes.set(xlabel=x, ylabel=y)
    legend_below(figure, axes, list(handles.values()), [names[rank] for rank in handles])
    return figure, axes


def _performance(comparison: Comparison) -> Plot:
    c = comparison
    curves = [(np.append(0, e.kwh), np.append(0, e.performance)) for e in c.entries[:_MAX_LINES]]
    figure, axes = _lines(c, curves, _energy_label(c), f'{label(c.metric)} (%)')
    best = min(c.groups[0].places[0], len(curves) - 1) if c.groups else 0
    shaded = curves if len(curves) <= 3 and not c.groups else [curves[best]]
    for place, (kwh, performance) in enumerate(shaded):
        edges = np.append(kwh[kwh < c.w_max_kwh], c.w_max_kwh)
        axes.fill_between(
            edges,
            100 * np.interp(edges, kwh, performance),
            step={'right': 'pre', 'left': 'post'}.get(c.rule),
            color=style.COLOURS[place],
            alpha=0.13,
            linewidth=0,
        )
    axes.axvline(c.w_max_kwh, color='0.4', linewidth=0.8)
    axes.annotate(
        'w_max', (c.w_max_kwh, 0), (-3, 4), textcoords='offset points', ha='right', color='0.3'
    )
    axes.set(xlim=(0, None), ylim=(0, None))
    whose = 'The shaded area' if len(shaded) == len(curves) else "The leader's shaded area"
    return Plot('performance', f'Performance against energy. {whose}, over w_max, is ASC.', figure)


def _pareto(comparison: Comparison) -> Plot:
    c = comparison
    points = [([kwh], [best]) for kwh, best in zip(c.kwh_at_best, c.best)]
    x = _energy_label(c, 'energy to the best validation (kWh)')
    figure, axes = _lines(c, points, x, f'best {label(c.metric)} (%)', linestyle='', markersize=7)
    front = sorted(
        (e.row['kwh_at_best'], 100 * e.row['best']) for e in c.entries if e.row['pareto']
    )
    axes.step(*zip(*front), where='post', color='0.4', linewidth=0.8, zorder=0.9)
    axes.set_xlim(0, None)
    return Plot('pareto', "Each run's best validation. The line joins the Pareto front.", figure)


def _fms(comparison: Comparison) -> Plot:
    c = comparison
    curves = [
        (e.kwh, fms(e.performance, e.kwh, alpha, c.beta) if alpha == alpha else e.kwh * np.nan)
        for e, alpha in zip(c.entries[:_MAX_LINES], c.alphas)
    ]
    figure, axes = _lines(c, curves, _energy_label(c), 'FMS (%)')
    axes.set_xlim(0, None)
    return Plot('fms', 'FMS at each validation.', figure)


def _asc(comparison: Comparison) -> Plot:
    curves = []
    for entry in comparison.entries[:_MAX_LINES]:
        ends = entry.kwh[entry.kwh > 0]
        ends = ends[(len(ends) - 1) % (len(ends) // 40 + 1) :: len(ends) // 40 + 1]
        curves.append((ends, [asc(entry.kwh, entry.performance, w, comparison.rule) for w in ends]))
    figure, axes = _lines(comparison, curves, _energy_label(comparison), 'ASC so far (%)')
    axes.set_xlim(0, None)
    return Plot('asc', 'ASC at each validation: the area so far over the energy so far.', figure)


def _sweep(comparison: Comparison, key: str, sweep: Sweep) -> Plot:
    curves = [(sweep.values, scores) for scores in sweep.scores]
    figure, axes = _lines(comparison, curves, sweep.label, f'{sweep.score} (%)')
    if key != 'w_max':
        axes.set_xscale('log')
        axes.set_xticks(sweep.values)
        axes.set_xticklabels([f'{value:.3g}' for value in sweep.values])
        axes.minorticks_off()
    return Plot(f'sweep_{key}', f'{sweep.score} over {sweep.label}.', figure)


def _power(comparison: Comparison) -> Plot | None:
    recorded = [
        (e, name) for e, name in zip(comparison.entries, _names(comparison)) if e.run.records
    ]
    traces = [(power_trace(e.run), name) for e, name in recorded[:_MAX_TRACES]]
    traces = [(trace, name) for trace, name in traces if trace.watts]
    if not traces:
        return None
    figure = Figure(figsize=(6.5, 0.9 + 1.35 * len(traces)), constrained_layout=True)
    panels = figure.subplots(len(traces), sharex=True, sharey=True, squeeze=False)[:, 0]
    longest_s = max(trace.edges_s[-1] for trace, _ in traces)
    unit, unit_s = next(u for u in (('h', 3600), ('min', 60), ('s', 1e-9)) if longest_s > 3 * u[1])
    unit_s = max(unit_s, 1)
    marks: dict[str, Any] = {}
    for axes, (trace, name) in zip(panels, traces):
        edges = np.divide(trace.edges_s, unit_s)
        axes.step(edges, [*trace.watts, trace.watts[-1]], where='post', color='k', linewidth=0.9)
        for phase, spans in trace.spans_s.items():
            place = len(marks) % (NAMED - 1) + 1
            look = {
                'facecolor': style.COLOURS[place - 1],
                'hatch': style.HATCHES[place],
                'alpha': 0.35,
            }
            look = marks.setdefault(phase, look)
            bars = [(start / unit_s, (end - start) / unit_s) for start, end in spans]
            axes.broken_barh(
                bars, (0, 1), transform=axes.get_xaxis_transform(), linewidth=0, **look
            )
        axes.set_title(name, loc='left', fontsize=9)
        axes.set_ylabel('power (W)')
    top_w = max(max(trace.watts) for trace, _ in traces)
    panels[-1].set(xlabel=f'running time ({unit})', xlim=(0, None), ylim=(0, 1.1 * top_w or 1))
    handles = [Line2D([], [], color='k', linewidth=0.9), *(Patch(**m) for m in marks.values())]
    names = [_energy_label(comparison, 'power (W)'), *map(label, marks)]
    panels[0].legend(handles, names, loc='lower center', bbox_to_anchor=(0.5, 1.2), ncol=4)
    which = f', for the first {len(traces)} runs' if len(recorded) > len(traces) else ''
    return Plot('power', f'Power over time{which}. What is not marked is training.', figure)


def _bar_figure(names: list[str]) -> tuple[Figure, Any]:
    figure, axes = new_figure(1.5 + 0.22 * len(names))
    axes.set_yticks(range(len(names)))
    axes.set_yticklabels(names, fontsize=8)
    axes.set_ylim(len(names) - 0.4, -0.6)
    axes.grid(False, axis='y')
    axes.xaxis.labelpad = 12  # clear of the power of ten
    return figure, axes


def _devices(comparison: Comparison) -> Plot | None:
    shown = [(e.row, n) for e, n in zip(comparison.entries, _names(comparison)) if e.row['devices']]
    if not shown:
        return None
    rows, names = zip(*shown[:_MAX_BARS])
    splits = []
    for row in rows:
        split = {
            kind.upper() if len(kind) < 5 else kind: kwh for kind, kwh in row['kwh_by_kind'].items()
        }
        rest_kwh = row['total_kwh'] - sum(split.values())
        splits.append(
            {**split, 'rest of the node': rest_kwh} if rest_kwh > 1e-3 * row['total_kwh'] else split
        )
    figure, axes = _bar_figure(list(names))
    left, handles = np.zeros(len(rows)), {}
    for place, kind in enumerate({kind: None for split in splits for kind in split}):
        kwh = np.array([split.get(kind, 0.0) for split in splits])
        look = {'color': style.COLOURS[(place + 5) % NAMED], 'hatch': style.HATCHES[place % NAMED]}
        handles[kind] = axes.barh(
            range(len(rows)), kwh, 0.7, left, edgecolor='k', linewidth=0.4, **look
        )
        left = left + kwh
    axes.set_xlabel(_energy_label(comparison, 'energy of the whole job (kWh)'))
    legend_below(figure, axes, list(handles.values()), list(handles))
    return Plot('devices', 'Energy by device.', figure)


def _kei(comparison: Comparison, key: str) -> Plot | None:
    everyone = comparison.groups or _each_alone(comparison)
    shown = [pair for pair in zip(everyone, _names(comparison, everyone)) if pair[0].values(key)]
    if not shown:
        return None
    groups, names = zip(*shown[:_MAX_BARS])
    figure, axes = _bar_figure(list(names))
    means, errors = [g.mean(key) for g in groups], [g.std(key) or np.nan for g in groups]
    axes.barh(range(len(groups)), means, 0.7, color=style.COLOURS[-1], edgecolor='k', linewidth=0.4)
    if comparison.groups:
        axes.errorbar(means, range(len(groups)), xerr=errors, fmt='none', color='k', capsize=3)
    stage = 'training' if key == 'kei' else 'inference'
    axes.set_xlabel(_energy_label(comparison, f'KEI of {stage} (kappa per kWh)'))
    bars = ' Error bars are one standard deviation.' if comparison.groups else ''
    return Plot(key, f'KEI of {stage}.{bars}', figure)
