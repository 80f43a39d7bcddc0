"""The line at the start of a run, and the summary at its end."""

from __future__ import annotations

from collections import Counter, defaultdict
from contextlib import suppress
from typing import Collection, Sequence

from mmsustain.errors import UserError
from mmsustain.meters.base import Device
from mmsustain.record.history import History
from mmsustain.scores.area import asc
from mmsustain.scores.point import fms
from mmsustain.tracking.scoring import Scoring, all_metrics, curve
from mmsustain.tracking.settings import Settings
from mmsustain.units import J_PER_KWH, format_kwh


def describe_meters(devices: Sequence[Device], standby: Collection[int], missing: list[str]) -> str:
    labels = Counter(
        f'{device.name} by {device.meter} ({device.basis}'
        + (', once the job uses it' if slot in standby else '')
        + (f', inside the {device.within} reading)' if device.within else ')')
        for slot, device in enumerate(devices)
        if device.kind != 'unknown'
    )
    found = ', '.join(f'{n} x {label}' if n > 1 else label for label, n in labels.items())
    return f'metering {found or "nothing"}.' + ''.join(f' Missing: {line}.' for line in missing)


def summarise(history: History, settings: Settings, scoring: Scoring, mode: str) -> str:
    spent = history if mode == 'train' else history.last_segment()
    total_kwh = spent.total_joules / J_PER_KWH
    phases = {name: energy.joules for name, energy in spent.phase_energy().items()}
    devices: dict[str, float] = defaultdict(float)
    for device, joules, _, basis in spent.device_totals():
        notes = [basis, *['shared'] * device.shared, *[f'in {device.within}'] * bool(device.within)]
        devices[f'{device.name} ({", ".join(notes)})'] += joules
    lines = [
        f'{format_kwh(total_kwh)} kWh in all, {spent.basis}'
        + ('' if spent.complete else ', and incomplete'),
        f'by phase, kWh: {_listed(phases)}',
        f'by device, kWh: {_listed(devices)}',
        f'CO2e: {settings.carbon.co2e_kg(total_kwh):.4g} kg ({settings.carbon})',
    ]
    if mode == 'train' and history.complete:
        with suppress(UserError):  # the validation has said why
            lines += _scores(history, settings.budget_kwh, scoring)
    return '\n  '.join(lines)


def _listed(joules: dict[str, float]) -> str:
    return ', '.join(f'{name} {format_kwh(j / J_PER_KWH)}' for name, j in joules.items() if j)


def _scores(history: History, budget_kwh: float | None, scoring: Scoring) -> list[str]:
    scale = scoring.scale(all_metrics(history))
    points = curve(history, scale)
    if not points:
        return []
    best, performance = max(points, key=lambda point: point[1])
    alpha = scoring.alpha_per_kwh(history, scale.key, budget_kwh)
    best_kwh, w_max = best.train.joules / J_PER_KWH, budget_kwh or history.train.joules / J_PER_KWH
    area = asc([each.train.joules / J_PER_KWH for each, _ in points], [p for _, p in points], w_max)
    return [
        f'best {scale.key} {best.metrics[scale.key]:.4g} at iteration {best.iteration}: '
        f'FMS {100 * fms(performance, best_kwh, alpha, scoring.beta or 1.0):.2f}% '
        f'(alpha {alpha:.4g} per kWh), ASC {100 * area:.2f}% (to {format_kwh(w_max)} kWh)'
    ]
