"""Generated classification data, one colour to a class, in ImageNet's and CIFAR's formats."""

from __future__ import annotations

import colorsys
import pickle
from pathlib import Path

import numpy as np
from PIL import Image

from mmsustain.datasets.drawing import near, save, with_noise


def write_class_folders(root: Path, classes: int, train: int, val: int) -> None:
    """The layout of ImageNet and Imagenette, with `train` and `val` images in each class."""
    rng = np.random.default_rng(0)
    for split, image_count in (('train', train), ('val', val)):
        for label in range(classes):
            name = f'n{label:08d}'
            for index in range(image_count):
                image = _swatch(label / classes, (64, 48), rng)
                save(image, root / split / name / f'{name}_{index}.JPEG')


def write_cifar10(root: Path, images_per_file: int = 4) -> None:
    files = [*(f'data_batch_{number}' for number in range(1, 6)), 'test_batch']
    _write_cifar(root / 'cifar-10-batches-py', files, 'labels', 10, images_per_file)


def write_cifar100(root: Path, images_per_file: int = 8) -> None:
    _write_cifar(root / 'cifar-100-python', ['train', 'test'], 'fine_labels', 100, images_per_file)


def _write_cifar(
    folder: Path, files: list[str], label_key: str, classes: int, images_per_file: int
) -> None:
    rng = np.random.default_rng(0)
    folder.mkdir(parents=True, exist_ok=True)
    for file in files:
        labels = rng.integers(classes, size=images_per_file).tolist()
        images = np.stack([np.asarray(_swatch(label / classes, (32, 32), rng)) for label in labels])
        planes = images.transpose(0, 3, 1, 2).reshape(images_per_file, -1)
        (folder / file).write_bytes(pickle.dumps({'data': planes, label_key: labels}))


def _swatch(hue: float, size: tuple[int, int], rng: np.random.Generator) -> Image.Image:
    colour = [round(channel) for channel in colorsys.hsv_to_rgb(hue, 0.8, 220)]
    return with_noise(Image.new('RGB', size, near(colour, rng)), rng)
