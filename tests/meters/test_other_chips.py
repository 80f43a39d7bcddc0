"""Stand-ins shaped as amdsmi 7.0.2, zeus-apple-silicon 1.1.0 and the ina3221 driver answer."""

import os
import sys
import time
from types import SimpleNamespace

import pytest

from mmsustain import AmdMeter, AppleMeter, JetsonMeter, track
from mmsustain.meters import amd


@pytest.fixture
def amdsmi(monkeypatch):
    for name in ('HIP', 'ROCR', 'CUDA'):
        monkeypatch.delenv(f'{name}_VISIBLE_DEVICES', raising=False)
    fake = SimpleNamespace(
        name='Instinct MI300X',
        counter_w=300,
        AmdSmiException=RuntimeError,
        amdsmi_init=lambda: None,
        amdsmi_get_processor_handles=lambda: range(4),
        amdsmi_get_gpu_enumeration_info=lambda h: {'hip_id': 3 - h, 'hip_uuid': f'GPU-{h}f'},
        amdsmi_get_gpu_asic_info=lambda h: {'market_name': fake.name},
        amdsmi_get_gpu_device_bdf=str,
        amdsmi_get_gpu_process_list=lambda h: [{'pid': os.getpid() if h == 1 else 1}],
        amdsmi_get_power_info=lambda h: {
            'current_socket_power': 'N/A',
            'average_socket_power': 300,
        },
        amdsmi_get_energy_count=lambda h: {
            'energy_accumulator': int(time.monotonic() * fake.counter_w * 1e6 / 15.3),
            'counter_resolution': 15.3,
        },
    )
    monkeypatch.setitem(sys.modules, 'amdsmi', fake)
    return fake


def used(gpus):
    return [sensor.device.id for sensor in AmdMeter(gpus).open() if not sensor.standby]


def test_amd_cards_in_hips_order(amdsmi, monkeypatch):
    assert used('auto') == ['1']
    monkeypatch.setenv('ROCR_VISIBLE_DEVICES', '0,GPU-1f,3')
    assert used('visible') == ['3', '1', '0']
    monkeypatch.setenv('HIP_VISIBLE_DEVICES', '2')
    assert used('visible') == ['0']


def test_both_dies_of_an_mi250_are_one_card(amdsmi):
    amdsmi.name = 'Instinct MI250X'
    assert (used('visible'), used('auto')) == (['2', '0'], ['0'])


@pytest.mark.parametrize(('counter_w', 'trusted'), [(300, True), (3, False)])
def test_an_amd_counter_must_agree_with_power(amdsmi, monkeypatch, counter_w, trusted):
    monkeypatch.setattr(amd, '_TRIAL_S', 0.3)
    amdsmi.counter_w = counter_w
    read = AmdMeter('visible').open()[0].read
    assert read()[:2] == (None, 300)
    time.sleep(0.3)
    assert (read().counter_j is not None) == trusted


@pytest.mark.parametrize(
    ('rails', 'watts'),
    [
        ({'VDD_IN': 2000, 'VDD_CPU_GPU_CV': 800, 'VDD_SOC': 300}, 10),
        ({'VDD_GPU_SOC': 2000, 'VIN_SYS_5V0': 1000, 'VDDQ_VDD2_1V8AO': 400}, 15),
    ],
)
def test_jetson_adds_no_rail_twice(tmp_path, rails, watts):
    folder = tmp_path / 'ina3221/1-0040/hwmon/hwmon3'
    folder.mkdir(parents=True)
    (folder / 'in7_label').write_text('sum of shunt voltages\n')
    for channel, (name, milliamps) in enumerate(rails.items(), 1):
        (folder / f'in{channel}_label').write_text(f'{name}\n')
        (folder / f'in{channel}_input').write_text('5000\n')
        (folder / f'curr{channel}_input').write_text(f'{milliamps}\n')
    assert JetsonMeter(tmp_path).open()[0].read().power_w == pytest.approx(watts)


def test_a_jetson_with_no_known_rails_is_not_scored_on_its_cpu(tmp_path):
    with track(tmp_path / 'run', meters=[JetsonMeter(tmp_path)]) as run:
        assert run.log({'mIoU': 50}) == {}


def test_older_jetson(tmp_path):
    folder = tmp_path / 'ina3221x/6-0040/iio:device0'
    folder.mkdir(parents=True)
    for channel, (name, milliwatts) in enumerate({'POM_5V_IN': 4200, 'POM_5V_GPU': 900}.items()):
        (folder / f'rail_name_{channel}').write_text(name)
        (folder / f'in_power{channel}_input').write_text(str(milliwatts))
    assert JetsonMeter(tmp_path).open()[0].read().power_w == pytest.approx(4.2)


def test_apple_leaves_out_what_the_chip_lacks(monkeypatch):
    energy = SimpleNamespace(cpu_total_mj=5000, gpu_mj=9000, dram_mj=None, ane_mj=None)
    monitor = SimpleNamespace(get_cumulative_energy=lambda: energy)
    package = SimpleNamespace(AppleEnergyMonitor=lambda: monitor)
    monkeypatch.setitem(sys.modules, 'zeus_apple_silicon', package)
    assert {s.device.kind: s.read().counter_j for s in AppleMeter().open()} == {'cpu': 5, 'gpu': 9}
