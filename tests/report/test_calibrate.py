import json
import time
from datetime import datetime, timedelta, timezone

import numpy as np
import pytest

from mmsustain import FixedPowerMeter, track
from mmsustain.tracking import sweep
from mmsustain.tracking.fit import Windows, held_out_errors
from tests.simulator.records import START_S, write_steps
from tests.simulator.servers import PASSWORD, wall_server

GAIN, IDLE_W = 1.15, 80
LOADS_W = np.repeat(np.random.default_rng(1).uniform(60, 400, 24), 60)  # for each second
SECONDS = np.arange(-5, len(LOADS_W) + 5)
WALL_W = GAIN * LOADS_W[SECONDS.clip(0, len(LOADS_W) - 1)] + IDLE_W


def stamp(second, hours=0):
    return datetime.fromtimestamp(START_S + second + 0.5, timezone(timedelta(hours=hours)))


FORMS = {
    'plain': ('time,power_w', lambda s, w, j: f'{START_S + s + 0.5},{w}'),
    'milliseconds': (
        'Timestamp\tPower (kW)',
        lambda s, w, j: f'{(START_S + s) * 1000 + 500}\t{w / 1000}',
    ),
    'zone': (
        'Meter 7\n\ntime,volts,Power [W]',
        lambda s, w, j: f'{stamp(s, 5.5).isoformat()},230,{w}',
    ),
    'german': (
        'Date;Time;Active_Power',
        lambda s, w, j: f'{stamp(s):%d.%m.%Y;%H:%M:%S};{w:.2f}'.replace('.', ',').replace(
            ',', '.', 2
        ),
    ),
    'american': ('time,watts', lambda s, w, j: f'{stamp(s):%m/%d/%y %I:%M:%S %p},{w}'),
    'nanoseconds': ('time,power', lambda s, w, j: f'{(START_S + s) * 10**9},{w} W'),
    'dropouts': ('time,power_mW', lambda s, w, j: f'{START_S + s + 0.5},{w * 1e3 * (s % 10 != 5)}'),
    'energy': ('time,energy_kwh', lambda s, w, j: f'{START_S + s + 1},{j / 3.6e6}'),
}


@pytest.fixture
def runs(tmp_path, monkeypatch):
    monkeypatch.setenv('TZ', 'UTC')
    time.tzset()
    for run, loads_w in enumerate(np.split(LOADS_W, 4)):
        steps = [
            ('train', 1, watts, second, {'mIoU': 5} if second == 99 else None)
            for second, watts in enumerate(loads_w)
        ]
        write_steps(tmp_path / f'runs/{run}', steps, start_s=START_S + 360 * run)
    yield tmp_path / 'runs'
    monkeypatch.undo()
    time.tzset()


def flags(runs, form='plain', shift_s=0, wall_w=WALL_W):
    header, line = FORMS[form]
    lines = map(line, (SECONDS + shift_s).tolist(), wall_w, wall_w.cumsum())
    (runs / 'wall.csv').write_text('\n'.join([header, *lines]))
    return 'calibrate', runs, '--reference', runs / 'wall.csv', '--out', runs / 'fit.json'


@pytest.mark.parametrize('form', FORMS)
def test_the_line_is_recovered_from_each_form_of_export(runs, command, form):
    status, output, errors = command(*flags(runs, form))
    assert status == 0 and 'held-out error' in output, errors
    fitted = json.loads((runs / 'fit.json').read_text())
    assert (fitted['gain'], fitted['idle_w']) == pytest.approx((GAIN, IDLE_W), rel=0.04)
    assert fitted['held_out_error'] < 0.005


def test_columns_can_be_named_and_summed(runs, command, refused, monkeypatch):
    form = 'Zeit,L1,L2', lambda s, w, j: f'{START_S + s},{w / 2000},{w / 2000}'
    monkeypatch.setitem(FORMS, 'phases', form)
    arguments = (*flags(runs, 'phases'), '--time-column', 'Zeit', '--column', 'L1', 'L2')
    assert '--unit' in refused(*arguments)
    assert 'less than its parts' in refused(*arguments, '--unit', 'W')
    assert command(*arguments, '--unit', 'kW')[0] == 0
    assert json.loads((runs / 'fit.json').read_text())['gain'] == pytest.approx(GAIN, rel=0.04)


def test_a_poor_fit_is_not_written(runs, refused):
    drifting_w = WALL_W * np.where(SECONDS // 360 % 2, 1.2, 1)
    assert 'held-out' in refused(*flags(runs, wall_w=drifting_w))


def test_a_sweep_needs_an_answer_first(tmp_path, refused):
    with wall_server() as server:
        meter = ('--meter', 'ShellyMeter', f'url={server.url}')
        assert '401' in refused('calibrate', tmp_path, '--sweep', *meter, '--out', 'fit.json')


def test_the_held_out_error_is_of_data_that_the_fit_never_saw():
    sensor_j = np.array([100.0, 200, 300, 400])
    wall_j = (2 * sensor_j + 50) * [1, 1, 1, 1.1]
    errors = held_out_errors(Windows(sensor_j, np.ones(4), wall_j, np.arange(4)))
    assert errors[-1] == pytest.approx(1 / 1.1 - 1)


def test_a_time_zone_offset_is_named_and_can_be_undone(runs, refused, command):
    arguments = flags(runs, shift_s=2 * 3600)
    message = refused(*arguments)
    assert 'does not overlap' in message and '--shift-hours -2' in message
    assert command(*arguments, '--shift-hours', -2)[0] == 0
    assert '--shift-hours -0.25' in refused(*flags(runs, shift_s=900))  # it overlaps, wrongly
    assert 'export the time of the runs' in refused(*flags(runs, shift_s=10**6))


def test_what_cannot_tell_gain_from_idle_is_refused(runs, refused):
    noise_w = np.random.default_rng(0).uniform(200, 300, len(WALL_W))
    assert 'does not follow' in refused(*flags(runs, wall_w=noise_w))
    write_steps(runs / 'steady', [('train', 1, 250, second, None) for second in range(600)])
    assert 'hardly varies' in refused('calibrate', runs / 'steady', *flags(runs)[2:])
    assert not (runs / 'fit.json').exists()


def test_the_report_applies_it_but_not_to_other_hardware(runs, command, report, refused):
    command(*flags(runs))
    (row,) = report(runs / '0', '--calibration', runs / 'fit.json')['runs']
    true_kwh = [(GAIN * LOADS_W[:s].sum() + IDLE_W * s) / 3.6e6 for s in (100, 360)]
    assert [row['kwh_at_best'], row['total_kwh']] == pytest.approx(true_kwh, rel=0.005)
    assert row['basis'] == 'calibrated'
    write_steps(runs / 'other', [('train', 1, 250, 1, None)], gpu='Other card')
    assert 'other hardware' in refused('report', runs / 'other', '--calibration', runs / 'fit.json')
    assert 'differ in hardware' in refused(*flags(runs))


def test_a_sweep_beside_a_live_meter_then_calibrates_track(tmp_path, driver, command, monkeypatch):
    card, driver.tick_s = driver.plug(50), 0
    loads = iter(sweep.LOADS)

    class Loads:  # the simulated card cannot feel the work, so it is told the load
        def __iter__(self):
            for load in loads:
                card.set_watts(50 + 300 * load)
                yield load

    monkeypatch.setattr(sweep, 'LOADS', Loads())
    monkeypatch.setenv('PLUG', PASSWORD)
    gpu = ('--meter', 'NvmlMeter', 'gpus=visible')
    with wall_server(lambda: GAIN * card.changes[card.latest].watts + IDLE_W) as server:
        plug = (
            '--meter',
            'TasmotaMeter',
            f'url={server.url}',
            'password_env=PLUG',
            'period_s=0.02',
        )
        assert (
            command(
                'calibrate', tmp_path, '--sweep', 1.5, *gpu, *plug, '--out', tmp_path / 'fit.json'
            )[0]
            == 0
        )

    card.set_watts(200)
    meters = [dict(type='NvmlMeter', gpus='visible')]
    with track(tmp_path / 'run', meters=meters, calibration=tmp_path / 'fit.json') as run:
        began_s = time.monotonic()
        time.sleep(1)
        true_j = (GAIN * 200 + IDLE_W) * (time.monotonic() - began_s)
    assert (run.basis, run.total_kwh * 3.6e6) == ('calibrated', pytest.approx(true_j, rel=0.06))
    with pytest.raises(ValueError, match='other hardware'):
        track(tmp_path, meters=[FixedPowerMeter(5)], calibration=tmp_path / 'fit.json').__enter__()
