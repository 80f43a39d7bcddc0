"""Some configs really train here; tools/try_configs.py trains them all."""

import math
import re
from importlib.util import find_spec
from pathlib import Path

import pytest

from mmsustain.cli import main
from mmsustain.engine.rehearsal import rehearsal_options, rehearse
from tests.papers.conftest import CONFIGS, TOOLS, python, report_rows, succeed, validations

pytestmark = pytest.mark.usefixtures('with_data')


@pytest.mark.parametrize(
    'pattern',
    [
        'cityscapes/psanet*',
        'ap10k/*res50*',
        'imagenet_subset/efficientnet*',
        'cifar/efficientnet*10.py',
        'cifar/efficientnet*100.py',
    ],
)
def test_a_model_trains_on_each_dataset_and_gives_a_report_row(pattern, rehearsal_folder):
    row = rehearse(next(CONFIGS.glob(pattern)), rehearsal_folder, TOOLS)
    assert row['best_iter'] == 4
    assert 0 < row['train_kwh'] < row['total_kwh']


def test_try_configs_runs_the_named_configs_only():
    assert '1 of 1 configs' in succeed(TOOLS / 'try_configs.py', 'resnet18_1xb32_imagenette')
    assert python(TOOLS / 'try_configs.py', 'no-such-model').returncode == 2


def test_imagenette_gives_kei_for_training_and_for_inference(tmp_path, capsys):
    config = CONFIGS / 'imagenette/resnet18_1xb64_imagenette.py'
    options = ['--work-dir', str(tmp_path), '--cfg-options', *rehearsal_options(config)]
    assert main(['train', str(config), *options]) == 0
    (row,) = validations(tmp_path)
    assert row['sustain/KEI'] == pytest.approx(row['kappa'] / (row['sustain/Wh'] / 1000))
    assert main(['test', str(config), str(tmp_path / 'epoch_1.pth'), *options]) == 0
    assert re.search(r'kappa: .*sustain/inference_KEI: ', capsys.readouterr().out)


def test_cityscapes_is_tested_with_augmentation(tmp_path, capsys):
    config = str(CONFIGS / 'demo/resnet_scenes.py')
    options = ['--work-dir', str(tmp_path), '--cfg-options', 'train_cfg.max_iters=5']
    assert main(['train', config, *options]) == 0
    small = ['test_dataloader.batch_size=1', 'test_dataloader.dataset.indices=2']
    assert main(['test', config, str(tmp_path / 'iter_5.pth'), '--tta', *options, *small]) == 0
    assert re.search(r'Iter\(test\).*aAcc: .*sustain/J_per_sample: ', capsys.readouterr().out)


def test_an_upstream_config_needs_one_line(tmp_path):
    config = tmp_path / 'fcn.py'
    config.write_text(
        "_base_ = 'mmseg::fcn/fcn_r18-d8_4xb2-80k_cityscapes-512x1024.py'\n"
        "custom_hooks = [dict(type='mmsustain.EnergyHook')]\n"
    )
    small = [option for option in rehearsal_options(config) if 'energy' not in option]
    options = ['--work-dir', tmp_path, '--cfg-options', *small, 'train_cfg.val_interval=2']
    log = succeed(TOOLS / 'train.py', config, *options)
    lines = [line for line in log.splitlines() if 'sustain/FMS: ' in line]
    assert len(lines) == 2
    assert all(key in line for line in lines for key in ('aAcc: ', 'mIoU: ', 'sustain/ASC: '))

    logged = validations(tmp_path)
    best = max(logged, key=lambda row: row['mIoU'])
    performance, energy = best['mIoU'] / 100, math.exp(-best['sustain/Wh'] / 1000)
    (row,) = report_rows(tmp_path)
    assert row['fms'] == pytest.approx(2 * performance * energy / (performance + energy))
    assert row['fms'] == pytest.approx(best['sustain/FMS'] / 100)
    assert row['asc'] == pytest.approx(logged[-1]['sustain/ASC'] / 100, rel=1e-3)


def own_script(toolbox):
    return Path(find_spec(toolbox).origin).parent / '.mim/tools/train.py'


@pytest.mark.parametrize(
    ('command', 'config', 'options'),
    [
        ([own_script('mmseg')], 'resnet_scenes.py', []),
        ([own_script('mmpretrain')], 'vit_digits.py', ['--no-persistent-workers']),
        (['-m', 'mim', 'train', 'mmpose'], 'resnet-narrow_animals.py', ['--gpus', '0']),
    ],
    ids=['mmseg', 'mmpretrain', 'mim-mmpose'],
)
def test_a_toolboxs_own_tools_need_none_of_ours(command, config, options, tmp_path):
    short = ['--work-dir', tmp_path, '--cfg-options', 'train_cfg.max_iters=10']
    succeed(*command, CONFIGS / 'demo' / config, *options, *short)
    assert validations(tmp_path)[-1]['sustain/Wh'] > 0
    assert report_rows(tmp_path)[0]['status'] == 'finished'
