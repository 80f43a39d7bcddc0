"""What the benchmarks share."""

from __future__ import annotations

from pathlib import Path
from typing import Iterable, Sequence

ROOT = Path(__file__).parents[1]


def print_table(header: Sequence[object], rows: Iterable[Sequence[object]]) -> None:
    """As Markdown, row by row as they come."""
    print('\n|', ' | '.join(map(str, header)), '|\n|' + ' --- |' * len(header))
    for row in rows:
        print('|', ' | '.join(map(str, row)), '|', flush=True)
