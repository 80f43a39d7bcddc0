"""Small datasets by name, for the demo and for trying configs without the real data."""

from __future__ import annotations

from pathlib import Path
from typing import Callable

from mmsustain.datasets.animals import write_animals
from mmsustain.datasets.digits import write_digits
from mmsustain.datasets.scenes import write_scenes
from mmsustain.datasets.splits import prepare_imagenet_subset, prepare_imagenette
from mmsustain.datasets.swatches import write_cifar10, write_cifar100, write_class_folders
from mmsustain.errors import UserError


def _write_imagenet(root: Path) -> None:
    write_class_folders(root, classes=4, train=50, val=1)
    prepare_imagenet_subset(root)


def _write_imagenette(root: Path) -> None:
    write_class_folders(root, classes=10, train=5, val=1)
    prepare_imagenette(root)


# Named like the folders under data/ that the configs read.
SAMPLES: dict[str, Callable[[Path], None]] = {
    'ap10k': write_animals,
    'cifar10': write_cifar10,
    'cifar100': write_cifar100,
    'cityscapes': write_scenes,
    'digits': write_digits,
    'imagenet': _write_imagenet,
    'imagenette2': _write_imagenette,
}


def write_sample(name: str, root: Path) -> None:
    """Write into a new or empty folder only, so that it never mixes with real data."""
    try:
        if root.exists() and any(root.iterdir()):
            raise UserError(f'{root} is not empty; name a new folder')
        SAMPLES[name](root)
    except OSError as error:
        raise UserError(
            f'cannot write in {root} ({error.strerror}); name another folder'
        ) from error
