"""`mmsustain demo`."""

from __future__ import annotations

import argparse
import shlex
import time
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from mmsustain.cli import main
from mmsustain.errors import UserError


class _Task(NamedTuple):
    modules: tuple[str, ...]
    install: str
    sample: str
    configs: str
    data: str


_TASKS = {
    'classification': _Task(
        ('mmpretrain', 'torchvision', 'sklearn'),
        'mmpretrain torchvision scikit-learn',
        'digits',
        '*_digits.py',
        "scikit-learn's handwritten digits",
    ),
    'segmentation': _Task(
        ('mmseg',), 'mmsegmentation ftfy regex', 'cityscapes', '*_scenes.py', 'generated streets'
    ),
    'pose': _Task(
        ('mmpose', 'mmdet'), 'mmpose mmdet', 'ap10k', '*_animals.py', 'generated stick animals'
    ),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        'task', nargs='?', choices=_TASKS, default='classification', help='default: %(default)s'
    )
    parser.add_argument(
        '--work-dir',
        type=Path,
        default='work_dirs/demo',
        help='each demo gets a new folder in here (default: %(default)s)',
    )


def run(arguments: argparse.Namespace) -> int:
    task = _TASKS[arguments.task]
    if not all(map(find_spec, ('torch', 'mmengine', 'mmcv', *task.modules))):
        raise UserError(
            'this demo needs an OpenMMLab environment; `make demo` installs one, or add to '
            f'yours: pip install {task.install}'
        )

    from mmsustain.engine import demo

    folder = demo.new_folder(arguments.work_dir.expanduser(), arguments.task)
    print(f'Training on {task.data}, with logs in {folder}', flush=True)
    work_dirs = []
    for cfg in demo.demo_configs(task.configs, task.sample, folder):
        print(f'  {Path(cfg.work_dir).name} ...', end='', flush=True)
        start_s = time.monotonic()
        demo.train_quietly(cfg)
        print(f' {time.monotonic() - start_s:.0f} s')
        work_dirs.append(cfg.work_dir)
    print()
    status = main(['report', '--', *work_dirs])
    quoted = shlex.quote(str(folder))
    print(f'\nFor figures and a page: mmsustain report {quoted} --out {quoted}/report')
    return status
