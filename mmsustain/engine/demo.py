"""Train the small models of `configs/demo` on data that needs no download."""

from __future__ import annotations

import io
import itertools
import warnings
from contextlib import redirect_stdout
from pathlib import Path
from typing import Iterator

from mmengine.config import Config

from mmsustain.datasets.samples import write_sample
from mmsustain.engine import launch
from mmsustain.engine.config import shipped_configs
from mmsustain.errors import UserError


def new_folder(parent: Path, name: str) -> Path:
    """`parent/name`, or `name-2` and so on, so that a second demo leaves the first one whole."""
    try:
        parent.mkdir(parents=True, exist_ok=True)
        names = itertools.chain([name], (f'{name}-{number}' for number in itertools.count(2)))
        folder = next(parent / each for each in names if not (parent / each).exists())
        folder.mkdir()
    except OSError as error:
        raise UserError(f'cannot write in {parent} ({error.strerror}); set --work-dir') from error
    return folder


def demo_configs(pattern: str, sample: str, folder: Path) -> Iterator[Config]:
    """Write the data in `folder`, and give each config with its data and work_dir there."""
    data_root = folder.absolute() / 'data' / sample
    write_sample(sample, data_root)
    for path in sorted((shipped_configs() / 'demo').glob(pattern)):
        with warnings.catch_warnings():
            warnings.simplefilter('ignore')
            cfg = Config.fromfile(path)
        cfg.work_dir = str(folder / path.stem)
        for key in ('train_dataloader', 'val_dataloader', 'test_dataloader'):
            cfg[key].dataset.data_root = str(data_root)
        yield cfg


def train_quietly(cfg: Config) -> None:
    """The log in the work_dir still gets every line."""
    with redirect_stdout(io.StringIO()), warnings.catch_warnings():
        warnings.simplefilter('ignore')
        launch.train(cfg)
