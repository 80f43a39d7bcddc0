"""The report as text that fits 100 columns."""

from __future__ import annotations

import textwrap

from mmsustain.report import tables
from mmsustain.report.report import Report
from mmsustain.report.tables import Table, printable

WIDTH = 100
_GAP = '  '
_LEAST_NAME_WIDTH = 5


def render(report: Report, with_details: bool = False, with_sweeps: bool = False) -> str:
    blocks: list[str] = []
    for comparison, verdict in zip(report.comparisons, report.verdicts):
        blocks.append(_table(tables.ranking(comparison)))
        blocks += map(_table, tables.group_tables(comparison, every_pair=with_details))
        blocks.append('\n'.join(_wrapped(printable(each)) for each in verdict.sentences))
        if with_sweeps:
            blocks += map(_table, tables.sweep_tables(comparison))
    blocks += map(_table, [tables.unscored(report), tables.meters(report)])
    if with_details or not report.comparisons:
        blocks += map(_table, tables.details(report))
    blocks.append('\n'.join(map(_wrapped, tables.notes(report))))
    return '\n\n'.join(filter(None, blocks))


def _wrapped(text: str) -> str:
    return textwrap.fill(text, WIDTH, subsequent_indent='  ', break_on_hyphens=False)


def _table(table: Table) -> str:
    """Columns that do not fit go into a second block, and a long name on a line of its own."""
    if not table.rows:
        return ''
    rows = [table.header, *table.rows]
    widths = [max(map(_width, column)) for column in zip(*rows)]
    name = min(table.text_columns)
    lead = sum(widths[:name]) + len(_GAP) * name
    blocks: list[list[int]] = [[]]
    for column in range(name + 1, len(widths)):
        used = sum(widths[each] + len(_GAP) for each in [*blocks[-1], column])
        if blocks[-1] and lead + min(widths[name], _LEAST_NAME_WIDTH) + used > WIDTH:
            blocks.append([])
        blocks[-1].append(column)

    lines = [_wrapped(table.title)]
    for block in blocks:
        room = max(WIDTH - lead - sum(widths[each] + len(_GAP) for each in block), 0)
        shown = {each: widths[each] for each in [*range(name + 1), *block]}
        shown[name] = min(widths[name], room)
        for row in rows:
            cells = {each: row[each] for each in shown}
            if _width(row[name]) > room:
                start = _line({each: cells[each] for each in range(name)}, shown, table)
                lines.append(_wrapped(f'{start}{_GAP if name else ""}{row[name]}'))
                cells.update(dict.fromkeys(range(name + 1), ''))
            lines.append(_line(cells, shown, table))
    return '\n'.join(lines)


def _line(cells: dict[int, str], widths: dict[int, int], table: Table) -> str:
    padded = []
    for column, cell in cells.items():
        padding = ' ' * (widths[column] - _width(cell))
        padded.append(cell + padding if column in table.text_columns else padding + cell)
    return _GAP.join(padded).rstrip()


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)
