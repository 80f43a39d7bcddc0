"""List Imagenette's training, validation, test and inference images in ROOT/meta/."""

import argparse
from pathlib import Path

from mmsustain.datasets.splits import prepare_imagenette
from mmsustain.errors import UserError

if __name__ == '__main__':
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        'root',
        nargs='?',
        type=Path,
        default='data/imagenette2',
        help='holds train/ and val/ (%(default)s)',
    )
    parser.add_argument('--seed', type=int, default=1, help='picks the images (%(default)s)')
    parser.add_argument('--overwrite', action='store_true', help='replace another split')
    try:
        for path, images in prepare_imagenette(**vars(parser.parse_args())).items():
            print(f'{path}: {images} images')
    except UserError as error:
        parser.exit(2, f'{parser.prog}: error: {error}\n')
