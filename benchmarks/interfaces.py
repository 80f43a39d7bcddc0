"""Time each interface that users call, on small and on large inputs.

python -m benchmarks.interfaces
"""

from __future__ import annotations

import contextlib
import io
import json
import os
import random
import subprocess
import sys
import tempfile
import time
import timeit
from pathlib import Path
from typing import Callable, Iterator

import numpy as np

import mmsustain
from benchmarks.common import print_table
from tests.simulator.records import write_run

LOADS = (
    'import json, pathlib, sys\n'
    'for path in pathlib.Path(sys.argv[1]).rglob("*.json*"):\n'
    '    for line in path.read_text().splitlines(): json.loads(line)'
)


def process(*arguments: object, repeats: int = 7) -> tuple[float, float]:
    """The least seconds, and the peak MiB."""
    seconds = []
    for _ in range(repeats):
        began_s = time.perf_counter()
        child = subprocess.Popen(
            [sys.executable, *map(str, arguments)],
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        _, status, usage = os.wait4(child.pid, 0)
        seconds.append(time.perf_counter() - began_s)
        assert status == 0, arguments
    return min(seconds), usage.ru_maxrss / 1024


def call(function: Callable[[], object], number: int = 1) -> float:
    return min(timeit.repeat(function, number=number, repeat=3)) / number


def shown(seconds: float) -> str:
    unit, factor = next(
        u for u in (('s', 1), ('ms', 1e3), ('µs', 1e6), ('ns', 1e9)) if seconds * u[1] >= 1
    )
    return f'{seconds * factor:.3g} {unit}'


def make_runs(folder: Path, number: int) -> Path:
    """80,000 iterations each: a reading every 50, and ten validations."""
    chance = random.Random(number)
    for run in range(min(number, 100)):
        kwh, top = chance.uniform(0.5, 3), chance.uniform(55, 80)
        curve = {kwh * k / 10: {'aAcc': 90.0, 'mIoU': top * (1 - 0.6**k)} for k in range(1, 11)}
        config = {
            'run': run // 3,
            **{f'key{k}': {'type': 'Part', 'size': [k, k]} for k in range(100)},
        }
        write_run(
            folder / f'run{run}', curve, readings=160, watts=chance.uniform(200, 400), config=config
        )
    for run in range(100, number):  # copies under new ids, which is quicker
        (record,) = (folder / f'run{run % 100}').iterdir()
        header, _, rows = record.read_text().partition('\n')
        header = header.replace(record.name[:12], f'{run:012x}')
        header = header.replace('"fingerprint":"', f'"fingerprint":"{run // 100}-')
        (folder / f'run{run}').mkdir()
        (folder / f'run{run}' / record.name).write_text(f'{header}\n{rows}')
    return folder


def make_old_runs(folder: Path, number: int) -> Path:
    lines = []
    for step in range(50, 80_001, 50):
        losses = {
            name: random.random() for name in ('lr', 'data_time', 'loss', 'ce', 'acc', 'time')
        }
        lines.append(json.dumps({**losses, 'iter': step, 'memory': 9000, 'step': step}))
        if step % 8000 == 0:
            lines.append(json.dumps({'mIoU': step / 1200, 'time': 0.1, 'step': step}))
    for run in range(number):
        path = folder / f'run{run}/20270101_000000/vis_data/scalars.json'
        path.parent.mkdir(parents=True)
        path.write_text('\n'.join(lines))
    return folder


def command_rows(scratch: Path) -> Iterator[list[str]]:
    numpy_s = process('-c', 'import numpy')[0]
    names = ('train', 'test', 'report', 'demo', 'doctor', 'calibrate')
    slowest_s = max(process('-m', 'mmsustain', name, '--help')[0] for name in names)
    yield ['the slowest `--help`', shown(slowest_s), '']
    one_s = process('-m', 'mmsustain', 'report', make_runs(scratch / '1', 1))[0]
    yield ['report, 1 run', shown(one_s), f'{one_s / numpy_s:.2f} x `import numpy`']
    for label, folder, flags in (
        ('100 runs', make_runs(scratch / '100', 100), ()),
        ('1,000 runs', make_runs(scratch / '1000', 1000), ()),
        ('10,000 runs', make_runs(scratch / '10000', 10_000) if '--all' in sys.argv else None, ()),
        ('1,000 old runs', make_old_runs(scratch / 'old', 1000), ('--assume-watts', 300)),
    ):
        if folder:
            seconds, mib = process('-m', 'mmsustain', 'report', folder, *flags, repeats=2)
            ratio = seconds / process('-c', LOADS, folder, repeats=1)[0]
            yield [f'report, {label}', shown(seconds), f'{ratio:.2f} x `json.loads`; {mib:.0f} MiB']
    for label, folder in (('2', make_runs(scratch / '2', 2)), ('1,000', scratch / '1000')):
        seconds, mib = process(
            '-m', 'mmsustain', 'report', folder, '--out', scratch / 'out', repeats=1
        )
        yield [f'`--out`, {label} runs', shown(seconds), f'{mib:.0f} MiB']
    rows = (f'{row / 1e5},{row / 1e5}' for row in range(100_000))
    (scratch / 'curve.csv').write_text('\n'.join(['energy_kwh,performance', *rows]))
    seconds = process('-m', 'mmsustain', 'report', scratch / 'curve.csv', repeats=2)[0]
    yield ['report, a CSV of 100,000 rows', shown(seconds), '']


def library_rows(scratch: Path) -> Iterator[list[str]]:
    from scipy.integrate import simpson
    from sklearn.metrics import cohen_kappa_score

    with contextlib.redirect_stderr(io.StringIO()), mmsustain.track(scratch / 'track') as run:

        def change_phase() -> None:
            with run.phase('val'):
                pass

        timings = {
            '`run.step()`': call(run.step, 10**6),
            '`with run.phase(...)`': call(change_phase, 3000),
            '`run.log(...)`': call(lambda: run.log({'mIoU': 50.0}), 3000),
        }
    yield from ([name, shown(seconds), ''] for name, seconds in timings.items())

    chance = np.random.default_rng(0)
    for points, number in ((10, 1000), (10**6, 1)):
        kwh, p = chance.random(points).cumsum() / points, chance.random(points)
        yield [f'`fms`, {points:,} points', shown(call(lambda: mmsustain.fms(p, kwh), number)), '']  # noqa: B023
        ours_s = call(lambda: mmsustain.asc(kwh, p, rule='simpson'), number)  # noqa: B023
        ratio = ours_s / call(lambda: simpson(p, x=kwh), number)  # noqa: B023
        yield [f'`asc` by Simpson, {points:,} points', shown(ours_s), f'{ratio:.2f} x SciPy']

    import torch

    truth, guesses = chance.integers(1000, size=(2, 50_000))
    samples = [
        {'gt_label': torch.tensor([label]), 'pred_label': torch.tensor([guess])}
        for label, guess in zip(truth, guesses)
    ]
    metric = mmsustain.CohenKappa()

    def evaluate() -> None:
        for start in range(0, len(samples), 64):
            metric.process(None, samples[start : start + 64])
        metric.evaluate(len(samples))

    ratio = call(lambda: mmsustain.cohen_kappa(truth, guesses)) / call(
        lambda: cohen_kappa_score(truth, guesses)
    )
    yield [
        'kappa metric, 50,000 samples of 1,000 classes',
        shown(call(evaluate)),
        f'its formula {ratio:.2f} x scikit-learn',
    ]


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        rows = (row for part in (command_rows, library_rows) for row in part(Path(folder)))
        print_table(['interface', 'time', 'against'], rows)


if __name__ == '__main__':
    main()
