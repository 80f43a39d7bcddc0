"""scikit-learn's 1,797 handwritten digits (E. Alpaydin and C. Kaynak, UCI) as image folders."""

from __future__ import annotations

from pathlib import Path

from PIL import Image

from mmsustain.datasets.drawing import save
from mmsustain.errors import UserError

_FULL_INK = 16


def write_digits(root: Path) -> None:
    """8x8 grey images in `train/<digit>/` and, every fifth one, in `val/<digit>/`."""
    try:
        from sklearn.datasets import load_digits
    except ModuleNotFoundError as error:
        raise UserError('the digits come with scikit-learn: pip install scikit-learn') from error
    digits = load_digits()
    for index, (ink, digit) in enumerate(zip(digits.images, digits.target)):
        image = Image.fromarray((ink * 255 / _FULL_INK).round().astype('uint8'))
        save(image, root / ('train' if index % 5 else 'val') / str(digit) / f'{index:04d}.png')
