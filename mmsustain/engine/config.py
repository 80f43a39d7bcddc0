"""Load a config, and apply the command line's changes to it."""

from __future__ import annotations

import argparse
import os
import sys
from pathlib import Path
from typing import Any, Sequence

from mmengine.config import Config, DictAction

from mmsustain.engine import mmcv_ops
from mmsustain.engine.hook import EnergyHook
from mmsustain.errors import UserError


def shipped_configs() -> Path:
    package = Path(__file__).parents[1]
    return package / 'configs' if (package / 'configs').is_dir() else package.parent / 'configs'


def load_config(name: str, options: Sequence[str] = ()) -> Config:
    """`name` is a file, or the path of a shipped config as in the repository."""
    path = Path(name).expanduser()
    if not path.is_file() and path.parts[:1] == ('configs',):
        path = shipped_configs().joinpath(*path.parts[1:])
    if not path.is_file():
        raise UserError(
            f'there is no config file {name}; the shipped ones are in {shipped_configs()}'
        )
    if wrong := next((option for option in options if '=' not in option), None):
        raise UserError(f'--cfg-options takes KEY=VALUE, not {wrong!r}')
    if os.getcwd() not in sys.path:
        sys.path.insert(0, os.getcwd())  # for custom_imports, as under `python -m`
    mmcv_ops.enable()
    try:
        cfg = Config.fromfile(str(path))
    except Exception as error:
        raise UserError(f'cannot load {name}: {type(error).__name__}: {error}') from error
    for option in options:
        try:
            parsed = argparse.Namespace()
            DictAction([], 'options')(argparse.ArgumentParser(), parsed, [option])
            cfg.merge_from_dict(parsed.options)
        except Exception as error:
            raise UserError(
                f'--cfg-options cannot set {option.partition("=")[0]} ({type(error).__name__}); '
                'give each value of a dict its own dotted key'
            ) from error
    if not cfg.get('work_dir'):
        cfg.work_dir = os.path.join('work_dirs', path.stem)
    return cfg


def hook_config(cfg: Config) -> dict[str, Any]:
    """The config's EnergyHook, added if it has none."""
    defaults = cfg.get('default_hooks') or {}
    for hook in [*defaults.values(), *(cfg.get('custom_hooks') or [])]:
        kind = hook and hook.get('type')
        if str(getattr(kind, '__name__', kind)).rpartition('.')[2] == 'EnergyHook':
            if defaults.get('energy') and 'type' not in defaults['energy']:
                hook.update(defaults.pop('energy'))  # --cfg-options default_hooks.energy.KEY=...
            return hook
    cfg.merge_from_dict({'default_hooks.energy.type': 'mmsustain.EnergyHook'})
    return cfg.default_hooks.energy


def check_hook(cfg: Config) -> None:
    """Build the hook before the Runner does, which first logs the config, passwords and all."""
    arguments = {
        k: v for k, v in hook_config(cfg).items() if k not in ('type', 'priority', '_scope_')
    }
    try:
        EnergyHook(**arguments)
    except TypeError as error:
        raise UserError(f'{error}; docs/configuration.md lists the arguments') from error


def use_amp(cfg: Config) -> None:
    wrapper = cfg.get('optim_wrapper') or {}
    kind = wrapper.get('type', 'OptimWrapper')
    if getattr(kind, '__name__', kind) not in ('OptimWrapper', 'AmpOptimWrapper'):
        raise UserError(f'--amp cannot replace the {kind} of this config; set up AMP there')
    wrapper['type'] = 'AmpOptimWrapper'
    wrapper.setdefault('loss_scale', 'dynamic')


def use_tta(cfg: Config) -> None:
    if 'tta_model' not in cfg or 'tta_pipeline' not in cfg:
        raise UserError('--tta needs tta_model and tta_pipeline in the config')
    dataset = cfg.test_dataloader.dataset
    while 'dataset' in dataset:
        dataset = dataset['dataset']
    dataset['pipeline'] = cfg.tta_pipeline
    cfg.model = {**cfg.tta_model, 'module': cfg.model}


def without_sync_bn(node: Any) -> None:
    if isinstance(node, dict):
        if node.get('type') == 'SyncBN':
            node['type'] = 'BN'
        node = list(node.values())
    if isinstance(node, (list, tuple)):
        for child in node:
            without_sync_bn(child)
