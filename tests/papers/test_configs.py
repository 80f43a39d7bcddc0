"""What the configs hold, against the papers. test_training.py runs them."""

from functools import lru_cache

import pytest
import torch
from mmengine.config import Config
from mmengine.registry import MODELS, DefaultScope

from mmsustain.engine.rehearsal import paper_configs
from tests.papers.conftest import CONFIGS

# Millions. Tables 1 to 4 of "Performance is not All You Need" (arXiv 2509.00045); HRNet's
# figure, which it lacks, is from the HRNet paper.
FIRST_PAPER_M = {
    'mobilenet-v2-d8_deeplabv3': 18.38,
    'psanet_r50-d8': 56.77,
    'deeplabv3_r50-d8': 65.75,
    'apcnet_r101-d8': 72.99,
    'setr_vit-l_mla': 310.68,
    'setr_vit-l_naive': 306.54,
    'setr_vit-l_pup': 318.47,
    'td-hm_res50': 34.00,
    'td-hm_res101': 52.99,
    'td-hm_hrnet-w48': 63.6,
    'efficientnet-b0': 5.29,
    'swin-base': 87.77,
    'gcvit-tiny': 28.22,
    'gcvit-base': 90.32,
}
# Table 2 of the KEI paper.
KEI_PAPER = {
    'alexnet': 61_100_840,
    'vgg16': 138_357_544,
    'resnet18': 11_689_512,
    'efficientnet-b3': 12_233_232,
    'swin-tiny': 28_288_354,
    'convnext-tiny': 28_589_128,
}
CLASSES = {'in1k-10pct': 1000, 'cifar10': 10, 'cifar100': 100, 'imagenette': 10}

load = lru_cache(maxsize=None)(Config.fromfile)


def each_config(folder=''):
    paths = [path for path in paper_configs(CONFIGS) if path.parent.name.startswith(folder)]
    return pytest.mark.parametrize('path', paths, ids=lambda path: path.stem)


def test_every_model_of_both_papers_has_its_configs():
    models = [path.stem.split('_1xb')[0] for path in paper_configs(CONFIGS)]
    assert set(models) == {*FIRST_PAPER_M, *KEI_PAPER}
    assert len(models) == 7 + 3 + 4 * 3 + 6 * 2


@each_config()
def test_parameters_match_the_paper(path, monkeypatch):
    cfg, name = load(path), path.stem.split('_1xb')[0]
    model_cfg = cfg.model.copy()
    if model_cfg.get('pretrained'):
        model_cfg['pretrained'] = None
    # Weights on the meta device cost nothing, but drop-path rates must be real numbers.
    linspace = torch.linspace
    monkeypatch.setattr(torch, 'linspace', lambda *args, **_: linspace(*args, device='cpu'))
    with torch.device('meta'), DefaultScope.overwrite_default_scope(cfg.default_scope):
        model = MODELS.build(model_cfg)
    # The paper counts auxiliary heads for SETR only.
    parameters = sum(
        weights.numel()
        for key, weights in model.named_parameters()
        if name.startswith('setr') or not key.startswith('auxiliary_head')
    )
    if cfg.default_scope == 'mmpretrain':  # both papers count a head of 1,000 classes
        *_, head = (layer for layer in model.modules() if isinstance(layer, torch.nn.Linear))
        assert head.out_features == CLASSES[path.stem.rpartition('_')[2]]
        parameters += (1000 - head.out_features) * (head.in_features + 1)
    if name in KEI_PAPER:
        assert parameters == KEI_PAPER[name]
    else:
        assert parameters / 1e6 == pytest.approx(FIRST_PAPER_M[name], abs=0.011)


@each_config()
def test_hook_joins_the_bases_hooks_and_batch_fits_the_name(path):
    cfg = load(path)
    assert cfg.default_hooks.energy.type == 'mmsustain.EnergyHook'
    for name in ('timer', 'logger', 'param_scheduler', 'checkpoint', 'visualization'):
        assert cfg.default_hooks[name].type.endswith('Hook')
    if cfg.default_scope != 'mmpretrain':
        assert cfg.custom_imports.imports == ['mmsustain.engine.enable_mmcv_ops']
    assert f'_1xb{cfg.train_dataloader.batch_size}' in path.stem
    length = cfg.train_cfg.get('max_iters') or cfg.train_cfg.max_epochs
    assert length / cfg.train_cfg.val_interval >= 50


@each_config('cityscapes')
def test_cityscapes_protocol(path):
    cfg = load(path)
    steps = {step.type: step for step in cfg.train_dataloader.dataset.pipeline}
    assert (cfg.train_cfg.max_iters, cfg.train_dataloader.batch_size) == (80_000, 8)
    assert steps['RandomResize'].scale == (2048, 1024)
    assert steps['RandomCrop'].crop_size == cfg.model.data_preprocessor.size == (512, 1024)
    for dataloader in (cfg.val_dataloader, cfg.test_dataloader):
        assert dataloader.dataset.pipeline[1].scale == (2048, 1024)
    scales = [step.scale_factor for step in cfg.tta_pipeline[1].transforms[0]]
    assert scales == [0.5, 0.75, 1.0, 1.25, 1.5, 1.75]
    assert cfg.default_hooks.energy.metric == 'aAcc'


@each_config('ap10k')
def test_ap10k_protocol(path):
    cfg = load(path)
    assert (cfg.train_cfg.max_iters, cfg.train_dataloader.batch_size) == (30_000, 64)
    assert cfg.default_hooks.energy.interval == 50
    assert [hook.type for hook in cfg.custom_hooks] == ['SyncBuffersHook']
    assert not any(scheduler.by_epoch for scheduler in cfg.param_scheduler)


@each_config('imagenette')
def test_imagenette_protocol(path):
    cfg = load(path)
    assert cfg.optim_wrapper.optimizer == dict(type='SGD', lr=1e-3, momentum=0.9, weight_decay=1e-4)
    assert (cfg.train_cfg.max_epochs, cfg.default_hooks.time_limit.minutes) == (90, 20)
    assert cfg.randomness.seed == 1
    assert not cfg.get('param_scheduler')
    assert not cfg.model.get('train_cfg')
    assert not cfg.model.get('pretrained')
