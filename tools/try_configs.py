"""Train each of the papers' configs briefly on generated data, and report it. Needs no GPU."""

import argparse
import sys
import tempfile
import time
import warnings
from pathlib import Path

from mmsustain.errors import UserError

TOOLS = Path(__file__).resolve().parent


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('match', nargs='?', default='', help='only configs with this in their name')
    match = parser.parse_args().match

    from mmsustain.engine import rehearsal

    configs = rehearsal.paper_configs(TOOLS.parent / 'configs')
    configs = [
        config for config in configs if match in f'configs/{config.parent.name}/{config.name}'
    ]
    if not configs:
        parser.exit(2, f'{parser.prog}: error: no config of the papers has {match!r} in its name\n')
    warnings.filterwarnings('ignore', 'pkg_resources')  # MMEngine's, once for each config
    failures = 0
    with tempfile.TemporaryDirectory() as folder:
        rehearsal.write_rehearsal_data(Path(folder))
        for config in configs:
            start_s = time.monotonic()
            try:
                rehearsal.rehearse(config, Path(folder), TOOLS)
                print(f'ok      {config.stem} ({time.monotonic() - start_s:.0f} s)', flush=True)
            except UserError as error:
                failures += 1
                print(f'FAILED  {config.stem}: {error}', flush=True)
    print(f'{len(configs) - failures} of {len(configs)} configs trained and gave a report row')
    return 1 if failures else 0


if __name__ == '__main__':
    sys.exit(main())
