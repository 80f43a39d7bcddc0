"""A paragraph for a paper or a model card: what a run cost, and how that is known."""

from __future__ import annotations

import json
from collections import Counter
from typing import Any

from mmsustain.report.facts import Entry
from mmsustain.units import format_kwh

_HOW = {
    'measured': 'was measured',
    'modelled': 'was modelled, not measured',
    'mixed': 'was partly measured and partly modelled',
    'calibrated': 'was read from sensors and calibrated against a wall meter',
    None: 'is as given in a table that does not say how it was obtained',
}
_METERS = {
    'NvmlMeter': 'NVML',
    'AmdMeter': 'AMD SMI',
    "RaplMeter(share='job')": "RAPL, the job's share by CPU time",
    "RaplMeter(share='node')": 'RAPL',
    'CpuTimeMeter': 'CPU time',
    'FixedPowerMeter': 'an assumed power',
}


def paragraph(entry: Entry) -> str:
    row, run = entry.row, entry.run
    floor = '' if row['complete'] else 'at least '
    total = f'{floor}{format_kwh(row["total_kwh"])} kWh'
    if not run.trained:
        sentences = [f'Testing {run.name} used {total}.']
    else:
        so_far = ' so far' if row['status'] == 'running' else ''
        trained = f'Training {run.name} used {floor}{format_kwh(row["train_kwh"])} kWh{so_far}'
        sentences = [
            f'{trained}.' if run.source == 'csv' else f'{trained}, and the whole job {total}.'
        ]
    if row['best'] is not None:
        sentences.append(
            f'Its best {row["metric"]}, {row["best_value"]:.4g}, came after '
            f'{format_kwh(row["kwh_at_best"])} kWh.'
        )
    sources = ''.join(f'; {each}' for each in _sources(row['devices']))
    sentences.append(f'The energy {_HOW[row["basis"]]}{sources}.')
    if row['status'] == 'interrupted':
        sentences.append('The run was interrupted before its end.')
    if run.timed_roughly:
        sentences.append('Its time is the sum of logged iteration times, which reads low.')
    whole = any(device['kind'] in ('wall', 'fixed') for device in row['devices'])
    if run.source == 'record' and not whole and row['basis'] != 'calibrated':
        sentences.append('The rest of the machine is not included.')
    if row['shared_gpu']:
        sentences.append('A GPU was shared with other work, which is included.')
    sentences.append(f'That is about {row["co2e_kg"]:.3g} kg CO2e ({row["carbon"]}).')
    return ' '.join([*sentences, 'Figures are from mmsustain.'])


def model_card(entry: Entry) -> str:
    """Hugging Face's metadata, whose `emissions` is in grams. A JSON string is valid YAML."""
    row = entry.row
    hardware = Counter(d['name'] for d in row['devices'] if d['kind'] in ('gpu', 'module', 'cpu'))
    fields = {
        'source': f'mmsustain ({row["basis"] or "basis not stated"}; {row["carbon"]})',
        'hardware_used': ', '.join(f'{number} x {name}' for name, number in hardware.items()),
    }
    lines = [f'  {key}: {json.dumps(value)}' for key, value in fields.items() if value]
    grams = f'{1000 * row["co2e_kg"]:.6f}'.rstrip('0').rstrip('.')
    return '\n'.join(['co2_eq_emissions:', f'  emissions: {grams}', *lines])


def _sources(devices: list[dict[str, Any]]) -> list[str]:
    labels = Counter(
        f'{"the wall" if device["kind"] == "wall" else device["name"]} by '
        f'{_METERS.get(device["meter"], device["meter"])} ({device["basis"]})'
        for device in devices
        if not device['within']
    )
    return [f'{number} x {label}' if number > 1 else label for label, number in labels.items()]
