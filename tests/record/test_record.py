import errno
import io
import json
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from mmsustain import FixedPowerMeter, track
from mmsustain.meters.base import Device
from mmsustain.record import writer
from mmsustain.record.history import History
from mmsustain.record.reader import read_readings, read_record, records_in
from mmsustain.record.tally import Tally
from mmsustain.record.writer import Reading, RecordWriter

STORED = Path(__file__).with_name('format_1')
METERS = [FixedPowerMeter(100)]


def test_any_torn_end_reads(tmp_path):
    with track(tmp_path, meters=METERS, interval=1) as run:
        for value in (10, 20, 30):
            time.sleep(0.02)
            run.step()
            run.log({'mIoU': value})
    whole = run.record_path.read_bytes()
    for size in range(whole.index(b'\n') + 1, len(whole), 7):
        run.record_path.write_bytes(whole[:size] + b'\0' * (size % 2))
        record, lines = read_record(run.record_path), whole[:size].split(b'\n')[:-1]
        assert len(record.history.validations) == sum(b'"validation"' in line for line in lines)
        assert record.status != 'finished'


def test_sigkill_loses_one_interval_at_most(tmp_path):
    job = (
        'import mmsustain, time\n'
        f'with mmsustain.track({str(tmp_path)!r}, interval=20) as run:\n'
        '    for step in range(1, 71): time.sleep(0.02); run.step()\n'
        '    print(flush=True); time.sleep(60)'
    )
    with subprocess.Popen([sys.executable, '-c', job], stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        assert read_record(records_in(tmp_path)[0]).status == 'running'
        process.send_signal(signal.SIGKILL)
    record = read_record(records_in(tmp_path)[0])
    assert (record.status, 70 - 20 <= record.history.iteration <= 70) == ('interrupted', True)


def test_readings_keep_up_with_a_change_of_pace(tmp_path):
    with track(tmp_path, meters=METERS, interval=20) as run:
        for step in range(160):
            time.sleep(0.03 if step < 60 else 0.005)
            run.step()
    iterations = [reading.iteration for reading in read_readings(read_record(run.record_path))]
    assert max(b - a for a, b in zip(iterations, iterations[1:])) <= 30  # a stall may add some


def test_a_full_disk_costs_one_warning_and_the_record_catches_up(tmp_path, monkeypatch, capsys):
    room = [1500]

    class SmallDisk(io.FileIO):
        def write(self, data):
            if not room[0]:
                raise OSError(errno.ENOSPC, 'No space left on device')
            written = super().write(data[: room[0]])
            room[0] -= written
            return written

    monkeypatch.setattr(writer, 'FileIO', SmallDisk)
    with track(tmp_path, meters=METERS, interval=1) as run:
        for value in range(20):
            time.sleep(0.02)
            run.step()
            run.log({'mIoU': value})
        room[0] = 10**6
    assert capsys.readouterr().err.count('No space left') == 1
    assert len(read_record(run.record_path).history.validations) == 20


def test_a_work_dir_that_cannot_be_made_stops_nothing(tmp_path, capsys):
    (tmp_path / 'file').touch()
    with track(tmp_path / 'file/run', meters=METERS) as run:
        assert run.log({'mIoU': 50})['sustain/ASC'] == pytest.approx(50)
    assert capsys.readouterr().err.count('cannot write') == 1


def test_a_week_on_eight_gpus_is_under_20_mib_and_a_kill_still_loses_nothing(tmp_path):
    devices = [Device(f'{index}', 'gpu', 'card', 'NvmlMeter') for index in range(12)]
    history = History(lineage=['a'], tallies={'a': Tally.empty(devices)})
    record = RecordWriter(tmp_path / 'week.energy.jsonl', pytest.fail)
    header = {'format': 1, 'host': '', 'settings': {}, 'history': history.to_plain()}
    record.write_event('start', header)
    for second in range(7, 7 * 24 * 3600 + 1, 7):
        seconds = {'train': second * 0.9, 'val': second * 0.09, 'other': second * 0.01}
        joules = {phase: [s * 301.234567] * 12 for phase, s in seconds.items()}
        tally = Tally(devices, None, seconds, joules, [0] * 12, [], [])
        record.write_reading(Reading(second * 100, 'train', tally))
    assert sum(file.stat().st_size for file in tmp_path.iterdir()) < 20 * 2**20
    assert read_record(record.path).history.iteration == 7 * 24 * 3600 * 100
    record.close()


def test_it_names_the_hardware_and_software_and_traces_power(driver, tmp_path):
    driver.plug(250)
    with track(tmp_path, meters=[dict(type='NvmlMeter', gpus='visible')]) as run:
        time.sleep(2.3)
    record = read_record(run.record_path)
    assert record.header['software']['python'] == sys.version.split()[0]
    assert record.history.device_totals()[0].device.name == 'Simulated GPU'
    assert len(read_readings(record)) >= 3  # with no step at all


def test_newer_and_damaged_records_are_named_and_the_rest_reported(tmp_path, report):
    for name in ('good', 'newer', 'damaged', 'empty'):
        with track(tmp_path / name, meters=METERS) as run:
            run.log({'mIoU': 50})
        text = run.record_path.read_text()
        changed = {
            'newer': text.replace('"format":1', '"format":2'),
            'damaged': text.replace('"metrics"', 'metrics'),
            'empty': '',
        }
        run.record_path.write_text(changed.get(name, text))
    result = report(tmp_path)
    assert [run['name'] for run in result['runs']] == ['good']
    causes = ('is damaged', 'no whole first line', 'upgrade mmsustain')
    assert all(cause in problem for cause, problem in zip(causes, result['problems']))
    assert len(result['problems']) == 3


def test_files_stored_in_format_1_open_whole(tmp_path, report):
    """Never regenerate these: they stand for what users have stored."""
    shutil.copytree(STORED, tmp_path / 'stored')
    row = report(tmp_path / 'stored')['runs'][0]
    assert (row['status'], row['best_iter'], row['iterations']) == ('finished', 64, 128)
    assert row['total_kwh'] * 3.6e6 == pytest.approx(100 * row['seconds'], rel=1e-3)
    assert row['kwh_by_phase']['lost'] > 0
    history = read_record(STORED / 'run.energy.jsonl').history
    assert [each.iteration for each in history.validations] == [32, 64, 96, 128]

    calibrated = report(tmp_path / 'stored', '--calibration', STORED / 'calibration.json')['runs'][
        0
    ]
    assert calibrated['total_kwh'] == pytest.approx(row['total_kwh'] * (1.1 + 50 / 100))

    state = json.loads((STORED / 'checkpoint_state.json').read_text())
    state.pop('scoring')
    assert History.from_plain(state).to_plain() == state
