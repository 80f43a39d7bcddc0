"""Write a small dataset in a real dataset's format. The digits are real, the rest generated."""

import argparse
from pathlib import Path

from mmsustain.datasets.samples import SAMPLES, write_sample
from mmsustain.errors import UserError

if __name__ == '__main__':
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('name', choices=SAMPLES)
    parser.add_argument('root', type=Path, help='a new or empty folder')
    try:
        write_sample(**vars(parser.parse_args()))
    except UserError as error:
        parser.exit(2, f'{parser.prog}: error: {error}\n')
