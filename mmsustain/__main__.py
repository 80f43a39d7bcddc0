import sys

from mmsustain.cli import main

if __name__ == '__main__':
    sys.exit(main())
