import math
import re
import subprocess
import sys
import threading

import numpy as np
import pytest
import torch
from mmengine.runner import FlexibleRunner

import mmsustain
from mmsustain.engine.internals import forget_visualizers
from mmsustain.tracking.tracker import Tracker
from tests.engine import toy

loops = pytest.mark.parametrize('by_epoch', [False, True])
EVALUATOR = dict(type='mmsustain.SustainabilityEvaluator', metrics=[dict(type='Right')])


def same_weights(first, second):
    return all(map(torch.equal, first.model.parameters(), second.model.parameters()))


@loops
def test_the_logs_hold_the_keys_and_the_report_agrees(tmp_path, by_epoch, report):
    runner = toy.train(tmp_path, by_epoch, hook={'alpha': 2000}, model__val_s=0.05)
    log, rows = toy.log_of(tmp_path), toy.scalars_of(tmp_path)
    assert re.search(r'\(train\).*energy_Wh: .*power_W: 3600\.0000', log)
    assert re.search(
        r'\(val\).*top1: .*sustain/FMS: .*sustain/ASC: .*sustain/Wh: .*sustain/KEI', log
    )
    assert re.search(
        r'kWh in all, modelled\n.*by phase.*\n.*by device.*\n.*CO2e.*\n.*FMS.*ASC', log
    )
    shown_wh = [row['energy_Wh'] for row in rows if 'energy_Wh' in row]
    assert len(shown_wh) == 16 and (np.diff(shown_wh) > 0).all()

    validations = [row for row in rows if 'sustain/FMS' in row]
    top1, wh = (
        np.array([row[key] for row in validations]) for key in ('accuracy/top1', 'sustain/Wh')
    )
    best = validations[top1.argmax()]
    p, e = top1.max() / 100, math.exp(-2 * best['sustain/Wh'])
    assert best['sustain/FMS'] == pytest.approx(200 * p * e / (p + e))
    assert best['sustain/KEI'] == pytest.approx(best['accuracy/kappa'] / best['sustain/Wh'] * 1000)
    assert validations[-1]['sustain/ASC'] == pytest.approx(np.diff(wh, prepend=0) @ top1 / wh[-1])

    row = report(tmp_path)['runs'][0]
    logged = (best['sustain/FMS'], validations[-1]['sustain/ASC'], wh[-1] / 10)
    assert (100 * row['fms'], 100 * row['asc'], 100 * row['train_kwh']) == pytest.approx(logged)
    assert row['kwh_by_phase']['val'] >= 4 * 0.05 / 1000
    assert (row['parameters'], row['iterations']) == (4 * 8 + 8 + 8 * 2 + 2, runner.iter)


@loops
@pytest.mark.parametrize('hook', [{}, {'meters': None}, {'budget_kwh': 1}])
def test_the_weights_are_bit_identical(tmp_path, by_epoch, hook):
    assert same_weights(
        toy.train(tmp_path / 'with', by_epoch, hook=hook),
        toy.train(tmp_path / 'without', by_epoch, hook=False),
    )


def test_the_first_lines_never_show_0_w(tmp_path):
    toy.train(tmp_path, iterations=32, hook={'meters': [dict(type='CpuTimeMeter')]})
    rows = [row for row in toy.scalars_of(tmp_path) if 'power_W' in row]
    assert len(rows) == 4 and all(row['power_W'] > 0 < row['energy_Wh'] for row in rows)


def test_the_logged_energy_never_falls_when_a_poll_finds_the_load_gone(tmp_path, driver):
    driver.behave_like_an_h200()
    card = driver.plug(700)
    meters = [dict(type='NvmlMeter', gpus='visible')]
    cfg = toy.config(tmp_path, iterations=96, every=96, hook={'meters': meters}, model__step_s=0.03)
    runner = toy.build(cfg)
    threading.Timer(1.5, card.set_watts, [10]).start()
    runner.train()
    shown_wh = [row['energy_Wh'] for row in toy.scalars_of(tmp_path) if 'energy_Wh' in row]
    assert len(shown_wh) == 12 and (np.diff(shown_wh) >= 0).all()


def test_cuda_is_never_synchronised(tmp_path, monkeypatch):
    monkeypatch.setattr(torch.cuda, 'synchronize', lambda *_: pytest.fail('synchronised'))
    assert toy.train(tmp_path, hook={'meters': None, 'budget_kwh': 1}).iter == 128


@pytest.mark.parametrize('method', ['__init__', 'catch_up', 'enter', 'validate', 'finish'])
def test_no_fault_of_ours_stops_training(tmp_path, monkeypatch, method):
    monkeypatch.setattr(Tracker, method, lambda *_, **__: 1 / 0)
    best = dict(save_best='sustain/FMS', rule='greater')
    runner = toy.train(tmp_path / 'with', default_hooks__checkpoint=best)
    assert toy.log_of(tmp_path / 'with').count('measuring has stopped') == 1
    assert same_weights(runner, toy.train(tmp_path / 'without', hook=False))


def test_an_error_in_training_closes_the_record(tmp_path, monkeypatch, report):
    monkeypatch.setattr(toy.Right, 'compute_metrics', lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        toy.train(tmp_path)
    assert not [thread for thread in threading.enumerate() if thread.name == 'mmsustain-record']
    assert report(tmp_path)['runs'][0]['status'] == 'interrupted'


def test_an_absent_score_is_not_repeated_from_before(tmp_path, monkeypatch):
    values = iter([50, math.nan, 70, 80])
    monkeypatch.setattr(toy.Right, 'compute_metrics', lambda *_: {'top1': next(values)})
    toy.train(tmp_path, default_hooks__checkpoint=dict(save_best='sustain/ASC', rule='greater'))
    rows = [row for row in toy.scalars_of(tmp_path) if 'accuracy/top1' in row]
    assert ['sustain/FMS' in row for row in rows] == [True, False, True, True]
    assert list(tmp_path.glob('best_sustain_ASC_iter_*.pth'))


def test_an_unknown_metric(tmp_path, report):
    toy.train(tmp_path, val_evaluator__prefix='mine')
    toy.train(tmp_path / 'named', val_evaluator__prefix='mine', hook={'metric': 'top1'})
    assert toy.log_of(tmp_path / 'named').count('set metric_range') == 1
    assert report(tmp_path / 'named', '--metric-range', 0, 100)['runs'][0]['best'] > 0.8


def test_the_evaluator_names_the_scoring(tmp_path, report):
    evaluator = dict(EVALUATOR, _delete_=True, metric='kappa', beta=2)
    toy.train(tmp_path, val_evaluator=evaluator, hook={'beta': 2, 'alpha': 3, 'priority': 'LOW'})
    assert 'sustain/FMS' in toy.log_of(tmp_path)
    settings = report(tmp_path)['settings']
    assert (settings['metric'], settings['alpha'], settings['beta']) == ('accuracy/kappa', 3, 2)


def test_the_evaluator_alone_says_what_is_missing(tmp_path):
    toy.train(tmp_path, val_evaluator=dict(EVALUATOR, _delete_=True), hook=False)
    assert toy.log_of(tmp_path).count('mmsustain.EnergyHook') == 1


@pytest.mark.parametrize(
    ('changes', 'named'),
    [
        (dict(val_evaluator=dict(EVALUATOR, alpha=1), hook={'alpha': 2}), 'one of them'),
        (dict(default_hooks__energy__type='mmsustain.EnergyHook'), 'two EnergyHooks'),
    ],
)
def test_contradictions_fail_before_training(tmp_path, changes, named):
    runner = toy.build(toy.config(tmp_path, **changes))
    with pytest.raises(ValueError, match=named):
        runner.train()
    assert runner.iter == 0


@pytest.mark.parametrize('mode', ['val', 'test'])
def test_evaluation_alone_builds_no_training_and_claims_no_training_energy(tmp_path, mode):
    cfg = toy.config(tmp_path, model__val_s=0.1, train_dataloader__dataset__type='Missing')
    metrics = getattr(toy.build(cfg), mode)()
    assert metrics['sustain/J_per_sample'] >= toy.WATTS * 0.1 / 50
    assert metrics['sustain/inference_Wh'] == pytest.approx(metrics['sustain/J_per_sample'] / 72)
    assert not {'sustain/FMS', 'sustain/Wh'} & set(metrics)


def test_a_test_after_training_knows_the_energy_of_its_weights(tmp_path, report):
    runner = toy.train(tmp_path)
    tested = runner.test()
    assert tested['sustain/FMS'] == toy.witness(runner).metrics[-1]['sustain/FMS']
    (row,) = report(tmp_path)['runs']
    assert row['inference_kei'] == pytest.approx(tested['sustain/inference_KEI'])


def test_a_model_on_an_unmetered_device_is_not_scored_on_its_cpu(tmp_path):
    from mmsustain.meters.discovery import open_meters

    opened = open_meters(None, accelerator='npu')
    assert 'unknown' in [sensor.device.kind for _, sensors in opened.meters for sensor in sensors]
    assert 'npu' in opened.missing[-1]


@pytest.mark.parametrize('anneal', [False, True])
def test_flexible_runner(tmp_path, report, anneal):
    hook = {'budget_kwh': 3e-4, 'anneal': anneal}
    schedule = [dict(type='PolyLR', by_epoch=False)]
    cfg = toy.config(tmp_path, iterations=10_000, every=10_000, hook=hook, param_scheduler=schedule)
    cfg.env_cfg = {}
    forget_visualizers()
    runner = FlexibleRunner.from_cfg(cfg)
    runner.train()
    row = report(tmp_path)['runs'][0]
    assert row['best_iter'] == runner.iter < 10_000
    assert (tmp_path / f'iter_{runner.iter}.pth').exists()


@pytest.mark.parametrize('imports', ['mmsustain, mmengine', 'mmengine, mmsustain'])
def test_importing_registers_in_either_order(imports):
    code = (
        f'import {imports}, sys\n'
        "assert mmengine.HOOKS.get('EnergyHook') is mmsustain.EnergyHook\n"
        "assert mmengine.EVALUATOR.get('SustainabilityEvaluator')\n"
        "assert 'mmcv._ext' not in sys.modules"
    )
    assert subprocess.run([sys.executable, '-c', code]).returncode == 0


@pytest.mark.parametrize(
    'arguments', [{'anneal': True}, {'val_points': 4}, {'budget_kwh': 1, 'val_points': 0.5}]
)
def test_budget_options_are_checked_when_built(arguments):
    with pytest.raises(ValueError, match='anneal|val_points'):  # noqa: RUF043
        mmsustain.EnergyHook(**arguments)
