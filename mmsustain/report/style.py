"""How figures look: readable in print, in grey, and with any colour vision."""

from __future__ import annotations

from typing import Any

from matplotlib.figure import Figure

from mmsustain.report.tables import printable

# Okabe and Ito's palette, without its yellow. Each colour has its own dash, marker and hatch.
COLOURS = ('#0072B2', '#D55E00', '#009E73', '#000000', '#CC79A7', '#E69F00', '#56B4E9')
HATCHES = ('', '///', '...', 'xxx', '\\\\\\', '---', 'oo')
_DASHES = ('-', '--', '-.', ':', (0, (6, 1, 1, 1, 1, 1)), (0, (8, 3)), (0, (2, 2)))
_MARKERS = 'os^Dv<P'
NAMED = len(COLOURS)
_MAX_LABEL = 48

RC = {
    'font.size': 9,
    'axes.spines.top': False,
    'axes.spines.right': False,
    'axes.grid': True,
    'axes.axisbelow': True,
    'axes.formatter.limits': (-3, 5),
    'axes.formatter.useoffset': False,
    'grid.color': '0.9',
    'legend.frameon': False,
    'legend.fontsize': 8,
    'legend.handlelength': 3.2,
    'hatch.linewidth': 0.5,
    'pdf.fonttype': 42,  # publishers refuse Type 3
    'text.usetex': False,
}


def new_figure(height_in: float = 3.6) -> tuple[Figure, Any]:
    figure = Figure(figsize=(6.5, height_in), constrained_layout=True)
    return figure, figure.subplots()


def line_style(place: int) -> dict[str, Any]:
    """Only the first few runs can be told apart; the rest are a grey background."""
    if place >= NAMED:
        return {'color': '0.75', 'linewidth': 0.6, 'zorder': 1}
    return {
        'color': COLOURS[place],
        'linestyle': _DASHES[place],
        'marker': _MARKERS[place],
        'markersize': 4,
        'linewidth': 1.4,
        'zorder': 3 - place / NAMED,
    }


def label(text: str, rank: int | None = None) -> str:
    """Safe from Matplotlib's mathematics. A name that is shortened gets its rank in the table."""
    text = printable(text)
    if len(text) > _MAX_LABEL:
        text = f'{text[: _MAX_LABEL // 2]}…{text[1 - _MAX_LABEL // 2 :]}'
        text = f'#{rank} {text}' if rank else text
    return text.replace('$', r'\$')


def legend_below(figure: Figure, axes: Any, handles: list[Any], labels: list[str]) -> None:
    columns = max(min(85 // (max(map(len, labels)) + 8), 4), 1)
    legend = axes.legend(
        handles,
        ['x'] * len(labels),
        loc='upper center',
        bbox_to_anchor=(0.5, -0.45 / (figure.get_figheight() - 0.8)),
        ncol=columns,
    )
    for entry, text in zip(legend.get_texts(), labels):
        entry.set_text(text)  # given directly, a leading underscore would hide the entry
    figure.set_figheight(figure.get_figheight() + 0.18 * -(-len(labels) // columns))
