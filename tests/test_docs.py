"""The examples in the README and docs/ run as written."""

import argparse
import re
import shlex
from importlib import import_module
from pathlib import Path

import pytest

import mmsustain
from mmsustain.meters.discovery import build_meters

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / 'README.md', *sorted(ROOT.glob('docs/*.md'))]
SCRIPTS = {'tools/train.py': 'train', 'tools/test.py': 'test', 'tools/asc_report.py': 'report'}


def blocks(language):
    found = (re.findall(rf'```{language}\n(.*?)```', page.read_text(), re.DOTALL) for page in PAGES)
    return [pytest.param(code, id=page.stem) for page, codes in zip(PAGES, found) for code in codes]


def commands():
    for block in blocks('sh'):
        for line in block.values[0].replace('\\\n', ' ').splitlines():
            program, *words = shlex.split(re.sub(r'\$\(.*?\)', 'X', line), comments=True) or ['']
            if program == 'mmsustain':
                yield words
            elif program == 'python' and words[0] in SCRIPTS:
                yield [SCRIPTS[words[0]], *words[1:]]


@pytest.mark.parametrize('code', blocks('python'))
def test_python(code, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv('BMC_PASSWORD', 'word')
    names = {}
    exec(code, names)
    for hook in [*names.get('custom_hooks', ()), *names.get('default_hooks', {}).values()]:
        assert hook.pop('type') == 'mmsustain.EnergyHook'
        mmsustain.EnergyHook(**hook)
    build_meters(names.get('meters'))


@pytest.mark.parametrize('words', list(commands()), ids=lambda words: words[0])
def test_commands_take_the_flags_shown(words):
    parser = argparse.ArgumentParser(allow_abbrev=False)
    import_module(f'mmsustain.cli.{words[0]}').add_arguments(parser)
    assert parser.parse_known_args(words[1:])[1] == []


@pytest.mark.parametrize('table', blocks('csv'))
def test_csv(table, tmp_path, report):
    (tmp_path / 'curves.csv').write_text(table)
    assert sorted(run['best'] for run in report(tmp_path / 'curves.csv')['runs']) == [0.7, 0.74]


@pytest.mark.parametrize('page', PAGES, ids=lambda page: page.stem)
def test_links_lead_to_files(page):
    targets = re.findall(r'\]\((?!https?:|#)([^)#]+)', page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
