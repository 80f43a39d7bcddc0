"""Read a table of text as spreadsheets and meters save it."""

from __future__ import annotations

import csv
import io
import math
import re
from itertools import islice
from pathlib import Path
from typing import Callable, NamedTuple

from mmsustain.errors import UserError
from mmsustain.record.reader import read_limited

MAX_TABLE_BYTES = 128 * 2**20
_HEADER_WITHIN_ROWS = 100
_MISSING = {'', '-', '–', '—', 'na', 'n/a', '#n/a', 'nan', 'null', 'none', 'unavailable', 'unknown'}
_NOISE = str.maketrans({'−': '-', **dict.fromkeys(" \u00a0\u202f\u2009'’%")})
_GROUPED = {
    mark: re.compile(rf'[+-]?[1-9]\d{{0,2}}(\{other}\d{{3}})+(\{mark}\d*)?')
    for mark, other in ('.,', ',.')
}


class Table(NamedTuple):
    path: Path
    names: list[str]  # lower case, with _ between words and pct for %
    lines: list[int]
    rows: list[list[str]]
    delimiter: str

    def texts(self, name: str) -> list[str]:
        if self.names.count(name) > 1:
            raise UserError(f'{self.path} has two columns named {name}; remove or rename one')
        column = self.names.index(name)
        return [row[column].strip() if column < len(row) else '' for row in self.rows]

    def numbers(self, name: str, unit: str = '') -> list[float | None]:
        """None for an empty cell. A percent sign is dropped, and left to the caller to heed."""
        cells = [text.translate(_NOISE).lower().replace(unit, '') for text in self.texts(name)]
        mark = self._decimal_mark(name, cells)
        other, numbers = ',' if mark == '.' else '.', []
        for row, cell in enumerate(cells):
            if other in cell and _GROUPED[mark].fullmatch(cell):
                cell = cell.replace(other, '')
            try:
                number = math.nan if other in cell else float(cell.replace(mark, '.'))
            except ValueError:
                number = math.nan
            if not math.isfinite(number) and cell not in _MISSING:
                raise self.fault(row, name, 'is not a number; correct it or empty it')
            numbers.append(number if math.isfinite(number) else None)
        return numbers

    def fault(self, row: int, name: str, problem: str) -> UserError:
        value = self.texts(name)[row][:40]
        return UserError(f'{self.path}, line {self.lines[row]}: {name} {value!r} {problem}')

    def _decimal_mark(self, name: str, cells: list[str]) -> str:
        """By the column's own cells; 1,234 alone says nothing. Others can only show a decimal."""
        if not any(',' in cell for cell in cells) and self.delimiter != ';':
            return '.'
        joined = ''.join(cells)
        others = (cell.translate(_NOISE) for row in self.rows for cell in row)
        for evidence in (cells, others):
            for cell in evidence:
                if re.fullmatch(r'[+-]?[\d.,]*[.,]\d+(?:[eE][+-]?\d+)?', cell):
                    readings = [
                        m for m in '.,' if _GROUPED[m].fullmatch(cell) or _is_plain(cell, m)
                    ]
                    other = ',' if readings == ['.'] else '.'
                    if len(readings) == 1 and (evidence is cells or other not in joined):
                        return readings[0]
        doubtful = next((row for row, cell in enumerate(cells) if re.search('[.,]', cell)), None)
        if doubtful is None or (self.delimiter == ';' and ',' in cells[doubtful]):
            return ','
        raise self.fault(doubtful, name, 'could hold decimals or thousands; write it as 1234.50')


def read_table(path: Path, is_header: Callable[[list[str]], bool], wanted: str) -> Table:
    """Find the row whose names pass `is_header`, under any delimiter, and take what follows."""
    from charset_normalizer import from_bytes

    data = read_limited(path, MAX_TABLE_BYTES)
    text = str(from_bytes(data, cp_isolation=['utf_8', 'utf_16', 'cp1252']).best() or '')
    for delimiter in ',;\t|':
        reader = csv.reader(
            io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True
        )
        try:
            headers = (
                [column_name(cell) for cell in row] for row in islice(reader, _HEADER_WITHIN_ROWS)
            )
            names = next(filter(is_header, headers), None)
            if names is None:
                continue
            table = Table(path, names, [], [], delimiter)
            for row in reader:
                if any(map(str.strip, row[len(names) :])):
                    raise UserError(
                        f'{path}, line {reader.line_num}: more cells than the header has; '
                        'with decimal commas, separate the columns by semicolons'
                    )
                if ''.join(row).strip() and not _repeats(row, names):
                    table.lines.append(reader.line_num)
                    table.rows.append(row)
        except csv.Error as error:
            raise UserError(f'{path}, line {reader.line_num}: {error}; save it as CSV') from error
        if not table.rows:
            raise UserError(f'{path} has no rows under its header')
        return table
    raise UserError(f'{path} has no header row with {wanted}; add one, and save the file as CSV')


def column_name(cell: str) -> str:
    return '_'.join(re.findall(r'[^\W_]+', cell.lower().replace('%', ' pct')))


def _repeats(row: list[str], names: list[str]) -> bool:
    """Files joined end to end repeat their header."""
    return not row[0][:1].isdigit() and [column_name(cell) for cell in row] == names


def _is_plain(cell: str, mark: str) -> bool:
    return cell.count(mark) == 1 and len(re.findall('[.,]', cell)) == 1
