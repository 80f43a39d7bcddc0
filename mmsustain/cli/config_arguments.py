"""The arguments that `train` and `test` share."""

from __future__ import annotations

import argparse
import os
import warnings
from typing import Any

from mmsustain.errors import UserError


def add_config_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument('config', help="any toolbox's config; the hook is added if it has none")
    parser.add_argument('--work-dir', help='where to write (default: work_dirs/CONFIG)')
    parser.add_argument(
        '--cfg-options',
        nargs='+',
        action='extend',
        default=[],
        metavar='KEY=VALUE',
        help='override settings of the config',
    )
    parser.add_argument('--launcher', choices=['none', 'pytorch', 'slurm', 'mpi'])
    parser.add_argument('--local_rank', '--local-rank', default='0', help=argparse.SUPPRESS)


def load(arguments: argparse.Namespace) -> Any:
    warnings.filterwarnings('ignore', 'pkg_resources is deprecated')  # by MMEngine, at each start
    if arguments.launcher == 'pytorch' and 'RANK' not in os.environ:
        raise UserError('--launcher pytorch needs RANK set; start it with tools/dist_train.sh')
    try:
        from mmsustain.engine.config import load_config
    except ModuleNotFoundError as error:
        raise UserError(
            f'this needs {error.name}; install mmsustain into your OpenMMLab environment, '
            'or run `make setup` in its repository'
        ) from error

    os.environ.setdefault('LOCAL_RANK', arguments.local_rank)
    cfg = load_config(arguments.config, arguments.cfg_options)
    cfg.launcher = arguments.launcher or 'none'
    if arguments.work_dir:
        cfg.work_dir = arguments.work_dir
    return cfg
