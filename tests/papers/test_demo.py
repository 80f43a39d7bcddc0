import socket

import pytest

from mmsustain.cli import main
from mmsustain.engine.demo import new_folder
from tests.papers.conftest import report_rows, succeed, validations


@pytest.mark.parametrize(
    ('task', 'models', 'floor'),
    [('classification', 3, 0.9), ('segmentation', 2, 0.7), ('pose', 2, 0.9)],
)
def test_models_learn_offline_and_are_compared(task, models, floor, tmp_path, monkeypatch, capsys):
    addresses = []
    monkeypatch.setattr(socket.socket, 'connect', lambda _, address: addresses.append(address))
    assert main(['demo', task, '--work-dir', str(tmp_path)]) == 0
    assert not addresses

    comparison = capsys.readouterr().out.partition('FMS')[2]
    rows = report_rows(tmp_path)
    assert len(rows) == models
    for row in rows:
        curve = validations(row['path'])
        assert len(curve) >= 16
        assert curve[0]['sustain/FMS'] < 100 * floor < 100 * row['best']
        assert row['name'] in comparison


def test_a_second_demo_keeps_the_first(tmp_path):
    assert [new_folder(tmp_path, 'pose').name for _ in range(3)] == ['pose', 'pose-2', 'pose-3']


def test_a_work_dir_that_is_a_file_gets_one_line(tmp_path, capsys):
    (tmp_path / 'file').touch()
    assert main(['demo', '--work-dir', str(tmp_path / 'file')]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert '--work-dir' in line


def test_help_imports_nothing_heavy():
    script = 'import sys, mmsustain.cli.demo; print({"torch", "numpy"} & sys.modules.keys())'
    assert succeed('-c', script).strip() == 'set()'
