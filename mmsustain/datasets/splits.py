"""The papers' seeded splits of ImageNet and Imagenette, as lists that MMPreTrain reads."""

from __future__ import annotations

import hashlib
from pathlib import Path
from typing import Dict, List, Tuple

from mmsustain.errors import UserError

_IMAGE_SUFFIXES = ('.jpeg', '.jpg', '.png')
_HELD_OUT = 0.2
_INFERENCE_IMAGES_PER_CLASS = 100

# Pairs of a path under the images' folder and a class index, by the list's file name.
_Lists = Dict[str, List[Tuple[str, int]]]


def prepare_imagenet_subset(
    root: Path, fraction: float = 0.1, seed: int = 0, overwrite: bool = False
) -> dict[Path, int]:
    """Take a fraction of each class of `root/train`, split 80/20. Returns each list's length."""
    if not 0 < fraction <= 1:
        raise UserError(f'fraction must be above 0 and at most 1 (0.1 is 10%), not {fraction}')
    classes = _shuffled_classes(root / 'train', seed)
    sampled = {name: files[: round(fraction * len(files))] for name, files in classes.items()}
    train, test = _hold_out(sampled)
    lists = {'imagenet_subset_train.txt': train, 'imagenet_subset_test.txt': test}
    return _write(root / 'meta', lists, overwrite)


def prepare_imagenette(root: Path, seed: int = 1, overwrite: bool = False) -> dict[Path, int]:
    """Split `root/train` 80/20, and list `root/val` whole and at 100 images a class."""
    train_classes = _shuffled_classes(root / 'train', seed)
    test_classes = _shuffled_classes(root / 'val', seed)
    if list(train_classes) != list(test_classes):
        odd = ', '.join(sorted(set(train_classes) ^ set(test_classes)))
        raise UserError(
            f'only one of train/ and val/ in {root} has {odd}; unpack the archive again'
        )
    train, val = _hold_out(train_classes)
    lists = {
        'imagenette_train.txt': train,
        'imagenette_val.txt': val,
        'imagenette_test.txt': _labelled(list(test_classes.values())),
        'imagenette_inference.txt': _labelled(
            [files[:_INFERENCE_IMAGES_PER_CLASS] for files in test_classes.values()]
        ),
    }
    return _write(root / 'meta', lists, overwrite)


def _shuffled_classes(folder: Path, seed: int) -> dict[str, list[str]]:
    """Each class's images. Hashes order them, so that no library's version moves a split."""
    classes = {}
    for class_folder in sorted(folder.glob('[!.]*')):
        if class_folder.is_dir():
            files = [
                f'{class_folder.name}/{image.name}'
                for image in class_folder.glob('[!.]*')
                if image.suffix.lower() in _IMAGE_SUFFIXES
            ]
            files.sort(key=lambda file: hashlib.sha256(f'{seed} {file}'.encode()).digest())
            classes[class_folder.name] = files
    if not any(classes.values()):
        raise UserError(f'found no images in {folder}; it must hold one folder for each class')
    return classes


def _hold_out(classes: dict[str, list[str]]) -> tuple[list[tuple[str, int]], list[tuple[str, int]]]:
    kept, held = [], []
    for name, files in classes.items():
        held_count = round(_HELD_OUT * len(files))
        if not held_count:
            raise UserError(
                f'class {name} gives {len(files)} images, too few to split 80/20; '
                'check that it was unpacked whole, or take a larger fraction'
            )
        held.append(files[:held_count])
        kept.append(files[held_count:])
    return _labelled(kept), _labelled(held)


def _labelled(classes: list[list[str]]) -> list[tuple[str, int]]:
    return [(file, label) for label, files in enumerate(classes) for file in sorted(files)]


def _write(folder: Path, lists: _Lists, overwrite: bool) -> dict[Path, int]:
    texts = {
        folder / name: ''.join(f'{file} {label}\n' for file, label in samples)
        for name, samples in lists.items()
    }
    for path, text in texts.items():
        if not overwrite and path.exists() and path.read_text('utf-8') != text:
            raise UserError(
                f'{path} holds another split, which earlier runs may have used; '
                'pass --overwrite to replace it'
            )
    try:
        folder.mkdir(exist_ok=True)
        for path, text in texts.items():
            # Renamed into place, since half a list would train without complaint.
            partial = path.with_suffix('.partial')
            partial.write_text(text, 'utf-8')
            partial.replace(path)
    except OSError as error:
        raise UserError(
            f'cannot write in {folder} ({error.strerror}); for read-only data, make a folder of '
            'your own with links to its train/ and val/'
        ) from error
    return {folder / name: len(samples) for name, samples in lists.items()}
