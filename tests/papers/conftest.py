from pathlib import Path

import pytest

from mmsustain.engine import mmcv_ops, rehearsal

ROOT = Path(__file__).resolve().parents[2]
CONFIGS = ROOT / 'configs'


@pytest.fixture(scope='session')
def rehearsal_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp('rehearsal')
    rehearsal.write_rehearsal_data(folder)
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
