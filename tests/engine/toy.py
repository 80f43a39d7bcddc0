"""A tiny classifier and its data, for real Runners."""

import json
import time
from pathlib import Path

import torch
from mmengine import Config
from mmengine.evaluator import BaseMetric
from mmengine.hooks import Hook
from mmengine.model import BaseModel
from mmengine.registry import DATASETS, HOOKS, METRICS, MODELS
from mmengine.runner import Runner

from mmsustain.engine.internals import forget_visualizers

WATTS = 3600  # a watt-hour a second, so a budget of 1e-3 kWh lasts one second
FIXED = [dict(type='FixedPowerMeter', watts=WATTS)]
EPOCH = 32


@DATASETS.register_module(force=True)
class Points(torch.utils.data.Dataset):
    metainfo = {'classes': ('left', 'right')}  # noqa: RUF012

    def __init__(self, size):
        self.points = torch.randn(size, 4, generator=torch.Generator().manual_seed(size))

    def __len__(self):
        return len(self.points)

    def __getitem__(self, index):
        return {'points': self.points[index], 'labels': (self.points[index, 0] > 0).long()}


@MODELS.register_module(force=True)
class Toy(BaseModel):
    def __init__(self, step_s=0.0, val_s=0.0):
        super().__init__()
        self.step_s, self.val_s = step_s, val_s
        layers = torch.nn.Linear(4, 8), torch.nn.Dropout(0.2), torch.nn.Linear(8, 2)
        self.layers = torch.nn.Sequential(*layers)

    def forward(self, points, labels, mode):
        assert self.training == (mode == 'loss')
        time.sleep(self.step_s if self.training else self.val_s)
        scores = self.layers(points)
        if mode == 'loss':
            return {'loss': torch.nn.functional.cross_entropy(scores, labels)}
        return [{'right': bool(right)} for right in scores.argmax(1) == labels]


@METRICS.register_module(force=True)
class Right(BaseMetric):
    default_prefix = 'accuracy'

    def process(self, data_batch, data_samples):
        self.results += [sample['right'] for sample in data_samples]

    def compute_metrics(self, results):
        share = sum(results) / len(results)
        return {'top1': 100 * share, 'kappa': 2 * share - 1}


@HOOKS.register_module(force=True)
class Witness(Hook):
    """Notes what happened, by a clock of its own."""

    priority = 'LOWEST'

    def __init__(self):
        self.rates, self.momenta, self.times_s, self.validated, self.metrics = [], [], [], [], []

    def before_train_iter(self, runner, batch_idx, data_batch=None):
        group = runner.optim_wrapper.param_groups[0]
        self.rates.append(group['lr'])
        self.momenta.append(group['momentum'])
        self.times_s.append(time.monotonic())

    def after_val_epoch(self, runner, metrics=None):
        self.metrics.append(dict(metrics))
        self.validated.append(len(self.rates))


def loader(size, batch_size, sampler):
    return dict(
        dataset=dict(type='Points', size=size),
        batch_size=batch_size,
        sampler=sampler,
        collate_fn=dict(type='default_collate'),
    )


def config(work_dir, by_epoch=False, iterations=128, every=32, hook=None, **changes):
    """`hook` holds EnergyHook's arguments, or is False for none."""
    unit = EPOCH if by_epoch else 1
    length = {'max_epochs' if by_epoch else 'max_iters': iterations // unit}
    sampler = dict(type='DefaultSampler' if by_epoch else 'InfiniteSampler')
    energy = [
        dict(type='mmsustain.EnergyHook', **{'meters': FIXED, 'interval': 10, **(hook or {})})
    ]
    held_out = loader(50, 50, dict(type='DefaultSampler', shuffle=False))
    cfg = Config(
        dict(
            custom_imports=dict(imports=['tests.engine.toy']),
            work_dir=str(work_dir),
            model=dict(type='Toy'),
            train_dataloader=loader(EPOCH * 4, 4, sampler),
            train_cfg=dict(by_epoch=by_epoch, val_interval=every // unit, **length),
            optim_wrapper=dict(optimizer=dict(type='SGD', lr=0.01, momentum=0.9)),
            val_dataloader=held_out,
            val_cfg={},
            val_evaluator=dict(type='Right'),
            test_dataloader=held_out,
            test_cfg={},
            test_evaluator=dict(type='Right'),
            default_hooks=dict(
                checkpoint=dict(type='CheckpointHook', by_epoch=by_epoch, interval=every // unit),
                logger=dict(type='LoggerHook', interval=8, log_metric_by_epoch=by_epoch),
            ),
            log_processor=dict(by_epoch=by_epoch),
            custom_hooks=[dict(type='Witness'), *(energy if hook is not False else [])],
            randomness=dict(seed=0),
            experiment_name=f'toy_{time.monotonic_ns()}',
        )
    )
    cfg.merge_from_dict({key.replace('__', '.'): value for key, value in changes.items()})
    return cfg


def build(cfg):
    forget_visualizers()
    return Runner.from_cfg(cfg)


def train(*arguments, **options):
    runner = build(config(*arguments, **options))
    runner.train()
    return runner


def witness(runner):
    return next(hook for hook in runner.hooks if isinstance(hook, Witness))


def saved(cfg):
    path = Path(f'{cfg.work_dir}.py')
    path.write_text(cfg.pretty_text)
    return path


def log_of(work_dir):
    return ''.join(path.read_text() for path in sorted(Path(work_dir).glob('*/*.log')))


def scalars_of(work_dir):
    files = sorted(Path(work_dir).glob('*/vis_data/scalars.json'))
    return [json.loads(line) for file in files for line in file.read_text().splitlines()]
