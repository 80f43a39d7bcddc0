import csv
import re
import shutil

import pytest
import yaml
from markdown_it import MarkdownIt
from playwright.sync_api import sync_playwright

from mmsustain.cli import main
from tests.simulator.records import write_run

HOSTILE = ['<img src=x onerror=alert(1)>', '=1+1', r'_a$\bad{$ | *b* 50% [c](d)', '模型']
FIGURES = 'performance pareto fms asc sweep_alpha sweep_beta sweep_w_max sweep_n power devices kei'


@pytest.fixture(scope='module')
def out(tmp_path_factory):
    runs = tmp_path_factory.mktemp('runs')
    for place, name in enumerate(HOSTILE):
        curve = {kwh * (1 + place): {'mIoU': 60 * kwh, 'kappa': kwh / 2} for kwh in (0.5, 1)}
        write_run(runs / name, curve, gpu='"GPU": x', config={'model': place // 2})
    (runs / 'out/figures').mkdir(parents=True)
    (runs / 'out/figures/2_power.png').touch()  # an earlier report's
    assert main(['report', str(runs), '--out', str(runs / 'out')]) == 0
    return runs / 'out'


def test_each_figure_as_png_and_pdf(out):
    for suffix, magic in (('png', b'\x89PNG'), ('pdf', b'%PDF')):
        files = {path.stem: path.read_bytes()[:4] for path in out.glob(f'figures/*.{suffix}')}
        assert files == dict.fromkeys(FIGURES.split(), magic)


@pytest.mark.skipif(not shutil.which('chromium'), reason='needs chromium on PATH')
def test_the_page_in_a_browser_offline(out, tmp_path):
    alone = shutil.copy(out / 'report.html', tmp_path)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which('chromium'))
        page, events = browser.new_page(offline=True, viewport={'width': 400, 'height': 800}), []
        for event in ('request', 'console', 'dialog', 'pageerror'):
            page.on(event, lambda happened: events.append(getattr(happened, 'url', happened)))
        page.goto(f'file://{alone}')
        widths = page.evaluate('[...document.images].map(image => image.naturalWidth)')
        names = page.locator('table').first.locator('td:nth-child(2)').all_inner_texts()
        overflow = page.evaluate('document.documentElement.scrollWidth > innerWidth')
    assert len(widths) == len(FIGURES.split()) and min(widths) > 1000
    assert (names, events, overflow) == (HOSTILE, [f'file://{alone}'], False)


def test_names_stay_text_in_csv_markdown_and_latex(out):
    with (out / 'table.csv').open(encoding='utf-8-sig') as file:
        rows = list(csv.DictReader(file))
    assert [row['name'] for row in rows] == [name.replace('=1', "'=1") for name in HOSTILE]
    assert float(rows[0]['kwh_at_best']) == pytest.approx(1)

    tokens = MarkdownIt().enable('table').parse((out / 'table.md').read_text())
    cells = [token.children for token in tokens if token.type == 'inline']
    assert set(HOSTILE) <= {cell[0].content for cell in cells if [c.type for c in cell] == ['text']}

    latex = (out / 'table.tex').read_text()
    assert r'\_a\$\textbackslash{}bad\{\$ \textbar{} {*}b{*} 50\% {[}c](d)' in latex


def test_the_statement_says_what_and_how(out):
    first = (out / 'statement.md').read_text().split('## ')[1]
    assert 'used 1 kWh, and the whole job 1.02 kWh' in first and 'was measured' in first
    card = yaml.safe_load(re.search(r'```yaml(.*)```', first, re.DOTALL)[1])['co2_eq_emissions']
    assert card['emissions'] == pytest.approx(1.02 * 458.3)
    assert card['hardware_used'] == '1 x "GPU": x, 1 x Chip'
