"""Generated street scenes in Cityscapes' layout."""

from __future__ import annotations

from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from mmsustain.datasets.drawing import near, save, with_noise

# Cityscapes' train ids.
_ROAD, _BUILDING, _VEGETATION, _SKY, _PERSON, _CAR, _IGNORED = 0, 2, 8, 10, 11, 13, 255
_COLOURS = {
    _ROAD: (85, 85, 90),
    _BUILDING: (165, 135, 110),
    _VEGETATION: (60, 130, 55),
    _SKY: (150, 190, 235),
    _PERSON: (205, 60, 70),
    _CAR: (45, 65, 170),
    _IGNORED: (20, 20, 20),
}


def write_scenes(root: Path, train: int = 64, val: int = 16, height: int = 64) -> None:
    """Scenes twice as wide as high, with six of the 19 classes."""
    rng = np.random.default_rng(0)
    for split, scene_count in (('train', train), ('val', val)):
        for index in range(scene_count):
            photo, labels = _scene(2 * height, height, rng)
            stem = f'{split}/generated/generated_{index:06d}_000019'
            save(photo, root / f'leftImg8bit/{stem}_leftImg8bit.png')
            save(labels, root / f'gtFine/{stem}_gtFine_labelTrainIds.png')


def _scene(width: int, height: int, rng: np.random.Generator) -> tuple[Image.Image, Image.Image]:
    photo, labels = Image.new('RGB', (width, height)), Image.new('L', (width, height))

    def paint(label: int, x: float, bottom: float, wide: float, high: float, oval: bool) -> None:
        """Sizes are fractions of the scene's."""
        box = (x * width, (bottom - high) * height, (x + wide) * width, bottom * height)
        for image, fill in ((photo, near(_COLOURS[label], rng)), (labels, label)):
            pen = ImageDraw.Draw(image)
            (pen.ellipse if oval else pen.rectangle)(box, fill=fill)

    between = rng.uniform
    horizon = between(0.45, 0.6)
    paint(_SKY, 0, 1, 1, 1, oval=False)
    paint(_ROAD, 0, 1, 1, 1 - horizon, oval=False)
    for _ in range(3):
        paint(_BUILDING, between(0, 0.85), horizon, between(0.1, 0.25), between(0.2, 0.45), False)
    for _ in range(2):
        paint(_VEGETATION, between(0, 0.85), horizon, between(0.1, 0.2), between(0.2, 0.35), True)
    for _ in range(2):
        paint(_CAR, between(0, 0.8), between(0.7, 0.95), between(0.15, 0.25), 0.2, oval=False)
        paint(_PERSON, between(0, 0.9), between(0.7, 0.95), 0.08, between(0.25, 0.35), oval=True)
    paint(_IGNORED, 0, 1, 1, 0.04, oval=False)  # the camera car's bonnet
    return with_noise(photo, rng), labels
