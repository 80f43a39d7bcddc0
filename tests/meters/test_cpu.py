import resource
import subprocess
import sys
import time
from pathlib import Path

import pytest

from mmsustain import CpuTimeMeter, RaplMeter, track
from tests.simulator.powercap import Powercap

BURN = 'import time\nwhile time.process_time() < {}: pass'


def joules_of(run):
    return run.total_kwh * 3.6e6


def test_rapl_counts_each_package_and_dram_once(tmp_path):
    powercap = Powercap(tmp_path)
    for folder, name, start_j in [
        ('intel-rapl:0', 'package-0-die-0', 0),
        ('intel-rapl:0/intel-rapl:0:0', 'core', 0),
        ('intel-rapl:0/intel-rapl:0:1', 'dram', 0),
        ('intel-rapl:1', 'psys', 0),
        ('intel-rapl:2', 'package-0-die-1', 0),  # a mirror
        ('intel-rapl:3', 'package-1', 0),
        ('intel-rapl:4', 'package-0-die-2', 5000),
        ('intel-rapl-mmio:0', 'package-0', 0),
    ]:
        powercap.add(folder, name, 1, start_j=start_j)
    (tmp_path / 'intel-rapl:0:1').symlink_to(tmp_path / 'intel-rapl:0/intel-rapl:0:1')
    with powercap:
        found = [sensor.device.id[len('intel-rapl:') :] for sensor in RaplMeter(tmp_path).open()]
    assert found == ['0', '0:1', '3', '4']


def test_no_wrap_is_missed_in_a_long_step(tmp_path):
    powercap = Powercap(tmp_path)
    powercap.add('intel-rapl:0', 'package-0', 100, wrap_j=70)
    with powercap, track(tmp_path / 'run', meters=[RaplMeter(tmp_path, 'node')]) as run:
        began_s = time.monotonic()
        time.sleep(2.5)
        elapsed_s = time.monotonic() - began_s
    assert joules_of(run) == pytest.approx(100 * elapsed_s, rel=0.1)


def test_a_sleeping_job_is_not_billed_for_its_neighbour(tmp_path):
    powercap = Powercap(tmp_path)
    powercap.add('intel-rapl:0', 'package-0', 100)
    # Both are children of this process, so neither is in the other's tree.
    neighbour = subprocess.Popen([sys.executable, '-c', BURN.format(30)])
    job = (
        'import mmsustain, time\n'
        f'meters = [mmsustain.RaplMeter({str(tmp_path)!r})]\n'
        f'with mmsustain.track({str(tmp_path / "run")!r}, meters=meters) as run: time.sleep(2)\n'
        'print(run.total_kwh * 3.6e6)'
    )
    try:
        with powercap:
            joules = float(subprocess.check_output([sys.executable, '-c', job]))
    finally:
        neighbour.kill()
        neighbour.wait()
    assert joules < 0.1 * 200


def test_the_model_counts_the_whole_tree_living_or_not(tmp_path):
    def cpu_s():
        usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
        return sum(usage.ru_utime + usage.ru_stime for usage in usages)

    grandchild = (
        f'import subprocess, sys; subprocess.run([sys.executable, "-c", {BURN.format(0.4)!r}])'
    )
    with track(tmp_path, meters=[CpuTimeMeter(10)]) as run:
        before_s = cpu_s()
        subprocess.run([sys.executable, '-c', grandchild], check=True)
        for _ in range(5):
            subprocess.run([sys.executable, '-c', BURN.format(0.04)], check=True)
        spent_s = cpu_s() - before_s
    assert joules_of(run) == pytest.approx(10 * spent_s, rel=0.15)
    assert run.basis == 'modelled'


def test_root_only_rapl_gives_the_model_and_the_fix(tmp_path, monkeypatch, capsys, command):
    Powercap(tmp_path).add('intel-rapl:0', 'package-0', 100)
    read_bytes = Path.read_bytes

    def as_a_user(path):  # root, which runs CI, is refused nothing
        if path.name == 'energy_uj':
            raise PermissionError
        return read_bytes(path)

    monkeypatch.setattr(Path, 'read_bytes', as_a_user)
    with track(tmp_path / 'run', meters=[RaplMeter(tmp_path)]) as run:
        sum(range(1_000_000))
    assert run.basis == 'modelled' and joules_of(run) > 0
    assert 'root only' in capsys.readouterr().err
    assert '70-rapl.rules' in command('doctor', '--meter', 'RaplMeter', f'root={tmp_path}')[1]


def test_doctor_offers_no_mount_in_a_virtual_machine(tmp_path, monkeypatch, command):
    monkeypatch.setattr('mmsustain.tracking.doctor.cpu_info', lambda _: 'fpu hypervisor sse')
    output = command('doctor', '--meter', 'RaplMeter', f'root={tmp_path}')[1]
    assert 'virtual machine has no RAPL' in output and 'Docker' not in output
