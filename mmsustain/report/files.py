"""`--out DIR`: the page, the figures, the tables and the statement."""

from __future__ import annotations

import base64
import json
import re
import warnings
from pathlib import Path
from typing import Any

import jinja2
import matplotlib

from mmsustain.errors import UserError
from mmsustain.report import exports, statement, style, tables
from mmsustain.report.figures import plots
from mmsustain.report.report import Report

_PNG_DPI = 200
_FIGURE = re.compile(
    r'(\d+_)?(performance|pareto|fms|asc|sweep_(alpha|beta|w_max|n)|power|devices|(inference_)?kei)'
    r'\.(png|pdf)'
)


def write_files(report: Report, folder: Path) -> Path:
    """Returns the page."""
    try:
        (folder / 'figures').mkdir(parents=True, exist_ok=True)
        for stale in filter(lambda path: _FIGURE.fullmatch(path.name), folder.glob('figures/*')):
            stale.unlink()  # an earlier report's, which this one may not redraw
        for name, text in _texts(report, folder / 'figures').items():
            # Excel reads UTF-8 only after a byte-order mark.
            encoding = 'utf-8-sig' if name.endswith('.csv') and not text.isascii() else 'utf-8'
            (folder / name).write_text(text, encoding=encoding)
    except OSError as error:
        raise UserError(f'cannot write to {folder}: {error.strerror}') from error
    return folder / 'report.html'


def _texts(report: Report, figures: Path) -> dict[str, str]:
    sections, main = [], []
    for place, (comparison, verdict) in enumerate(zip(report.comparisons, report.verdicts)):
        own = [tables.ranking(comparison), *tables.group_tables(comparison)]
        pairs = tables.group_tables(comparison, every_pair=True)[1:]
        main += own[:2] + pairs
        sections.append(
            {
                'title': ' on '.join(filter(None, (comparison.metric, comparison.dataset))),
                'verdict': verdict.sentences,
                'tables': own,
                'more': [t for t in pairs if t not in own] + tables.sweep_tables(comparison),
                'figures': _save_figures(comparison, figures, f'{place + 1}_' if place else ''),
            }
        )
    rest = [tables.unscored(report), tables.meters(report), *tables.details(report)]
    rest = [table for table in rest if table.rows]
    statements = [
        (entry.run.name, statement.paragraph(entry), statement.model_card(entry))
        for entry in report.entries
    ]
    environment = jinja2.Environment(
        autoescape=True,
        trim_blocks=True,
        finalize=lambda v: v if hasattr(v, '__html__') else tables.printable(str(v)),
    )
    page = environment.from_string(Path(__file__).with_name('page.jinja').read_text('utf-8'))
    return {
        'report.html': page.render(
            sections=sections,
            rest=rest,
            notes=tables.notes(report) + report.problems,
            statements=statements,
        ),
        'report.json': json.dumps(report.to_plain(with_sweeps=True)),
        'table.csv': exports.as_csv(report),
        'table.md': '\n'.join(map(exports.as_markdown, main + rest)),
        'table.tex': '\n'.join(map(exports.as_latex, main + rest)),
        'statement.md': '\n'.join(_statement_markdown(*each) for each in statements),
    }


def _statement_markdown(name: str, paragraph: str, card: str) -> str:
    text = exports.markdown_text
    return f'## {text(name)}\n\n{text(paragraph)}\n\n```yaml\n{card}\n```\n'


def _save_figures(comparison: Any, folder: Path, prefix: str) -> list[dict[str, str]]:
    saved = []
    with matplotlib.rc_context(style.RC), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings('ignore', 'Glyph .* missing')
        for name, caption, figure in plots(comparison):
            png = folder / f'{prefix}{name}.png'
            figure.savefig(png, dpi=_PNG_DPI)
            figure.savefig(png.with_suffix('.pdf'))
            saved.append({'caption': caption, 'png': base64.b64encode(png.read_bytes()).decode()})
    return saved
