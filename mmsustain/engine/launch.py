"""Train or test a loaded config, in this process."""

from __future__ import annotations

import copy
import gc
import os
from pathlib import Path
from typing import Any

import torch
from mmengine.config import Config
from mmengine.device import get_device
from mmengine.dist import init_dist, is_distributed
from mmengine.registry import RUNNERS
from mmengine.runner import Runner

from mmsustain.engine import checkpoints, mmcv_ops
from mmsustain.engine.config import check_hook, without_sync_bn
from mmsustain.engine.data_check import check_data
from mmsustain.engine.internals import forget_visualizers, stop_workers
from mmsustain.engine.patches import Patches
from mmsustain.errors import UserError


def train(cfg: Config) -> None:
    _run(cfg, 'train', ['train_dataloader', 'val_dataloader'])


def test(cfg: Config) -> None:
    _run(cfg, 'test', ['test_dataloader'])


def resume(cfg: Config, checkpoint: str) -> None:
    """Set the config to resume `checkpoint` or, for 'auto', its work_dir's latest."""
    found = (
        checkpoints.latest_checkpoint(Path(cfg.work_dir)) if checkpoint == 'auto' else checkpoint
    )
    if found:
        cfg.resume, cfg.load_from = True, found
    elif not cfg.get('load_from'):  # else that is where the run begins, not where it stopped
        cfg.resume = True


def for_repeat(cfg: Config, repeat: int) -> Config:
    """The config with its seed moved on by `repeat`, and a work_dir for that seed."""
    seed = ((cfg.get('randomness') or {}).get('seed') or 0) + repeat
    changed = copy.deepcopy(cfg)
    changed.merge_from_dict({'randomness.seed': seed})
    changed.work_dir = os.path.join(cfg.work_dir, f'seed_{seed}')
    changed.experiment_name = f'{Path(cfg.work_dir).name}_seed_{seed}'
    return changed


def _run(cfg: Config, mode: str, loaders: list[str]) -> None:
    for key in ('model', loaders[0]):
        if not cfg.get(key):
            raise UserError(f'the config has no {key}, which it needs to {mode}')
    checkpoint = cfg.get('load_from')
    if checkpoint and '://' not in checkpoint:
        checkpoint = os.path.expanduser(checkpoint)
        if not os.path.isfile(checkpoint):
            raise UserError(f'there is no checkpoint {checkpoint}')
    check_hook(cfg)
    mmcv_ops.enable()
    check_data(cfg, [key for key in loaders if cfg.get(key)])
    forget_visualizers()
    gc.collect()  # an earlier run's model

    runner: Any = None
    try:
        _prepare_device(cfg, mode)
        runner = RUNNERS.build(cfg) if 'runner_type' in cfg else Runner.from_cfg(cfg)
        resuming = bool(cfg.get('resume')) and mode == 'train'
        Patches().wrap(runner, 'load_or_resume', lambda: checkpoints.loading(checkpoint, resuming))
        getattr(runner, mode)()
        stop_workers(runner)
    except Exception as error:
        started = runner and runner.message_hub.get_info('loop_stage')
        if started or isinstance(error, UserError) or os.environ.get('MMSUSTAIN_TRACEBACK'):
            raise
        raise UserError(
            f'cannot start: {type(error).__name__}: {str(error)[:500]} '
            '(MMSUSTAIN_TRACEBACK=1 shows where)'
        ) from error


def _prepare_device(cfg: Config, mode: str) -> None:
    if get_device() != 'cpu':
        return
    if mode == 'train' and (cfg.get('optim_wrapper') or {}).get('type') == 'AmpOptimWrapper':
        raise UserError("MMEngine's mixed precision needs a GPU, and there is none; drop --amp")
    if cfg.get('launcher', 'none') != 'none':
        cfg.merge_from_dict({'model_wrapper_cfg.device_ids': None})
        cfg.model_wrapper_cfg.setdefault(
            'find_unused_parameters', cfg.get('find_unused_parameters', False)
        )
        without_sync_bn(cfg.model)
        if not is_distributed():
            with Patches() as patches:
                patches.set(torch.cuda, 'set_device', lambda _: None)  # the launchers call it
                init_dist(cfg.launcher, backend='gloo')
