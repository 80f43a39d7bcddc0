"""The real pynvml over the simulated driver."""

import os
import subprocess
import sys
import threading
import time

import pytest

from mmsustain import NvmlMeter, track
from mmsustain.record.reader import read_record
from tests.simulator.driver import GPU_IS_LOST, TICK_S, uuid

VISIBLE = [dict(type='NvmlMeter', gpus='visible')]


def chosen(gpus='visible'):
    meter = NvmlMeter(gpus)
    sensors = meter.open()
    meter.close()
    return [sensor.device.id for sensor in sensors if not sensor.standby]


def measure(driver, tmp_path, job, meters=VISIBLE):
    """The run, its joules, and the least and the most that the truth can have been."""
    before_j = driver.true_j()
    with track(tmp_path, meters=meters) as run:
        began_j = driver.true_j()
        job(run)
        least_j = driver.true_j() - began_j
    return run, run.total_kwh * 3.6e6, least_j, driver.true_j() - before_j


@pytest.mark.parametrize(
    ('setting', 'cards'),
    [
        (None, [0, 1, 2, 3]),
        ('', []),
        ('-1', []),
        ('NoDevFiles', []),
        ('2', [2]),
        ('3, 1', [3, 1]),
        ('0,2,-1,1', [0, 2]),
        ('1,9,2', [1]),
        (f'{uuid(2)},{uuid(0)}', [2, 0]),
        (uuid(1)[:8], [1]),
        ('GPU-0', []),
        (uuid(3, 'MIG'), [3]),
        (f'MIG-{uuid(3)}/1/0,MIG-{uuid(3)}/2/0', [3]),
    ],
)
def test_every_form_of_cuda_visible_devices(driver, monkeypatch, setting, cards):
    driver.plug(250, 250, 250, 250).mig = 1
    if setting is not None:
        monkeypatch.setenv('CUDA_VISIBLE_DEVICES', setting)
    assert chosen() == [uuid(card) for card in cards]


def test_an_index_among_unlike_cards_is_not_guessed(driver, monkeypatch):
    driver.plug(250, 250).name = b'Faster'
    monkeypatch.setenv('CUDA_VISIBLE_DEVICES', '0')
    with pytest.raises(Exception, match='PCI_BUS_ID'):
        chosen()
    monkeypatch.setenv('CUDA_DEVICE_ORDER', 'PCI_BUS_ID')
    assert chosen() == [uuid(0)]


def test_auto_takes_the_cards_that_the_job_uses(driver):
    driver.plug(250, 250, 250)
    driver.cards[0].pids[0], driver.cards[2].pids[0] = 1, os.getpid()
    assert chosen('auto') == [uuid(2)]
    assert chosen([uuid(1)]) == [uuid(1)]


def test_in_a_container_cuda_says_which_card_is_ours(driver):
    driver.plug(250, 250, 250)
    driver.cuda_started, driver.cards[1].context = 1, 1
    driver.cards[1].pids[0] = 4_000_000  # our own process, as the host numbers it
    code = (
        'import ctypes, mmsustain; ctypes.CDLL("libcuda.so.1")\n'
        'for s in mmsustain.NvmlMeter().open():\n'
        '    s.standby or print(s.device.id, s.read().other_processes)'
    )
    assert subprocess.check_output([sys.executable, '-c', code], text=True) == f'{uuid(1)} 0\n'


@pytest.mark.parametrize('traits', [{}, {'counter': 0}, {'counter': 0, 'power': 0}])
def test_four_cards_under_a_changing_load(driver, tmp_path, traits):
    driver.plug(250, 250, 250, 250, **traits)

    def job(run):
        for watts in (100, 250):
            time.sleep(0.6)
            driver.cards[0].set_watts(watts)
        time.sleep(0.6)

    run, joules, least_j, most_j = measure(driver, tmp_path, job)
    assert least_j - 1000 * TICK_S <= joules <= most_j + 1000 * TICK_S
    assert run.basis == 'measured'


def test_a_window_of_30_ms(driver, tmp_path):
    driver.plug(250)
    for _ in range(5):
        _, joules, least_j, most_j = measure(driver, tmp_path, lambda _: time.sleep(0.03))
        slack_j = 0 if most_j < 3 * TICK_S * 250 else TICK_S * 250  # a stalled machine
        assert 0.99 * least_j - slack_j <= joules <= most_j + slack_j


@pytest.mark.parametrize('fault', ['reset', 'lost', 'hung'])
def test_a_fault_costs_no_energy_and_one_warning(driver, tmp_path, capsys, fault):
    card = driver.plug(250)

    def job(run):
        time.sleep(0.5)
        if fault == 'reset':
            card.reset_counter()
        card.error, card.hang_s = GPU_IS_LOST * (fault == 'lost'), 5 * (fault == 'hung')
        for _ in range(5):
            time.sleep(0.1)
            with run.phase('val'):
                pass

    run, joules, least_j, most_j = measure(driver, tmp_path, job)
    assert 0.85 * least_j <= joules <= 1.15 * most_j
    assert run.basis == ('measured' if fault == 'reset' else 'mixed')
    assert capsys.readouterr().err.count('gave no reading') == (fault != 'reset')
    card.hang_s = 0


def test_a_card_is_billed_from_its_first_use(driver, tmp_path):
    card = driver.plug(250, 250)

    def job(run):
        time.sleep(0.1)
        card.pids[0] = os.getpid()
        time.sleep(0.6)

    run, *_ = measure(driver, tmp_path, job, meters=None)
    totals = {t.device.id: t.joules for t in read_record(run.record_path).history.device_totals()}
    assert uuid(0) not in totals
    assert totals[uuid(1)] >= 250 * (0.6 - TICK_S)


def test_a_card_with_no_sensor_leaves_the_run_unscored(driver, tmp_path, capsys):
    driver.plug(250, counter=0, power=0, field=0)
    with track(tmp_path, meters=VISIBLE) as run:
        assert run.log({'mIoU': 50}) == {}
    assert 'FixedPowerMeter' in capsys.readouterr().err


def test_gh200_counts_its_cpu_once(driver, tmp_path):
    driver.plug(500, c2c=1)
    with track(tmp_path) as run:
        sum(range(3_000_000))
    totals = read_record(run.record_path).history.device_totals()
    assert [total.device.kind for total in totals] == ['module']


def test_a_shared_card_is_marked(driver, tmp_path, report):
    card = driver.plug(250)
    card.pids[0], card.pids[1] = os.getpid(), 1
    with track(tmp_path) as run:
        run.log({'mIoU': 50})
    result = report(tmp_path)
    assert result['runs'][0]['shared_gpu']
    assert 'shared GPU' in result['comparisons'][0]['verdict']['sentences'][-1]


def test_the_training_thread_reads_no_sensor(driver, tmp_path):
    driver.plug(250)
    meter, readers = NvmlMeter('visible'), set()
    sensor = meter.open()[0]
    spied = sensor._replace(read=lambda: readers.add(threading.current_thread()) or sensor.read())
    meter.open = lambda: [spied]
    with track(tmp_path, meters=[meter], interval=1) as run, run.phase('val'):
        run.step()
    assert readers and threading.current_thread() not in readers


def test_a_missing_driver_is_named_with_its_fix(driver, tmp_path, capsys):
    driver.init_error = 18
    with track(tmp_path) as run:
        assert 'sustain/FMS' in run.log({'mIoU': 50})
    assert 'reboot' in capsys.readouterr().err.splitlines()[0]


def test_a_budget_holds_when_the_load_rises_between_two_polls_of_a_costly_counter(tmp_path, driver):
    driver.behave_like_an_h200()
    card = driver.plug(120)
    budget_j = 900
    with track(tmp_path, meters=[NvmlMeter('visible')], budget_kwh=budget_j / 3.6e6) as run:
        start_j, start_s = card.true_j(), time.monotonic()
        while not run.budget_spent:
            if time.monotonic() - start_s > 3 and not card.latest:
                card.set_watts(700)
            time.sleep(0.01)
            run.step()
        spent_j = card.true_j() - start_j
    assert spent_j == pytest.approx(budget_j, abs=700 * 3 * TICK_S)


def test_power_is_read_again_once_its_average_has_left_the_last_phase(tmp_path, driver):
    driver.behave_like_an_h200()
    card = driver.plug(120)
    with track(tmp_path, meters=VISIBLE) as run:
        with run.phase('val'):
            time.sleep(3)
        card.set_watts(700)
        time.sleep(1.6)
        shown_w = run._tracker.live_watts()
    assert shown_w == pytest.approx(700, rel=0.02)
