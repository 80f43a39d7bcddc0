"""One tracker in one Runner, for benchmarks/peers.py. Prints its cost as JSON."""

from __future__ import annotations

import json
import os
import sys
import tempfile
import threading
import time
from pathlib import Path
from typing import Any, Callable

import psutil
import torch
from mmengine.hooks import Hook
from mmengine.model import BaseModel
from mmengine.runner import Runner

from benchmarks.trackers import PEERS

INTERVAL, STEP_S = 50, 0.01
WARM_UP = 1050  # past every tracker's one-off work; these steps take no time


class Model(BaseModel):
    def __init__(self) -> None:
        super().__init__()
        self.layer, self.step_s = torch.nn.Linear(4, 1), 0.0

    def forward(self, inputs: torch.Tensor, mode: str) -> dict[str, torch.Tensor]:
        time.sleep(self.step_s)
        return {'loss': self.layer(inputs).square().mean()}


class EmptyHook(Hook):
    priority = 'HIGHEST'
    tracker: Any = None

    def before_train_iter(self, runner: Any, batch_idx: int, data_batch: Any = None) -> None:
        pass

    def after_train_iter(
        self, runner: Any, batch_idx: int, data_batch: Any = None, outputs: Any = None
    ) -> None:
        pass


class Yardstick(Hook):
    """Shows how fast this process runs. Sharing EmptyHook's code would keep that in the cache."""

    priority = 'HIGHEST'

    def before_train_iter(self, runner: Any, **_: Any) -> None:
        pass

    after_train_iter = before_train_iter


class PeerHook(EmptyHook):
    def __init__(self, name: str) -> None:
        self.name, self.left = name, INTERVAL

    def before_train(self, runner: Any) -> None:
        self.tracker = PEERS[self.name](Path(runner.work_dir), torch.cuda.is_available())
        self.tracker.begin()

    def after_train_iter(
        self, runner: Any, batch_idx: int, data_batch: Any = None, outputs: Any = None
    ) -> None:
        self.left -= 1
        if not self.left:
            self.left = INTERVAL
            self.tracker.end()
            self.tracker.begin()


class Stopwatch:
    def __init__(self) -> None:
        self.ns = 0

    def around(self, target: object, name: str) -> None:
        method: Callable[..., Any] = getattr(target, name)

        def timed(*arguments: Any, **options: Any) -> Any:
            began_ns = time.perf_counter_ns()
            result = method(*arguments, **options)
            self.ns += time.perf_counter_ns() - began_ns
            return result

        setattr(target, name, timed)


class Referee(Hook):
    priority = 'LOWEST'

    def __init__(
        self, hook: Any, watch: Stopwatch, yardstick: Stopwatch, settle: int, iterations: int
    ) -> None:
        self.hook, self.watch, self.yardstick = hook, watch, yardstick
        self.first, self.last = WARM_UP + settle, WARM_UP + settle + iterations
        self.result: dict[str, float] = {}
        self.syncs = 0

    def after_train_iter(self, runner: Any, **_: Any) -> None:
        done = runner.iter + 1
        if done == 1:
            self.result['start_s'] = self.watch.ns / 1e9
            for key in ('train/energy_Wh', 'train/power_W'):  # the logger asks these for values
                if key in runner.message_hub.log_scalars:
                    self.watch.around(runner.message_hub.log_scalars[key], 'current')
        elif done == WARM_UP:
            runner.model.step_s = STEP_S
        if done == self.first:
            self.began = self._clocks()
        elif done == self.last:
            hook_ns, other_s, wall_s, syncs = (a - b for a, b in zip(self._clocks(), self.began))
            iterations = self.last - self.first
            self.result.update(
                iteration_us=hook_ns / iterations / 1e3,
                background=other_s / wall_s,
                syncs=syncs / iterations * INTERVAL,
                rss_mib=rss_mib(),
            )
            if '--ten-million' in sys.argv:
                step = type(self.hook).after_train_iter
                for _ in range(10**7):
                    step(self.hook, runner, 0)
                self.result['growth_mib'] = rss_mib() - self.result['rss_mib']
            runner.train_loop.stop_training = True

    def _clocks(self) -> tuple[float, ...]:
        syncs = self.syncs + getattr(getattr(self.hook, 'tracker', None), 'syncs', 0)
        # The data loader's own threads, which feed its workers, are not the tracker's.
        feeders = [each for each in threading.enumerate() if each.name == 'QueueFeederThread']
        fed_s = sum(time.clock_gettime(time.pthread_getcpuclockid(t.ident)) for t in feeders)
        other_s = time.process_time() - time.thread_time() - fed_s
        return self.watch.ns - self.yardstick.ns, other_s, time.monotonic(), syncs


def rss_mib() -> float:
    return psutil.Process().memory_info().rss / 2**20


def main(name: str, iterations: int, settle: int, workers: int) -> None:
    runner = Runner(
        Model(),
        tempfile.mkdtemp(dir=os.environ['SCRATCH']),
        train_dataloader=torch.utils.data.DataLoader(
            [{'inputs': torch.ones(4)}] * 10**5, num_workers=workers
        ),
        train_cfg=dict(by_epoch=False, max_iters=10**9),
        optim_wrapper=dict(optimizer=dict(type='SGD', lr=0.01)),
        default_hooks=dict(checkpoint=None, logger=dict(type='LoggerHook', interval=INTERVAL)),
        log_processor=dict(by_epoch=False),
    )
    watch, began_ns = Stopwatch(), time.perf_counter_ns()
    if name == 'mmsustain':
        from mmsustain import EnergyHook

        # The peers bill every visible card, so this does too.
        meters = [dict(type='NvmlMeter', gpus='visible'), dict(type='RaplMeter')]
        hook = EnergyHook(INTERVAL, meters, budget_kwh=1 if '--budget' in sys.argv else None)
    else:
        hook = PeerHook(name) if name in PEERS else EmptyHook()
    watch.ns = time.perf_counter_ns() - began_ns
    # The first hook after a step finds the caches cold, so that place goes to neither.
    hooks, watches = [Yardstick(), Yardstick(), hook], [Stopwatch(), Stopwatch(), watch]
    for each, stopwatch in zip(hooks, watches):
        for stage in ('before_run', 'before_train', 'before_train_iter', 'after_train_iter'):
            stopwatch.around(each, stage)
    referee = Referee(hook, watch, watches[1], settle, iterations)
    if name == 'mmsustain':
        torch.cuda.synchronize = lambda *_: setattr(referee, 'syncs', referee.syncs + 1)
    runner.register_custom_hooks([*hooks, referee])
    runner.train()
    print('\nRESULT', json.dumps(referee.result), flush=True)


if __name__ == '__main__':
    main(sys.argv[1], *map(int, sys.argv[2:5]))
