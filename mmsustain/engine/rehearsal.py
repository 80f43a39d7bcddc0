"""Try the papers' configs for a few iterations on generated data, before a real run pays."""

from __future__ import annotations

import json
import subprocess
import sys
from pathlib import Path
from typing import Iterator

from mmengine.config import Config

from mmsustain.datasets.samples import SAMPLES, write_sample
from mmsustain.errors import UserError

PAPER_FOLDERS = ('cityscapes', 'ap10k', 'imagenet_subset', 'cifar', 'imagenette')
_ITERATIONS = 4


def paper_configs(configs: Path) -> list[Path]:
    return [path for name in PAPER_FOLDERS for path in sorted((configs / name).glob('*.py'))]


def write_rehearsal_data(folder: Path) -> None:
    """Fill `folder/data`, so that configs run from `folder` find it at their own paths."""
    for name in SAMPLES.keys() - {'digits'}:
        write_sample(name, folder / 'data' / name)


def rehearsal_options(config: Path) -> list[str]:
    """The --cfg-options that make a run small and keep it offline. The network stays whole."""
    cfg = Config.fromfile(config)
    options: dict[str, object] = {'default_hooks.energy.interval': 1}
    if cfg.train_cfg.get('by_epoch'):
        options['train_cfg.max_epochs'] = 1
    else:
        options.update({'train_cfg.max_iters': _ITERATIONS, 'train_cfg.val_interval': _ITERATIONS})
    if cfg.model.get('pretrained'):
        options['model.pretrained'] = None
    if cfg.model.get('backbone', {}).get('init_cfg'):
        options['model.backbone.init_cfg'] = None
    if cfg.default_scope == 'mmseg':
        options['model.data_preprocessor.size'] = (64, 128)
        if cfg.model.test_cfg.mode == 'slide':
            options.update(
                {'model.test_cfg.crop_size': (64, 128), 'model.test_cfg.stride': (64, 128)}
            )
    for key in ('train_dataloader', 'val_dataloader', 'test_dataloader'):
        options.update((f'{key}.{name}', value) for name, value in _small_dataloader(cfg, key))
    return [f'{key}={value}'.replace(' ', '') for key, value in options.items()]


def _small_dataloader(cfg: Config, key: str) -> Iterator[tuple[str, object]]:
    dataset = cfg[key].dataset
    yield from {'batch_size': 2, 'num_workers': 0, 'persistent_workers': False}.items()
    if cfg.default_scope != 'mmpose':  # CocoMetric scores against the whole annotation file
        yield 'dataset.indices', 2 * _ITERATIONS if key == 'train_dataloader' else 4
    if dataset.type.startswith('CIFAR'):
        yield 'dataset.type', f'mmsustain.engine.unchecked_cifar.Unchecked{dataset.type}'
    if cfg.default_scope == 'mmseg':
        for index, transform in enumerate(dataset.pipeline):
            for name, size in (('scale', (128, 64)), ('crop_size', (64, 128))):
                if name in transform:
                    yield f'dataset.pipeline.{index}.{name}', size


def rehearse(config: Path, folder: Path, tools: Path) -> dict:
    """Train `config` from `folder` with the scripts in `tools`, and return its report row."""
    work_dir = folder / 'work_dirs' / config.stem
    options = ['--work-dir', work_dir, '--cfg-options', *rehearsal_options(config)]
    try:
        _run(folder, tools / 'train.py', config, *options)
    finally:
        for checkpoint in work_dir.glob('*.pth'):  # up to 2.5 GB each
            checkpoint.unlink()
    (row,) = json.loads(_run(folder, tools / 'asc_report.py', work_dir, '--json'))['runs']
    if row['status'] != 'finished' or row['fms'] is None:
        raise UserError(f'the run is {row["status"]}, and its FMS is {row["fms"]}')
    return row


def _run(folder: Path, script: Path, *arguments: object) -> str:
    command = [sys.executable, str(script), *map(str, arguments)]
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if result.returncode:
        raise UserError(f'{script.name} ended with {result.returncode}:\n{result.stderr[-2000:]}')
    return result.stdout
