"""Check the product on a real NVIDIA card. Run it on a card that nothing else uses.

    python -m benchmarks.gpu [--no-peers] [--simulated]

It needs MMEngine and MMPreTrain, and no data or network, but for installing the peers.
--simulated only rehearses the script, on the CPU over the simulated driver.
"""

from __future__ import annotations

import argparse
import contextlib
import ctypes
import io
import os
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import pynvml
import torch
from mmengine.config import Config
from mmengine.hooks import Hook
from mmengine.runner import Runner

from benchmarks import peers
from benchmarks.common import print_table
from benchmarks.trackers import TRACKERS
from mmsustain.cli import main as command
from mmsustain.datasets.samples import write_sample
from mmsustain.engine.config import shipped_configs
from mmsustain.engine.internals import forget_visualizers
from mmsustain.record.reader import read_record, records_in
from tests.simulator import driver as simulated

MODELS = ('alexnet', 'vgg16', 'resnet18', 'efficientnet-b3', 'swin-tiny', 'convnext-tiny')


class Counter(Hook):
    """Reads the card's own counter and the clock around training, apart from mmsustain."""

    priority = 'VERY_HIGH'

    def __init__(self, card: Any) -> None:
        self._card, self.readings = card, []

    def before_train(self, runner: Any) -> None:
        joules = pynvml.nvmlDeviceGetTotalEnergyConsumption(self._card) / 1e3
        self.readings.append((joules, time.monotonic()))

    after_train = before_train


class Bench:
    def __init__(self, folder: Path, rehearsal: bool) -> None:
        self._folder, self._rehearsal = folder, rehearsal
        write_sample('imagenette2', folder / 'data')
        pynvml.nvmlInit()
        uuid = simulated.uuid(0) if rehearsal else f'GPU-{torch.cuda.get_device_properties(0).uuid}'
        self.card = pynvml.nvmlDeviceGetHandleByUUID(uuid)

    def train(self, name: str, model: str, iterations: int, **hook: Any) -> tuple[Any, ...]:
        """The weights, the counter's joules, the seconds, and the history if `hook` is given."""
        cfg = Config.fromfile(shipped_configs() / f'imagenette/{model}_1xb32_imagenette.py')
        cfg.work_dir, cfg.experiment_name = str(self._folder / name), name.replace('/', '_')
        cfg.train_cfg = dict(by_epoch=False, max_iters=iterations, val_interval=iterations)
        cfg.log_processor, cfg.randomness.deterministic = dict(by_epoch=False), model == 'resnet18'
        cfg.train_dataloader.sampler.type = 'InfiniteSampler'
        for loader in (cfg.train_dataloader, cfg.val_dataloader):
            loader.dataset.data_root = str(self._folder / 'data')
            loader.update(num_workers=min(os.cpu_count() or 1, 12))
            if self._rehearsal:
                loader.update(batch_size=2, num_workers=0, persistent_workers=False)
                loader.dataset.indices = 2
        del cfg.default_hooks['time_limit']
        cfg.default_hooks.checkpoint = None
        if hook:
            cfg.default_hooks.energy.update(hook)
        else:
            del cfg.default_hooks['energy']
        forget_visualizers()
        with contextlib.redirect_stdout(io.StringIO()):
            runner, counter = Runner.from_cfg(cfg), Counter(self.card)
            runner.register_hook(counter)
            weights = [each.detach().cpu() for each in runner.train().parameters()]
        (first_j, first_s), (last_j, last_s) = counter.readings
        history = read_record(records_in(Path(cfg.work_dir))[0]).history if hook else None
        return weights, last_j - first_j, last_s - first_s, history


def check(folder: Path, rehearsal: bool) -> bool:
    bench, iterations = Bench(folder, rehearsal), 60 if rehearsal else 1500
    print(
        'SIMULATED: no figure below is real' if rehearsal else pynvml.nvmlDeviceGetName(bench.card)
    )
    bench.train('warm-up', 'resnet18', iterations // 20)
    plain, _, plain_s, _ = bench.train('plain', 'resnet18', iterations)
    hooked, counter_j, hooked_s, history = bench.train(
        'hooked', 'resnet18', iterations, interval=50
    )
    gpu_j = sum(each.joules for each in history.device_totals() if each.device.meter == 'NvmlMeter')
    budget_kwh = history.train.joules / 3.6e6 / 3
    stopped = bench.train('budget', 'resnet18', 10**6, budget_kwh=budget_kwh)[-1]
    over, allowed = (
        stopped.train.joules / 3.6e6 / budget_kwh - 1,
        max(0.005, 1.5 / stopped.iteration),
    )
    same = all(map(torch.equal, plain, hooked))
    rows = [
        ('the weights are bit-identical', same, same),
        (
            "our GPU energy against the card's",
            f'{gpu_j / counter_j - 1:+.2%}',
            abs(gpu_j / counter_j - 1) < 0.01,
        ),
        ('the stop against the budget', f'{over:+.2%}', abs(over) <= allowed),
        ('seconds with and without the hook', f'{hooked_s:.1f}, {plain_s:.1f}', ''),
    ]
    print_table(['check', 'result', 'passes'], rows)
    for model in MODELS:
        bench.train(f'six/{model}', model, 10**6, budget_kwh=budget_kwh, val_points=5)
    print()
    command(['report', str(folder / 'six'), '--metric', 'kappa', '--details'])
    return all(row[2] is not False for row in rows)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('--no-peers', action='store_true')
    parser.add_argument('--simulated', action='store_true')
    arguments = parser.parse_args()
    os.environ.setdefault('CUBLAS_WORKSPACE_CONFIG', ':4096:8')
    with tempfile.TemporaryDirectory() as folder:
        if arguments.simulated:
            pynvml.nvmlLib = ctypes.CDLL(str(simulated.install(Path(folder))))
            simulated.create(f'{folder}/state').plug(250).pids[0] = os.getpid()
        elif not torch.cuda.is_available():
            parser.error('there is no CUDA device; --simulated rehearses without one')
        passed = check(Path(folder), arguments.simulated)
        if not arguments.no_peers:
            header = ['driver', 'added over an empty hook', *TRACKERS, 'ours / best peer']
            print_table(
                header, peers.cost_rows('simulated' if arguments.simulated else 'real', 500)
            )
    return 0 if passed else 1


if __name__ == '__main__':
    sys.exit(main())
