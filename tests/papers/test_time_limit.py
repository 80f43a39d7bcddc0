import itertools
from copy import deepcopy
from types import SimpleNamespace

import pytest
import torch

import mmsustain
from mmsustain.engine import launch, time_limit
from mmsustain.engine.config import load_config
from mmsustain.errors import UserError
from tests.papers.conftest import CONFIGS, validations

BY_EPOCH = {
    'train_cfg': dict(_delete_=True, by_epoch=True, max_epochs=9, val_interval=3),
    'train_dataloader.sampler.type': 'DefaultSampler',
    'default_hooks.checkpoint.by_epoch': True,
}


@pytest.fixture
def train(with_data, tmp_path, monkeypatch):
    """Train on a clock that gains a minute an iteration; give the last iteration saved."""
    clock = SimpleNamespace(monotonic=itertools.count(step=60).__next__)
    monkeypatch.setattr(time_limit, 'time', clock)

    def train(minutes, options):
        cfg = load_config(str(CONFIGS / 'demo/vit_digits.py'))
        hook = dict(type='mmsustain.TimeLimitHook', minutes=minutes)
        cfg.merge_from_dict({'work_dir': str(tmp_path), 'default_hooks.limit': hook})
        cfg.merge_from_dict(deepcopy(options))
        launch.train(cfg)
        last = (tmp_path / 'last_checkpoint').read_text()
        return torch.load(last, weights_only=False)['meta']['iter']

    return train


@pytest.mark.parametrize('options', [{}, BY_EPOCH], ids=['iterations', 'epochs'])
@pytest.mark.parametrize('budget_kwh', [None, 1])
def test_ends_on_time_with_a_validation_and_a_checkpoint(train, options, budget_kwh, tmp_path):
    assert train(7, {**options, 'default_hooks.energy.budget_kwh': budget_kwh}) == 7
    assert len(validations(tmp_path)) == 1


def test_a_run_that_ends_sooner_is_left_alone(train):
    assert train(20, {'train_cfg.max_iters': 5}) == 5


def test_a_resumed_run_has_only_the_time_that_is_left(train):
    assert train(7, {'train_cfg.max_iters': 4}) == 4
    assert train(7, {'resume': True}) == 7
    assert train(7, {'resume': True}) == 7


def test_a_limit_must_be_positive():
    with pytest.raises(UserError, match='minutes'):
        mmsustain.TimeLimitHook(minutes=0)
