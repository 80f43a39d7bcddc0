"""Our fit, integration, CPU model and carbon table against public measurements.

    python -m benchmarks.accuracy FOLDER

FOLDER holds papers/ and data/, laid out as docs/meters.md says. They are not shipped: one of the
sets is share-alike.
"""

from __future__ import annotations

import csv
import sys
from pathlib import Path
from typing import Any, Iterator

import numpy as np

from benchmarks.common import print_table
from mmsustain.errors import UserError
from mmsustain.meters.base import Device, Sample, Sensor
from mmsustain.meters.cpu_time import WATTS_PER_BUSY_CPU
from mmsustain.meters.gauge import Gauge
from mmsustain.tracking.carbon import find_carbon
from mmsustain.tracking.fit import Windows, held_out_errors


def read(path: Path) -> list[dict[str, str]]:
    return list(csv.DictReader(path.read_text().splitlines()))


def columns(rows: list[dict[str, str]], *names: str) -> Any:
    return [np.array([float(row[name]) for row in rows]) for name in names]


def wall_row(name: str, kwh: np.ndarray, seconds: np.ndarray, wall_kwh: np.ndarray) -> list[Any]:
    """Each run is left out of the fit in turn."""
    errors = np.abs(
        held_out_errors(Windows(kwh * 3.6e6, seconds, wall_kwh * 3.6e6, np.arange(len(kwh))))
    )
    assert len(errors) == len(kwh)
    return [
        name,
        len(kwh),
        f'{np.mean(kwh / wall_kwh - 1):+.1%}',
        f'{errors.mean():.1%}',
        f'{errors.max():.1%}',
    ]


def kei_rows(papers: Path) -> Iterator[list[Any]]:
    table_7, table_11 = read(papers / 'kei_meters.csv'), read(papers / 'kei_batch_size.csv')
    seconds, wall_kwh = columns(
        [r for r in table_7 if r['meter'] == 'OpenZmeter'], 'seconds', 'kwh'
    )
    (nvml_kwh,) = columns([row for row in table_11 if row['batch_size'] == '64'], 'nvml_kwh')
    yield wall_row('KEI paper: NVML alone, as we read it', nvml_kwh, seconds, wall_kwh)
    for meter in ('CodeCarbon', 'Carbontracker'):
        (kwh,) = columns([row for row in table_7 if row['meter'] == meter], 'kwh')
        yield wall_row(f'KEI paper: {meter}', kwh, seconds, wall_kwh)


def dgx_rows(data: Path) -> Iterator[list[Any]]:
    runs = [row for row in read(data / 'power/jay_dgx1/runs.csv') if row['tool_kwh']]
    for tool in dict.fromkeys(row['tool'] for row in runs):
        own = [row for row in runs if row['tool'] == tool and float(row['tool_kwh']) > 0]
        name = 'RAPL + NVML, as we read them' if tool == 'energy_scope' else tool
        yield wall_row(f'DGX-1: {name}', *columns(own, 'tool_kwh', 'duration_s', 'wall_kwh'))


def trace_rows(data: Path) -> Iterator[list[str]]:
    """Our gauge polls the card's reported power every 0.1 s, at 20 different phases."""
    for path in sorted(data.glob('power/yang_gpu_pmd/*_meter.csv')):
        meter_s, meter_w = columns(read(path), 'time_s', 'power_w')
        reported = read(path.with_name(path.name.replace('meter', 'nvidia_smi')))
        card_s, card_w = columns(reported, 'time_s', 'power_draw_w')
        first_s, last_s = max(meter_s[0], card_s[0]), min(meter_s[-1], card_s[-1])

        def held_w(at_s: np.ndarray, card_s: Any = card_s, card_w: Any = card_w) -> np.ndarray:
            return card_w[card_s.searchsorted(at_s, 'right') - 1]

        ours_w = []
        for phase_s in np.arange(20) / 200:
            polls_s = np.array([first_s, *np.arange(first_s + phase_s + 1e-6, last_s, 0.1), last_s])
            gauge = Gauge(Sensor(Device('', '', '', ''), Sample, 0.1), first_s)
            for at_s, watts in zip(polls_s, held_w(polls_s)):
                gauge.add(Sample(power_w=watts), at_s)
            ours_w.append(gauge.level.joules / (last_s - first_s))
        shared = (meter_s >= first_s) & (meter_s <= last_s)
        yield [
            path.name[: -len('_meter.csv')],
            f'{np.abs(ours_w / held_w(meter_s[shared]).mean() - 1).max():.1%}',
            f'{np.mean(ours_w) / meter_w[shared].mean() - 1:+.1%}',
        ]


def cpu_rows(data: Path) -> Iterator[list[str]]:
    """The model's constant is these machines' mean, so each is judged by the mean of the others."""
    watts_per_cpu, theirs = {}, {}
    for path in sorted(data.glob('cpu/codecarbon/*_all_cores.csv')):
        names = ('cores_used', 'cpu_load', 'rapl_energy', 'duration', 'estimated_power')
        cpus, load, rapl_kwh, seconds, theirs_w = columns(read(path), *names)
        rapl_w, name = (rapl_kwh * 3.6e6 / seconds).sum(), path.name[: -len('_all_cores.csv')]
        watts_per_cpu[name], theirs[name] = rapl_w / (cpus @ load / 100), theirs_w.sum() / rapl_w
    for name, watts in watts_per_cpu.items():
        others_w = np.mean([w for other, w in watts_per_cpu.items() if other != name])
        ratios = (WATTS_PER_BUSY_CPU / watts, others_w / watts, theirs[name])
        yield [name, f'{watts:.1f}', *(f'{ratio - 1:+.0%}' for ratio in ratios)]


def carbon_line(data: Path) -> str:
    gaps, missing = [], []
    for row in read(data / 'grid/owid_latest.csv'):
        try:
            gaps.append(abs(find_carbon(row['entity']).g_per_kwh - float(row['gco2e_per_kwh'])))
        except UserError:
            missing.append(row['entity'])
    median, most, worst = np.quantile(gaps, [0.5, 0.9, 1])
    return (
        f'\nCarbon, {len(gaps)} entries against the newer release: median gap {median:.1f} g/kWh, '
        f'nine in ten within {most:.0f}, worst {worst:.0f}. Missing: {missing}'
    )


def main(folder: Path) -> None:
    data = folder / 'data'
    print_table(
        ['data and tool', 'runs', 'as it comes', 'fitted: mean', 'fitted: worst'],
        [*kei_rows(folder / 'papers'), *dgx_rows(data)],
    )
    print_table(
        ['trace', 'against all that the card reports, worst', 'against the meter'], trace_rows(data)
    )
    header = ['CPU', 'W a busy CPU', 'ours', 'ours, left out of the mean', 'CodeCarbon']
    print_table(header, cpu_rows(data))
    print(carbon_line(data))


if __name__ == '__main__':
    main(Path(sys.argv[1]))
