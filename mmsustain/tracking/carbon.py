"""CO2e = kWh * PUE * the grid's intensity. Nothing here looks up where the user is.

The table holds figures of Ember and the Energy Institute, processed by Our World in Data, under
CC BY 4.0. tools/build_carbon_table.py makes it.
"""

from __future__ import annotations

import csv
import unicodedata
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from mmsustain.errors import UserError, positive

_ALIASES = {
    'uk': 'gb',
    'greatbritain': 'gb',
    'unitedstatesofamerica': 'us',
    'korea': 'kr',
    'republicofkorea': 'kr',
    'czechrepublic': 'cz',
    'turkiye': 'tr',
    'russianfederation': 'ru',
    'thenetherlands': 'nl',
    'ivorycoast': 'ci',
    'uae': 'ae',
}


class Carbon(NamedTuple):
    g_per_kwh: float
    source: str
    pue: float = 1.0

    def co2e_kg(self, kwh: float) -> float:
        return kwh * self.pue * self.g_per_kwh / 1000

    def __str__(self) -> str:
        return f'{self.g_per_kwh:g} g/kWh, {self.source}; PUE {self.pue:g}'


def find_carbon(
    country: str | None = None, g_per_kwh: float | None = None, pue: float = 1.0
) -> Carbon:
    if positive('pue', pue) < 1:
        raise UserError(f"pue is all power over the computers' power, so 1 or more; not {pue!r}")
    if g_per_kwh is not None:
        if country is not None:
            raise UserError('give either country or carbon_g_per_kwh, not both')
        return Carbon(positive('carbon_g_per_kwh', g_per_kwh, or_zero=True), 'as given', pue)

    rows = _rows()
    wanted = 'world' if country is None else _plain(str(country))
    wanted = _ALIASES.get(wanted, wanted)
    for name, iso2, iso3, year, grams in reversed(rows):  # the default is near the end
        if wanted and wanted in (_plain(name), iso2.lower(), iso3.lower()):
            return Carbon(float(grams), f'{name.replace("World", "world average")} {year}', pue)

    from difflib import get_close_matches

    near = get_close_matches(str(country).title(), [row[0] for row in rows], n=1)
    raise UserError(
        f'no carbon intensity for country {country!r}'
        + (f' (did you mean {near[0]!r}?)' if near else '')
        + '; give its English name or ISO code, or carbon_g_per_kwh'
    )


@lru_cache(maxsize=None)
def _rows() -> list[list[str]]:
    table = Path(__file__).with_name('carbon_intensity.csv').read_text(encoding='utf-8')
    return list(csv.reader(table.splitlines()))[1:]


def _plain(name: str) -> str:
    """Without case, accents, spaces or punctuation."""
    return ''.join(filter(str.isalpha, unicodedata.normalize('NFKD', name.casefold())))
