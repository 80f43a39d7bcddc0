import json
import os
import random
import signal
import sys
import time

import numpy as np
import pytest
import torch

from mmsustain.cli import main
from mmsustain.record.reader import read_record, records_in
from tests.engine import toy


def train(command, cfg, *flags):
    status, _, errors = command('train', toy.saved(cfg), *flags)
    assert status == 0, errors


def state_in(checkpoint):
    return torch.load(checkpoint, weights_only=False)['meta']['mmsustain']


def run_command(*arguments):
    import mmengine.runner.runner

    mmengine.runner.runner.collect_env = dict
    signal.signal(signal.SIGINT, signal.default_int_handler)
    sys.exit(main(list(map(str, arguments))))


def spent_in(work_dir):
    """Each process's own training and total joules, as its record alone tells them."""
    spent = []
    for path in records_in(work_dir):
        if path.stat().st_size:
            record = read_record(path)
            tally = record.history.tallies[record.segment]
            spent.append((tally.energy('train').joules, sum(tally.device_joules())))
    return np.array(spent).reshape(-1, 2)


@pytest.mark.parametrize('seed', range(4))
def test_five_kills_at_random_points_leave_one_whole_run(tmp_path, processes, report, seed):
    chance, work_dir, budget_kwh = random.Random(seed), tmp_path / 'run', 3e-3
    cfg = toy.config(
        work_dir,
        by_epoch=seed % 2,
        iterations=3200,
        hook={'budget_kwh': budget_kwh, 'anneal': True},
        param_scheduler=[dict(type='PolyLR', by_epoch=False)],
        model__step_s=0.004,
    )
    arguments = ('train', toy.saved(cfg), '--resume')
    alive_s = 0.0
    for kill in (*chance.choices([signal.SIGINT, signal.SIGTERM, signal.SIGKILL], k=5), None):
        process, before = (
            processes.Process(target=run_command, args=arguments),
            records_in(work_dir),
        )
        process.start()
        while process.is_alive() and records_in(work_dir) == before:
            time.sleep(0.005)
        began_s = time.monotonic()
        if kill:
            time.sleep(chance.uniform(0, 0.55))
            os.kill(process.pid, kill)
            alive_s += time.monotonic() - began_s
        process.join(60)
    assert process.exitcode == 0

    (row,) = report(work_dir)['runs']
    spent = spent_in(work_dir)
    assert (row['status'], row['train_kwh']) == ('finished', pytest.approx(budget_kwh, rel=0.05))
    assert row['total_kwh'] * 3.6e6 == pytest.approx(spent[:, 1].sum())
    assert row['kwh_by_phase']['lost'] * 3.6e6 == pytest.approx(
        spent[:, 0].sum() - row['train_kwh'] * 3.6e6
    )
    assert spent[:-1, 1].sum() / toy.WATTS > 0.5 * alive_s

    history = max(
        map(read_record, filter(os.path.getsize, records_in(work_dir))),
        key=lambda r: r.header['unix_s'],
    ).history
    assert (np.diff([v.iteration for v in history.validations]) > 0).all()
    assert (np.diff([v.train.joules for v in history.validations]) > 0).all()
    rows = toy.scalars_of(work_dir)
    curve = np.array([(r['energy_Wh'] / 3, r['lr'] / 0.01) for r in rows if 'lr' in r])
    assert np.median(np.abs(curve.sum(axis=1) - 1)) < 0.02  # the rate falls as the budget goes
    last = max((r for r in rows if 'sustain/ASC' in r), key=lambda r: r['sustain/Wh'])
    assert report(work_dir, '--w-max', row['train_kwh'])['runs'][0]['asc'] * 100 == pytest.approx(
        last['sustain/ASC']
    )


@pytest.mark.parametrize('elsewhere', [False, True])
def test_from_an_older_checkpoint(tmp_path, command, report, elsewhere):
    first = tmp_path / 'runs/first'
    first.parent.mkdir()
    train(command, toy.config(first, model__step_s=0.002))
    before, kept_j = report(first)['runs'][0], state_in(first / 'iter_64.pth')['train'][0]
    second = tmp_path / 'runs/second' if elsewhere else first
    train(command, toy.config(second), '--resume', first / 'iter_64.pth')

    (row,) = report(tmp_path / 'runs')['runs']
    assert row['kwh_by_phase'] == pytest.approx(report(second)['runs'][0]['kwh_by_phase'])
    assert row['kwh_by_phase']['lost'] == pytest.approx(before['train_kwh'] - kept_j / 3.6e6)
    assert row['total_kwh'] > before['total_kwh']
    curve = state_in(second / 'iter_128.pth')['validations']
    assert [each['iteration'] for each in curve] == [32, 64, 96]


def test_two_branches_of_one_checkpoint_are_two_runs(tmp_path, command, report):
    train(command, toy.config(tmp_path / 'trunk', iterations=32))
    for branch in ('a', 'b'):
        train(command, toy.config(tmp_path / branch), '--resume', tmp_path / 'trunk/iter_32.pth')
    assert sorted(row['name'] for row in report(tmp_path)['runs']) == ['a', 'b']


def test_load_from_starts_from_zero(tmp_path, command):
    train(command, toy.config(tmp_path / 'a'))
    train(command, toy.config(tmp_path / 'b', load_from=str(tmp_path / 'a/iter_128.pth')))
    state = state_in(tmp_path / 'b/iter_32.pth')
    assert (len(state['tallies']), state['validations'], state['from_start']) == (1, [], True)
    assert json.loads(json.dumps(state)) == state  # plain numbers and strings


def test_a_checkpoint_without_the_hook_gives_no_scores(tmp_path, command, report):
    toy.train(tmp_path / 'run', iterations=64, hook=False)
    train(command, toy.config(tmp_path / 'run'), '--resume')
    assert not any('sustain/FMS' in row for row in toy.scalars_of(tmp_path / 'run'))
    (row,) = report(tmp_path / 'run')['runs']
    assert (row['fms'], row['asc'], row['complete']) == (None, None, False)
    assert not state_in(tmp_path / 'run/iter_128.pth')['from_start']


@pytest.mark.parametrize('by_epoch', [False, True])
def test_a_spent_budget_trains_no_further_and_a_larger_one_does(
    tmp_path, command, report, by_epoch
):
    cfg = toy.config(tmp_path / 'run', by_epoch, 32_000, every=32_000)
    rows = []
    for budget_kwh in (2e-4, 2e-4, 5e-4):
        train(command, cfg, '--resume', '--budget-kwh', budget_kwh)
        rows += report(tmp_path / 'run')['runs']
    kept = ('iterations', 'train_kwh', 'fms')
    assert [rows[0][key] for key in kept] == pytest.approx([rows[1][key] for key in kept])
    assert len(rows) == 3 and rows[2]['train_kwh'] >= 5e-4


def test_a_plain_resume_keeps_the_budget_options(tmp_path, command, report):
    cfg = toy.config(
        tmp_path / 'run', iterations=3200, param_scheduler=[dict(type='PolyLR', by_epoch=False)]
    )
    train(command, cfg, '--budget-kwh', 1e-3, '--anneal', '--val-points', 4)
    train(command, cfg, '--resume', tmp_path / 'run/iter_32.pth')
    result = report(tmp_path / 'run')
    assert result['settings']['w_max_kwh'] == 1e-3
    assert result['runs'][0]['train_kwh'] == pytest.approx(1e-3, rel=0.1)
    assert toy.scalars_of(tmp_path / 'run')[-2]['lr'] < 0.002


def test_a_torn_checkpoint_gives_way_to_the_one_before(tmp_path, command):
    train(command, toy.config(tmp_path / 'run', iterations=64))
    os.truncate(tmp_path / 'run/iter_64.pth', 1000)
    train(command, toy.config(tmp_path / 'run'), '--resume')
    assert 'iter: 32' in toy.log_of(tmp_path / 'run')
    assert torch.load is torch.serialization.load  # the rest of the process is as safe as it was
