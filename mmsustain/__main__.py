import sys

from mmsustain.cli import main

sys.exit(main())
