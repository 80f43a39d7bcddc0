"""`mmsustain test`."""

from __future__ import annotations

import argparse

from mmsustain.cli.config_arguments import add_config_arguments, load


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_config_arguments(parser)
    parser.add_argument('checkpoint')
    parser.add_argument(
        '--tta', action='store_true', help="use the config's test-time augmentation"
    )
    parser.add_argument('--amp', action='store_true', help='test in mixed precision')


def run(arguments: argparse.Namespace) -> None:
    cfg = load(arguments)

    from mmsustain.engine import config, launch

    cfg.load_from, cfg.resume = arguments.checkpoint, False
    if arguments.tta:
        config.use_tta(cfg)
    if arguments.amp:
        cfg.merge_from_dict({'test_cfg.fp16': True})
    launch.test(cfg)
