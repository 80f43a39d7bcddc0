"""What the generated datasets share: colours that vary, and noise."""

from __future__ import annotations

from pathlib import Path
from typing import Sequence

import numpy as np
from PIL import Image


def near(colour: Sequence[int], rng: np.random.Generator, spread: int = 20) -> tuple[int, ...]:
    shifted = np.add(colour, rng.integers(-spread, spread + 1, 3))
    return tuple(shifted.clip(0, 255).tolist())


def with_noise(image: Image.Image, rng: np.random.Generator) -> Image.Image:
    pixels = np.asarray(image)
    return Image.fromarray((pixels + rng.normal(0, 12, pixels.shape)).clip(0, 255).astype('uint8'))


def save(image: Image.Image, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    image.save(path)
