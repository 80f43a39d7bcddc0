"""The same as `mmsustain test`."""

import sys

from mmsustain.cli import main

if __name__ == '__main__':
    sys.exit(main(['test', *sys.argv[1:]]))
