import json
import subprocess
import sys
from pathlib import Path

import pytest

from mmsustain.datasets.samples import write_sample
from mmsustain.engine import mmcv_ops, rehearsal

ROOT = Path(__file__).resolve().parents[2]
CONFIGS = ROOT / 'configs'
TOOLS = ROOT / 'tools'


def python(*arguments):
    return subprocess.run([sys.executable, *map(str, arguments)], capture_output=True, text=True)


def succeed(*arguments):
    result = python(*arguments)
    assert result.returncode == 0, result.stdout[-2000:] + result.stderr[-2000:]
    return result.stdout


def report_rows(*arguments):
    return json.loads(succeed(TOOLS / 'asc_report.py', *arguments, '--json'))['runs']


def validations(work_dir):
    logs = sorted(Path(work_dir).glob('*/vis_data/scalars.json'))
    rows = [json.loads(line) for log in logs for line in log.read_text().splitlines()]
    return [row for row in rows if 'sustain/FMS' in row]


@pytest.fixture(scope='session')
def rehearsal_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp('rehearsal')
    rehearsal.write_rehearsal_data(folder)
    for name in ('digits', 'cityscapes', 'ap10k'):
        write_sample(name, folder / 'data' / 'demo' / name)
    return folder


@pytest.fixture
def with_data(rehearsal_folder, monkeypatch):
    """Work in a folder whose data/ holds every dataset."""
    monkeypatch.chdir(rehearsal_folder)


@pytest.fixture
def toolboxes(tmp_path, monkeypatch):
    """Work in an empty folder, with every toolbox importable."""
    mmcv_ops.enable()
    monkeypatch.chdir(tmp_path)
