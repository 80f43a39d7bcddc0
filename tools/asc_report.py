"""The same as `mmsustain report`."""

import sys

from mmsustain.cli import main

if __name__ == '__main__':
    sys.exit(main(['report', *sys.argv[1:]]))
