"""`mmsustain train`."""

from __future__ import annotations

import argparse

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


def run(arguments: argparse.Namespace) -> None:
    if arguments.budget_kwh is not None:
        positive('--budget-kwh', arguments.budget_kwh)
    if arguments.repeats is not None:
        count('--repeats', arguments.repeats)
        if arguments.resume not in (None, 'auto'):
            raise UserError('with --repeats each seed has its own checkpoint; give --resume alone')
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

    if arguments.repeats:
        launch.train_repeats(cfg, arguments.repeats, resuming=bool(arguments.resume))
        return
    if arguments.resume:
        launch.resume(cfg, arguments.resume)
    launch.train(cfg)
