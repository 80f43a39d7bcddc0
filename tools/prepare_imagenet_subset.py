"""List a seeded 10% of ImageNet's training images, split 80/20, in ROOT/meta/."""

import argparse
from pathlib import Path

from mmsustain.datasets.splits import prepare_imagenet_subset
from mmsustain.errors import UserError

if __name__ == '__main__':
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        'root', nargs='?', type=Path, default='data/imagenet', help='holds train/ (%(default)s)'
    )
    parser.add_argument('--fraction', type=float, default=0.1, help='of each class (%(default)s)')
    parser.add_argument('--seed', type=int, default=0, help='picks the images (%(default)s)')
    parser.add_argument('--overwrite', action='store_true', help='replace another split')
    try:
        for path, images in prepare_imagenet_subset(**vars(parser.parse_args())).items():
            print(f'{path}: {images} images')
    except UserError as error:
        parser.exit(2, f'{parser.prog}: error: {error}\n')
