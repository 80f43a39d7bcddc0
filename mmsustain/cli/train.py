"""`mmsustain train`."""

from __future__ import annotations

import argparse
import signal
import sys

from mmsustain.cli.config_arguments import add_config_arguments, load
from mmsustain.errors import UserError, count, positive


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_config_arguments(parser)
    parser.add_argument(
        '--resume',
        nargs='?',
        const='auto',
        metavar='CHECKPOINT',
        help='carry on from this checkpoint, or from the latest in the work_dir',
    )
    parser.add_argument('--amp', action='store_true', help='train in mixed precision')
    parser.add_argument('--auto-scale-lr', action='store_true', help='scale the LR to the batch')
    parser.add_argument('--no-validate', action='store_true', help='leave validation out')
    parser.add_argument('--budget-kwh', type=float, help='stop when training has used this much')
    parser.add_argument('--anneal', action='store_true', help='run the LR schedule over the budget')
    parser.add_argument(
        '--val-points', type=int, metavar='N', help='validate at N equal steps of the budget'
    )
    parser.add_argument(
        '--repeats', type=int, metavar='N', help='train with N seeds, each in WORK_DIR/seed_K'
    )
    parser.add_argument('--only-repeat', type=int, help=argparse.SUPPRESS)


def run(arguments: argparse.Namespace) -> int:
    if arguments.budget_kwh is not None:
        positive('--budget-kwh', arguments.budget_kwh)
    if arguments.repeats is not None:
        count('--repeats', arguments.repeats)
        if arguments.resume not in (None, 'auto'):
            raise UserError('with --repeats each seed has its own checkpoint; give --resume alone')
        if arguments.only_repeat is None and arguments.launcher in (None, 'none'):
            return _each_repeat_in_a_new_process(arguments)
    cfg = load(arguments)

    from mmsustain.engine import config, launch

    hook = config.hook_config(cfg)
    for name in ('budget_kwh', 'val_points', 'anneal'):
        if (value := getattr(arguments, name)) is not None and value is not False:
            hook[name] = value
    if arguments.amp:
        config.use_amp(cfg)
    if arguments.auto_scale_lr:
        cfg.merge_from_dict({'auto_scale_lr.enable': True})
    if arguments.no_validate:
        cfg.val_cfg = cfg.val_dataloader = cfg.val_evaluator = None

    repeats = (
        range(arguments.repeats or 0) if arguments.only_repeat is None else [arguments.only_repeat]
    )
    for each in [launch.for_repeat(cfg, repeat) for repeat in repeats] or [cfg]:
        if arguments.resume:
            launch.resume(each, arguments.resume)
        launch.train(each)
    return 0


def _each_repeat_in_a_new_process(arguments: argparse.Namespace) -> int:
    """In one process the first alone would pay for warming up."""
    import subprocess

    usual = signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))  # which ends the child too
    try:
        for repeat in range(arguments.repeats):
            words = ['train', f'--only-repeat={repeat}', *arguments.words]
            if status := subprocess.call([sys.executable, '-m', 'mmsustain', *words]):
                return status
    finally:
        signal.signal(signal.SIGTERM, usual)
    return 0
