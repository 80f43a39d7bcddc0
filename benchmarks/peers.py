"""mmsustain beside Zeus, CodeCarbon and Carbontracker, on the simulated driver.

    python -m benchmarks.peers [cost] [errors]

The peers go into a virtual environment of their own, over this one. Each job runs in its own
network namespace, since some of them look up their location by default. That needs Linux.
"""

from __future__ import annotations

import compileall
import json
import os
import signal
import site
import subprocess
import sys
import tempfile
import venv
from contextlib import ExitStack, suppress
from functools import lru_cache
from pathlib import Path
from statistics import median
from typing import Any, Iterator

from benchmarks.common import ROOT, print_table
from benchmarks.error_job import RAPL_W
from benchmarks.trackers import PEERS, TRACKERS
from tests.simulator import driver as simulated
from tests.simulator.powercap import Powercap

PINS = ('zeus==0.16.0', 'codecarbon==3.3.3', 'carbontracker==2.4.7', 'numpy<2')
ENVIRONMENT = Path(os.environ.get('PEERS_VENV', ROOT / '.venv/peers'))
COST_HEADER = ['driver', 'added over an empty hook', *TRACKERS, 'ours / best peer']
SITUATIONS: dict[str, dict[str, Any]] = {
    'four GPUs': {'billed': [0, 1, 2, 3]},
    'a UUID in CUDA_VISIBLE_DEVICES': {'visible': simulated.uuid(2), 'billed': [2]},
    'it is empty': {'visible': '', 'billed': []},
    'it is -1': {'visible': '-1', 'billed': []},
    'it names two of four': {'visible': '1,3', 'billed': [1, 3]},
    'no energy counter': {'visible': '0', 'billed': [0], 'counter': 0},
    'the RAPL counter wraps': {'kind': 'wrap', 'billed': []},
    'asleep beside a busy neighbour': {'kind': 'neighbour', 'billed': []},
    'windows of 30 ms': {'kind': 'short', 'visible': '0', 'billed': [0]},
    **{
        f'SIGKILL {ms} ms into an interval of 500': {
            'kind': 'kill',
            'after_s': ms / 1e3,
            'visible': '0',
            'billed': [0],
        }
        for ms in (50, 150, 250, 350, 450)
    },
}


@lru_cache(maxsize=None)
def peers_python() -> Path:
    if not ENVIRONMENT.exists():
        venv.create(ENVIRONMENT, with_pip=True)
        packages = next(ENVIRONMENT.glob('lib/*/site-packages'))
        added = (f'import site; site.addsitedir({each!r})' for each in site.getsitepackages())
        (packages / 'base.pth').write_text('\n'.join(added))
        subprocess.run([ENVIRONMENT / 'bin/pip', 'install', '-q', *PINS], check=True)
    compileall.compile_dir(ROOT / 'mmsustain', quiet=1)  # as pip does for the peers
    return ENVIRONMENT / 'bin/python'


def run_job(
    module: str, *arguments: object, timeout_s: float = 120, sysfs: Path | None = None, **env: str
) -> dict[str, float]:
    """Empty if the job crashes or hangs. `sysfs` stands in for /sys/class, for this job alone."""
    command = [peers_python(), '-m', f'benchmarks.{module}', *map(str, arguments)]
    if sysfs:
        command = ['sh', '-c', 'mount --bind "$0" /sys/class && exec "$@"', sysfs, *command]
    inherited = {key: value for key, value in os.environ.items() if not key.startswith('ZEUSD')}
    with tempfile.TemporaryFile('w+') as output, tempfile.TemporaryDirectory() as scratch:
        job = subprocess.Popen(
            ['unshare', '--net', '--mount', *['--map-root-user'] * bool(os.geteuid()), *command],
            cwd=ROOT,
            env={**inherited, 'OMP_NUM_THREADS': '1', 'SCRATCH': scratch, **env},
            stdout=output,
            stderr=None if os.environ.get('VERBOSE') else subprocess.DEVNULL,
            start_new_session=True,
        )
        try:
            with suppress(subprocess.TimeoutExpired):
                job.wait(timeout_s)
        finally:  # Ctrl-C does not reach another session
            with suppress(ProcessLookupError):
                os.killpg(job.pid, signal.SIGKILL)
            job.wait()
        output.seek(0)
        results = [line[len('RESULT') :] for line in output if line.startswith('RESULT')]
    return json.loads(results[0]) if results else {}


def cost_rows(label: str, rounds: int, iterations: int = 1000) -> Iterator[list[str]]:
    """Where a process's objects fall in the caches is luck, so each figure is a median."""
    names = ('empty', *TRACKERS)
    runs = [
        {name: run_job('cost_job', name, iterations, 0, 0) for name in names} for _ in range(rounds)
    ]
    for title, key, factor in (
        ('µs an iteration', 'iteration_us', 1),
        ('CUDA syncs a reading', 'syncs', 1),
        ('import and start, ms', 'start_s', 1e3),
        ('memory, MiB', 'rss_mib', 1),
        ('other threads, % of a core', 'background', 100),
    ):
        medians = {name: factor * median(jobs[name][key] for jobs in runs) for name in names}
        added = {name: medians[name] - medians['empty'] for name in TRACKERS}
        best = min(added[name] for name in PEERS)
        ratio = f'{added["mmsustain"] / best:.2f}' if best > 0.005 else ''
        yield [label, title, *(f'{round(value, 2):.3g}' for value in added.values()), ratio]


def print_long_job(*options: str) -> None:
    job = run_job('cost_job', 'mmsustain', 3000, 1500, 32, *options, timeout_s=300)
    print(
        f'\nWith 32 data-loader workers{" and a budget" * ("--budget" in options)}: '
        f'{job["iteration_us"]:.2f} µs an iteration, and other threads take '
        f'{job["background"]:.3%} of a core.'
    )
    if 'growth_mib' in job:
        print(f'Ten million more steps add {job["growth_mib"]:.2f} MiB.')


def cost(scratch: Path) -> None:
    def rows() -> Iterator[list[str]]:
        for gpus, read_s, rounds in ((1, 0, 5), (8, 0, 5), (1, 0.002, 1), (8, 0.002, 1)):
            driver = simulated.create(scratch / 'state')
            driver.plug(*[250] * gpus)
            driver.read_s = read_s
            yield from cost_rows(f'{gpus} GPU, {read_s * 1e3:g} ms reads', rounds)

    print_table(COST_HEADER, rows())
    driver = simulated.create(scratch / 'state')
    driver.plug(250)
    driver.behave_like_an_h200()
    print_long_job('--ten-million')
    print_long_job('--budget')


def error_of(name: str, scratch: Path, situation: dict[str, Any]) -> str:
    folder, kind = Path(tempfile.mkdtemp(dir=scratch)), situation.get('kind', 'gpu')
    simulated.create(scratch / 'state').plug(*[250] * 4, counter=situation.get('counter', 1))
    options = {'CUDA_VISIBLE_DEVICES': situation['visible']} if 'visible' in situation else {}
    options['KILL_AFTER_S'] = str(situation.get('after_s', 0))
    with ExitStack() as stack:
        if kind in ('wrap', 'neighbour'):
            options['sysfs'] = folder / 'class'
            powercap = Powercap(folder / 'class/powercap')
            zone = powercap.add('intel-rapl/intel-rapl:0', 'package-0', RAPL_W, wrap_j=500)
            (powercap.root / zone.name).symlink_to(f'intel-rapl/{zone.name}')
            (zone.parent / 'subsystem').symlink_to('..')
            stack.enter_context(powercap)
        if kind == 'neighbour':
            neighbour = stack.enter_context(subprocess.Popen([sys.executable, '-c', 'while 1: 0']))
            stack.callback(neighbour.kill)
        job = run_job('error_job', name, kind, folder, situation['billed'], timeout_s=30, **options)
    if not job:
        return 'fails'
    if kind == 'kill':
        saved_j = TRACKERS[name].saved_gpu_j(folder) - job['saved_before_j']
        return f'{saved_j / job["true_j"] - 1:+.1%}'
    return f'{job["error"]:+.1%}'


def errors(scratch: Path) -> None:
    print_table(
        ['situation', *TRACKERS],
        (
            [title, *(error_of(name, scratch, situation) for name in TRACKERS)]
            for title, situation in SITUATIONS.items()
        ),
    )


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        simulated.install(Path(folder))
        for part in sys.argv[1:] or ('cost', 'errors'):
            {'cost': cost, 'errors': errors}[part](Path(folder))


if __name__ == '__main__':
    main()
