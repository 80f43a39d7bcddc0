"""Other meters' totals for the same runs, as a CSV with run, meter and kwh."""

from __future__ import annotations

from pathlib import Path

from mmsustain.report.table_file import read_table


def read_meter_totals(path: Path) -> dict[str, dict[str, float]]:
    table = read_table(path, {'run', 'meter', 'kwh'}.issubset, 'the columns run, meter and kwh')
    totals: dict[str, dict[str, float]] = {}
    cells = zip(table.texts('run'), table.texts('meter'), table.numbers('kwh', unit='kwh'))
    for row, (run, meter, kwh) in enumerate(cells):
        if kwh is None or kwh <= 0:
            raise table.fault(row, 'kwh', 'must be above 0')
        if meter in totals.setdefault(run, {}):
            raise table.fault(row, 'meter', 'comes twice for this run; keep one')
        totals[run][meter] = kwh
    return totals
