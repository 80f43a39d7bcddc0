import multiprocessing
import pickle
from pathlib import Path

import pytest
import torch

from tests.engine import toy


def test_the_hook_is_added_and_a_test_gives_joules_per_sample(tmp_path, command, report):
    config, work_dir = toy.saved(toy.config(tmp_path / 'unused', hook=False)), tmp_path / 'run'
    flags = ('--work-dir', work_dir, '--cfg-options', 'train_cfg.max_iters=64', 'model.val_s=0.01')
    assert command('train', config, *flags)[0] == 0
    status, output, _ = command('test', config, work_dir / 'iter_64.pth', *flags)
    assert status == 0 and 'sustain/J_per_sample' in output and 'sustain/FMS' in output
    (row,) = report(work_dir)['runs']
    assert row['iterations'] == 64 and row['inference_kwh'] > 0


@pytest.mark.skipif(torch.__version__ < '2.6', reason='older torch runs any checkpoint')
def test_testing_a_checkpoint_runs_none_of_its_code(tmp_path, command):
    class Touches:
        def __reduce__(self):
            return open, (str(tmp_path / 'touched'), 'w')

    weights = toy.Toy().state_dict()
    torch.save({'state_dict': weights, 'meta': {'x': Touches()}}, tmp_path / 'theirs.pth', pickle)
    assert command('test', toy.saved(toy.config(tmp_path / 'run')), tmp_path / 'theirs.pth')[0] == 0
    assert not (tmp_path / 'touched').exists()


def test_another_models_checkpoint_lends_it_no_energy(tmp_path, command, report):
    toy.train(tmp_path / 'run', iterations=32)
    checkpoint = torch.load(tmp_path / 'run/iter_32.pth', weights_only=False)
    torch.save(
        {**checkpoint, 'state_dict': {'other.weight': torch.ones(1)}}, tmp_path / 'other.pth'
    )
    output = command('test', toy.saved(toy.config(tmp_path / 'test')), tmp_path / 'other.pth')[1]
    assert 'sustain/J_per_sample' in output and 'sustain/FMS' not in output
    assert [row['inference_kwh'] is None for row in report(tmp_path)['runs']] == [True, False]


def test_options_reach_the_hook_wherever_it_stands(tmp_path, command, report):
    config = toy.saved(toy.config(tmp_path / 'run', iterations=32))
    assert command('train', config, '--cfg-options', 'default_hooks.energy.country=DE')[0] == 0
    assert 'Germany' in report(tmp_path / 'run')['runs'][0]['carbon']


def test_repeats_are_grouped(tmp_path, monkeypatch, command, report):
    monkeypatch.chdir(Path(__file__).parents[2])  # where the config's custom_imports are
    for name, batch in (('small', 2), ('large', 8)):
        cfg = toy.config(tmp_path / name, iterations=32, train_dataloader__batch_size=batch)
        assert command('train', toy.saved(cfg), '--repeats', 2)[0] == 0
    result = report(tmp_path)
    assert {row['name']: row['seed'] for row in result['runs']}['small/seed_1'] == 1
    assert {group['name']: group['n'] for group in result['groups']} == {'small': 2, 'large': 2}
    by_batch = report(tmp_path, '--group-by', 'train_dataloader.batch_size')['groups']
    assert sorted(group['name'][-1] for group in by_batch) == ['2', '8']
    assert toy.scalars_of(tmp_path / 'small/seed_1')


@pytest.mark.parametrize(
    ('flags', 'named'),
    [
        (['--cfg-options', 'model.type=Missing'], 'Missing'),
        (['--cfg-options', 'optim_wrapper.optimizer.rate=1'], 'rate'),
        (['--cfg-options', 'oops'], 'KEY=VALUE'),
        (['--cfg-options', 'custom_hooks.1.budget=1'], 'budget'),
        (['--cfg-options', 'custom_hooks.1.meters.0.password=s3cret'], 'password_env'),
        (['--resume', 'missing.pth'], 'missing.pth'),
        (['--budget-kwh', '-1'], '--budget-kwh'),
        (['--anneal'], 'budget_kwh'),
        (['--launcher', 'pytorch'], 'RANK'),
        (['--amp'], 'GPU'),
        (['--wat'], '--wat'),
    ],
)
def test_a_wrong_argument_gets_one_line(tmp_path, refused, flags, named):
    assert named in refused('train', toy.saved(toy.config(tmp_path / 'run')), *flags)
    assert 's3cret' not in toy.log_of(tmp_path / 'run')


@pytest.mark.parametrize(
    ('text', 'named'),
    [(None, 'no config file'), ('model = dict(', 'SyntaxError'), ('a = 1', 'no model')],
)
def test_a_wrong_config_gets_one_line(tmp_path, refused, text, named):
    if text:
        (tmp_path / 'config.py').write_text(text)
    assert named in refused('train', tmp_path / 'config.py')


@pytest.mark.parametrize('by_epoch', [False, True])
def test_a_finished_run_leaves_no_workers_for_the_next_to_wait_for(tmp_path, command, by_epoch):
    workers = dict(num_workers=1, persistent_workers=True)
    cfg = toy.config(
        tmp_path / 'run', by_epoch, 32, train_dataloader=workers, val_dataloader=workers
    )
    before = set(multiprocessing.active_children())
    assert command('train', toy.saved(cfg))[0] == 0
    assert set(multiprocessing.active_children()) <= before
