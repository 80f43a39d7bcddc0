"""The tables as CSV, Markdown and LaTeX. In each, users' text stays text."""

from __future__ import annotations

import csv
import io
import re
from typing import Any

from mmsustain.report.report import Report
from mmsustain.report.tables import Table, printable

_LATEX = str.maketrans(
    {
        **{special: f'\\{special}' for special in '&%$#_{}'},
        '\\': r'\textbackslash{}',
        '~': r'\textasciitilde{}',
        '^': r'\textasciicircum{}',
        '<': r'\textless{}',
        '>': r'\textgreater{}',
        '|': r'\textbar{}',
        '[': '{[}',
        '*': '{*}',
        '±': r'$\pm$',
    }
)


def as_csv(report: Report) -> str:
    """Every figure, unrounded, under its key in `--json`."""
    rows = [_flat(entry.row) for entry in report.entries]
    text = io.StringIO()
    writer = csv.DictWriter(
        text, list({key: None for row in rows for key in row}), lineterminator='\n'
    )
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def as_markdown(table: Table) -> str:
    rule = [':--' if column in table.text_columns else '--:' for column in range(len(table.header))]
    header, *rows = ([markdown_text(cell) for cell in row] for row in (table.header, *table.rows))
    lines = (f'| {" | ".join(row)} |' for row in (header, rule, *rows))
    return '\n'.join([f'**{markdown_text(table.title)}**', '', *lines, ''])


def as_latex(table: Table) -> str:
    columns = ''.join(
        'l' if each in table.text_columns else 'r' for each in range(len(table.header))
    )
    header, *rows = (
        ' & '.join(cell.translate(_LATEX) for cell in row) + r' \\'
        for row in (table.header, *table.rows)
    )
    return '\n'.join(
        [
            r'\begin{table}',
            r'\centering',
            rf'\caption{{{table.title.translate(_LATEX)}}}',
            rf'\begin{{tabular}}{{{columns}}}',
            *(r'\hline', header, r'\hline', *rows, r'\hline'),
            r'\end{tabular}',
            r'\end{table}',
            '',
        ]
    )


def markdown_text(text: str) -> str:
    """An underscore inside a word marks nothing up, and so stays readable."""
    escaped = re.sub(r'[\\`*\[\]|~$]|(?<![^\W_])_|_(?![^\W_])', r'\\\g<0>', printable(text))
    return escaped.replace('&', '&amp;').replace('<', '&lt;').replace('>', '&gt;')


def _flat(row: dict[str, Any]) -> dict[str, Any]:
    flat = {}
    for key, value in row.items():
        if key in ('kwh_by_phase', 'kwh_by_kind'):
            flat.update({f'{key}.{part}': kwh for part, kwh in value.items()})
        elif isinstance(value, str):
            # A spreadsheet would run these as formulas.
            text = printable(value)
            flat[key] = f"'{text}" if text.lstrip().startswith(tuple('=+-@')) else text
        elif not isinstance(value, (dict, list)):
            flat[key] = value
    return flat
