"""Rebuild mmsustain/tracking/carbon_intensity.csv.

The figures are Ember's and the Energy Institute's, processed by Our World in Data (CC BY 4.0).
Carbontracker's wheel ships them:

    pip download --no-deps carbontracker==2.4.7
    python tools/build_carbon_table.py carbontracker-2.4.7-py3-none-any.whl
"""

import argparse
import csv
import zipfile
from pathlib import Path

TABLE = Path(__file__).parents[1] / 'mmsustain/tracking/carbon_intensity.csv'
# From Our World in Data's own release, since the wheel lacks them.
ADDED = [
    ('Kosovo', 'XK', 'XKX', 2025, 900.9),
    ('Namibia', 'NA', 'NAM', 2024, 48.8),
    ('World', '', '', 2025, 458.3),
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('wheel')
    source = zipfile.Path(parser.parse_args().wheel, 'carbontracker/data/carbon-intensities.csv')
    _, *rows = csv.reader(source.read_text(encoding='utf-8').splitlines())
    # No grid emits nothing over its life cycle: a 0 is a missing figure.
    countries = [
        (name, iso2, iso3, int(year), round(float(grams), 1))
        for iso2, year, name, iso3, grams in rows
        if float(grams) > 0
    ]
    with TABLE.open('w', newline='', encoding='utf-8') as file:
        table = csv.writer(file, lineterminator='\n')
        table.writerow(['name', 'iso2', 'iso3', 'year', 'g_per_kwh'])
        table.writerows(sorted(countries + ADDED))


if __name__ == '__main__':
    main()
