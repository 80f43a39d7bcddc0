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
from typing import Any, Iterator, NamedTuple

import pynvml
import torch
from mmengine.config import Config
from mmengine.hooks import Hook
from mmengine.runner import Runner

from benchmarks import peers
from benchmarks.common import print_table
from mmsustain import track
from mmsustain.cli import main as command
from mmsustain.datasets.splits import prepare_imagenette
from mmsustain.datasets.swatches import write_class_folders
from mmsustain.engine.config import shipped_configs
from mmsustain.engine.internals import forget_visualizers, stop_workers
from mmsustain.record.history import History
from mmsustain.record.reader import read_record, records_in
from mmsustain.units import J_PER_KWH
from tests.simulator import driver as simulated

MODELS = ('alexnet', 'vgg16', 'resnet18', 'efficientnet-b3', 'swin-tiny', 'convnext-tiny')
LONGEST = 20_000  # iterations, should a budget fail to stop a run


class Counter(Hook):
    """Reads the card's own counter and the clock around training, apart from mmsustain."""

    priority = 'VERY_HIGH'

    def __init__(self, card: Any) -> None:
        self._card, self.readings = card, []

    def before_train(self, runner: Any) -> None:
        joules = pynvml.nvmlDeviceGetTotalEnergyConsumption(self._card) / 1e3
        self.readings.append((joules, time.monotonic()))

    after_train = before_train


class Trained(NamedTuple):
    weights: list[torch.Tensor]
    counter_j: float
    seconds: float
    history: History | None  # None without the hook


class Bench:
    def __init__(self, folder: Path, rehearsal: bool) -> None:
        self.folder, self.rehearsal = folder, rehearsal
        write_class_folders(folder / 'data', classes=10, train=100, val=1)
        prepare_imagenette(folder / 'data')
        pynvml.nvmlInit()
        uuid = simulated.uuid(0) if rehearsal else f'GPU-{torch.cuda.get_device_properties(0).uuid}'
        self.card = pynvml.nvmlDeviceGetHandleByUUID(uuid)

    def train(self, name: str, model: str, iterations: int, **hook: Any) -> Trained:
        cfg = self._config(name, model, iterations)
        if hook:
            cfg.default_hooks.energy.update(hook)
        else:
            del cfg.default_hooks['energy']
        forget_visualizers()
        with contextlib.redirect_stdout(io.StringIO()):
            runner, counter = Runner.from_cfg(cfg), Counter(self.card)
            runner.register_hook(counter)
            weights = [each.detach().cpu() for each in runner.train().parameters()]
        stop_workers(runner)
        (first_j, first_s), (last_j, last_s) = counter.readings
        print(f'{name}: {runner.iter} iterations in {last_s - first_s:.1f} s', file=sys.stderr)
        history = read_record(records_in(Path(cfg.work_dir))[0]).history if hook else None
        return Trained(weights, last_j - first_j, last_s - first_s, history)

    def _config(self, name: str, model: str, iterations: int) -> Config:
        cfg = Config.fromfile(shipped_configs() / f'imagenette/{model}_1xb32_imagenette.py')
        cfg.work_dir, cfg.experiment_name = str(self.folder / name), name.replace('/', '_')
        cfg.train_cfg = dict(by_epoch=False, max_iters=iterations, val_interval=iterations)
        cfg.log_processor = dict(by_epoch=False)
        cfg.train_dataloader.sampler.type = 'InfiniteSampler'
        cfg.train_dataloader.num_workers = min(os.cpu_count() or 1, 12)
        for loader in (cfg.train_dataloader, cfg.val_dataloader):
            loader.dataset.data_root = str(self.folder / 'data')
            if self.rehearsal:
                loader.update(batch_size=2, num_workers=1)
                loader.dataset.indices = 2
        del cfg.default_hooks['time_limit']
        cfg.default_hooks.checkpoint = None
        return cfg


def waits_for_kernels(folder: Path) -> bool:
    """Whether a run's start, readings, validation or end outlast the work queued before them."""
    matrix = torch.rand(8192, 8192, device='cuda')
    for _ in range(150):
        torch.mm(matrix, matrix)
    with contextlib.redirect_stderr(io.StringIO()), track(folder, interval=1) as run:
        for _ in range(200):
            run.step()
        with run.phase('val'):
            run.log({'kappa': 0.5})
    waited = torch.cuda.current_stream().query()
    torch.cuda.synchronize()
    return waited


def stop_row(title: str, history: History, budget_kwh: float) -> tuple[str, str, bool]:
    over = history.train.joules / J_PER_KWH / budget_kwh - 1
    allowed = max(0.005, 1.5 / history.iteration)  # an iteration can be dearer than the mean
    return title, f'{over:+.2%} of {allowed:.2%} allowed', 0 <= over <= allowed


def checks(bench: Bench) -> Iterator[tuple[str, object, bool | str]]:
    iterations, plain, hooked = 15 if bench.rehearsal else 250, [], []
    torch.use_deterministic_algorithms(True)
    bench.train('warm-up', 'resnet18', iterations // 5)
    for place, with_hook in enumerate([False, True, True, False] * 2):  # so that drift cancels
        hook = {'interval': 50} if with_hook else {}
        name = f'{"hooked" if hook else "plain"}-{place}'
        (hooked if hook else plain).append(bench.train(name, 'resnet18', iterations, **hook))
    torch.use_deterministic_algorithms(False)
    same = all(all(map(torch.equal, plain[0].weights, each.weights)) for each in hooked)
    yield 'the weights are bit-identical', same, same
    for title, runs in (('with', hooked), ('without', plain)):
        yield f'seconds {title} the hook', ', '.join(f'{run.seconds:.2f}' for run in runs), ''
    totals = [total for run in hooked for total in run.history.device_totals()]
    gpu_j = sum(each.joules for each in totals if each.device.meter == 'NvmlMeter')
    counter_j = sum(run.counter_j for run in hooked)
    error = gpu_j / counter_j - 1
    yield f"our GPU energy against the card's {counter_j:.0f} J", f'{error:+.2%}', abs(error) < 0.01
    if not bench.rehearsal:
        waited = waits_for_kernels(bench.folder / 'busy')
        yield 'measuring waits for a kernel', waited, not waited
    budget_kwh = sum(run.history.train.joules for run in hooked) / J_PER_KWH / 2
    for model in MODELS:
        stopped = bench.train(f'six/{model}', model, LONGEST, budget_kwh=budget_kwh, val_points=5)
        yield stop_row(f"{model}'s stop against the budget", stopped.history, budget_kwh)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('--no-peers', action='store_true')
    parser.add_argument('--simulated', action='store_true')
    arguments = parser.parse_args()
    os.environ.setdefault('CUBLAS_WORKSPACE_CONFIG', ':4096:8')
    torch.set_num_threads(1)  # or its idle threads spin beside the data loader's workers
    with tempfile.TemporaryDirectory() as folder:
        if arguments.simulated:
            pynvml.nvmlLib = ctypes.CDLL(str(simulated.install(Path(folder))))
            simulated.create(f'{folder}/state').plug(250).pids[0] = os.getpid()
        elif not torch.cuda.is_available():
            parser.error('there is no CUDA device; --simulated rehearses without one')
        bench = Bench(Path(folder), arguments.simulated)
        card = pynvml.nvmlDeviceGetName(bench.card)
        print('SIMULATED: no figure below is real' if arguments.simulated else card)
        print(f'driver {pynvml.nvmlSystemGetDriverVersion()}, torch {torch.__version__}')
        rows = list(checks(bench))
        print_table([f'check on {card}', 'result', 'passes'], rows)
        print()
        command(['report', f'{folder}/six', '--metric', 'kappa', '--details'])
        if not arguments.no_peers:
            print_table(peers.COST_HEADER, peers.cost_rows(card, rounds=1))
            peers.print_long_job()
    return 1 if any(passes is False for *_, passes in rows) else 0


if __name__ == '__main__':
    sys.exit(main())
