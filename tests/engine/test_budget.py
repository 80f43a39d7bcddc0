import math
import re
import threading
import time

import numpy as np
import pytest
import torch
from mmengine.dataset import DefaultSampler

from tests.engine import toy

loops = pytest.mark.parametrize('by_epoch', [False, True])
LONG = 32_000
SCHEDULES = {
    'poly': (dict(type='PolyLR', power=2, by_epoch=False), lambda share: (1 - share) ** 2),
    'cosine': (
        dict(type='CosineAnnealingLR', by_epoch=True),
        lambda share: (1 + math.cos(math.pi * share)) / 2,
    ),
    'steps': (
        dict(type='MultiStepLR', milestones=[500], gamma=0.1, by_epoch=True),
        lambda share: 1 if share < 0.5 else 0.1,
    ),
}


def longest_step_kwh(runner):
    """The machine may stall, so one iteration is what the witness saw it to be."""
    return max(np.diff(toy.witness(runner).times_s).max(), 0.005) / 1000 * 1.5


@loops
@pytest.mark.parametrize('interval', [7, 1000])
def test_it_stops_on_the_budget_with_a_validation_and_a_checkpoint(
    tmp_path, report, by_epoch, interval
):
    runner = toy.train(
        tmp_path,
        by_epoch,
        LONG,
        every=LONG // 2,
        hook={'budget_kwh': 6e-4, 'interval': interval},
        model__step_s=0.003,
        train_cfg__val_begin=LONG,
        default_hooks__checkpoint__save_last=False,
    )
    row = report(tmp_path)['runs'][0]
    assert 6e-4 <= row['train_kwh'] <= 6e-4 + longest_step_kwh(runner)
    assert toy.witness(runner).validated == [runner.iter] == [row['best_iter']]
    (checkpoint,) = tmp_path.glob('*.pth')
    assert torch.load(checkpoint, weights_only=False)['meta']['iter'] == runner.iter


def test_it_stops_on_the_budget_after_the_steps_grow_far_slower(tmp_path, report):
    hook = {'budget_kwh': 2e-3, 'interval': 1000}
    runner = toy.build(toy.config(tmp_path, iterations=LONG, every=LONG, hook=hook))
    threading.Timer(1, setattr, [runner.model, 'step_s', 0.03]).start()
    runner.train()
    assert 2e-3 <= report(tmp_path)['runs'][0]['train_kwh'] <= 2e-3 + longest_step_kwh(runner)


@pytest.mark.parametrize('saved_by_epoch', [False, True])
def test_a_budget_that_runs_out_as_the_loader_closes_starts_no_further_epoch(
    tmp_path, monkeypatch, saved_by_epoch
):
    def closing_slowly(sampler, indices=DefaultSampler.__iter__):
        yield from indices(sampler)
        time.sleep(2 * sampler.shuffle)

    monkeypatch.setattr(DefaultSampler, '__iter__', closing_slowly)
    checkpoint = dict(by_epoch=saved_by_epoch, interval=1000)
    hook = {'budget_kwh': 1.9e-3}
    runner = toy.train(tmp_path, True, LONG, LONG, hook, default_hooks__checkpoint=checkpoint)
    assert toy.witness(runner).validated == [runner.iter] == [toy.EPOCH]
    (path,) = tmp_path.glob('*.pth')
    assert path.name == ('epoch_1.pth' if saved_by_epoch else 'iter_32.pth')
    assert torch.load(path, weights_only=False)['meta']['iter'] == toy.EPOCH


@loops
def test_val_points_lie_on_a_grid_of_energy_and_leave_training_alone(tmp_path, by_epoch):
    hook = {'budget_kwh': 1e-3, 'val_points': 4}
    best = {'save_best': 'accuracy/top1', 'rule': 'greater'}
    runner = toy.train(
        tmp_path / 'a',
        by_epoch,
        LONG,
        hook=hook,
        model__step_s=0.003,
        default_hooks__checkpoint=best,
    )
    late_kwh = [m['sustain/Wh'] / 1000 for m in toy.witness(runner).metrics] - np.arange(
        1, 5
    ) / 4000
    assert (late_kwh >= 0).all() and (late_kwh <= longest_step_kwh(runner)).all()

    # Without validation the random state, and so the weights, come out the same.
    none = dict(val_cfg=None, val_dataloader=None, val_evaluator=None)
    toy.train(tmp_path / 'b', by_epoch, runner.iter // 32 * 32, hook=False, **none)
    for plain in (tmp_path / 'b').glob('*.pth'):
        files = (plain, tmp_path / 'a' / plain.name)
        first, second = (torch.load(file, weights_only=False)['state_dict'] for file in files)
        assert runner.iter % 32 == 0 or all(map(torch.equal, first.values(), second.values()))


@pytest.mark.parametrize('name', SCHEDULES)
def test_annealing_follows_the_share_of_the_budget(tmp_path, name):
    scheduler, factor = SCHEDULES[name]
    runner = toy.train(
        tmp_path,
        scheduler['by_epoch'],
        LONG,
        every=LONG,
        hook={'budget_kwh': 1.5e-3, 'anneal': True},
        model__step_s=0.004,
        param_scheduler=[scheduler],
    )
    seen = toy.witness(runner)
    shares = (np.array(seen.times_s) - seen.times_s[0]) / 1.5
    errors = np.abs(np.array(seen.rates) / 0.01 - [factor(share) for share in shares])
    assert np.median(errors) < 0.02 and errors.mean() < 0.06


@loops
def test_annealing_outlasts_max_iters_with_warm_up_momentum_and_accumulation(
    tmp_path, report, by_epoch
):
    schedule = [
        dict(type='LinearLR', start_factor=0.1, by_epoch=False, end=8),
        dict(type='PolyLR', by_epoch=False, begin=8),
        dict(type='LinearMomentum', start_factor=0.5, by_epoch=False),
    ]
    hook = {'budget_kwh': 1e-3, 'anneal': True}
    runner = toy.train(
        tmp_path,
        by_epoch,
        32,
        hook=hook,
        param_scheduler=schedule,
        optim_wrapper__accumulative_counts=4,
    )
    seen = toy.witness(runner)
    assert runner.iter > 64 and report(tmp_path)['runs'][0]['train_kwh'] >= 1e-3
    assert (seen.rates[0], max(seen.rates)) == pytest.approx((0.001, 0.01), rel=0.1)
    assert seen.rates[-1] < 0.002 and (seen.momenta[0], seen.momenta[-1]) == pytest.approx(
        (0.45, 0.9), 0.1
    )


@pytest.mark.parametrize(
    ('hook', 'scheduler', 'named'),
    [
        ({'anneal': True}, None, 'needs a param_scheduler'),
        ({'anneal': True}, dict(type='ReduceOnPlateauLR', monitor='accuracy/top1'), 'Plateau'),
        ({'anneal': True}, dict(type='StepLR', step_size=1), 'by_epoch=False'),
        ({'val_points': 2}, dict(type='ReduceOnPlateauLR', monitor='accuracy/top1'), 'Plateau'),
    ],
)
def test_what_cannot_work_is_refused_at_the_start(tmp_path, hook, scheduler, named):
    runner = toy.build(
        toy.config(tmp_path, hook={'budget_kwh': 1, **hook}, param_scheduler=scheduler)
    )
    with pytest.raises(ValueError, match=named):
        runner.train()
    assert runner.iter == 0


@loops
def test_beside_ema_amp_and_early_stopping(tmp_path, monkeypatch, by_epoch):
    monkeypatch.setattr(
        'mmengine.optim.optimizer.amp_optimizer_wrapper.is_cuda_available', lambda: True
    )
    cfg = toy.config(tmp_path, by_epoch, LONG, hook={'budget_kwh': 2e-3, 'val_points': 10})
    cfg.optim_wrapper.update(type='AmpOptimWrapper', dtype='bfloat16')
    cfg.custom_hooks += [
        dict(type='EMAHook'),
        dict(
            type='EarlyStoppingHook',
            monitor='sustain/FMS',
            rule='greater',
            patience=2,
            min_delta=100,
        ),
    ]
    runner = toy.build(cfg)
    runner.train()
    validated = toy.witness(runner).validated
    assert len(validated) == 3 and validated[-1] == runner.iter


def test_the_forecast_is_within_5_percent_from_a_tenth_of_the_way(tmp_path, monkeypatch, report):
    """On a clock that only the model moves, the run is as steady as the claim supposes."""
    now_s = [0.0]

    def work(seconds):
        now_s[0] += seconds

    clock = type('Clock', (), {'monotonic': lambda: now_s[0], 'thread_time': lambda: 0.0})
    for module in ('meters.poller', 'tracking.probe'):
        monkeypatch.setattr(f'mmsustain.{module}.time', clock)
    monkeypatch.setattr(toy.time, 'sleep', work)
    hook = {'budget_kwh': 0.5, 'carbon_g_per_kwh': 100}
    runner = toy.train(
        tmp_path, iterations=LONG, every=64, hook=hook, model__step_s=0.7, model__val_s=9
    )
    row, log = report(tmp_path)['runs'][0], toy.log_of(tmp_path)
    pattern = (
        r'at iteration (\d+): (\S+) kWh in all .*, 0:(\d+):(\d+) \(.* (\S+) kg.* iteration (\d+)'
    )
    forecasts = np.array(re.findall(pattern, log), dtype=float)
    assert forecasts[0, 0] == 30 and runner.iter == 715
    late = forecasts[forecasts[:, 0] >= runner.iter / 10]
    assert late[0, 0] <= runner.iter / 10 + 10
    for _, kwh, minutes, seconds, co2e_kg, stop in late:
        actual = (row['total_kwh'], row['seconds'], row['co2e_kg'], runner.iter)
        assert (kwh, 60 * minutes + seconds, co2e_kg, stop) == pytest.approx(actual, rel=0.05)
