from pathlib import Path

import pytest
from mmengine.config import Config
from mmengine.dataset import BaseDataset

from mmsustain.engine.data_check import check_data
from mmsustain.errors import UserError
from tests.papers.conftest import CONFIGS

KEYS = ['train_dataloader', 'val_dataloader', 'test_dataloader']

pytestmark = pytest.mark.usefixtures('toolboxes')


def check(dataset, scope='mmpretrain'):
    cfg = Config(dict(default_scope=scope, train_dataloader=dict(dataset=dataset)))
    check_data(cfg, KEYS)
    return cfg.train_dataloader.dataset


@pytest.mark.parametrize(
    ('config', 'missing', 'fix'),
    [
        ('cityscapes/psanet*', 'data/cityscapes/leftImg8bit/train', 'gtFine_trainvaltest.zip'),
        ('ap10k/*res50*', 'data/ap10k/annotations/ap10k-train-split1.json', 'annotations/ and'),
        ('imagenet_subset/swin*', 'subset_train.txt', 'prepare_imagenet_subset.py data/imagenet'),
        ('imagenette/vgg*', 'imagenette_train.txt', 'prepare_imagenette.py data/imagenette2'),
        ('cifar/swin*10.py', 'cifar-10-batches-py/data_batch_1', 'cifar-10-python.tar.gz'),
        ('cifar/swin*100.py', 'cifar-100-python/train', 'train_dataloader.dataset.download=True'),
    ],
)
def test_one_line_says_what_goes_where(config, missing, fix, rehearsal_folder, monkeypatch):
    cfg = Config.fromfile(next(CONFIGS.glob(config)))
    with pytest.raises(UserError) as raised:
        check_data(cfg, KEYS)
    (line,) = str(raised.value).splitlines()
    assert missing in line
    assert fix in line
    monkeypatch.chdir(rehearsal_folder)
    check_data(cfg, KEYS)


@pytest.mark.parametrize('kind', ['CIFAR10', 'MNIST', 'FashionMNIST'])
def test_a_download_needs_a_request(kind):
    with pytest.raises(UserError, match='download=True'):
        check(dict(type=kind, data_root='data/x'))
    assert check(dict(type=kind, data_root='data/x', download=True)).download is True


def test_damaged_files_are_not_downloaded_again(with_data):
    assert check(dict(type='CIFAR10', data_root='data/cifar10')).download is False


def test_wrapped_datasets_of_any_toolbox_are_checked():
    ade = dict(type='ADE20KDataset', data_root='data/ade')
    wrapped = dict(
        type='RepeatDataset', times=2, dataset=dict(type='ConcatDataset', datasets=[ade])
    )
    with pytest.raises(UserError, match=r'data/ade.*data_root'):
        check(wrapped, 'mmseg')


class OwnDataset(BaseDataset):
    pass


MAPPED = dict(backend='petrel', path_mapping={'data/': 'bucket/'})


@pytest.mark.parametrize(
    'dataset',
    [
        dict(type='ImageNet', data_root='s3://bucket/imagenet', split='train'),
        dict(type='ImageNet', data_root='data/x', pipeline=[dict(backend_args=MAPPED)]),
        dict(type='ImageNet', data_root='data/x', pipeline=[dict(file_client_args=MAPPED)]),
        dict(type='CustomDataset', data_root='unused', data_prefix=str(CONFIGS)),
        dict(type='CustomDataset', data_root=Path()),
        dict(type='mmseg.ADE20KDataset', data_root='unused', data_prefix=dict(img_path='/')),
        dict(type=OwnDataset, data_root='made/on/demand'),
        dict(type='NotRegisteredYet', data_root='data/x'),
        None,
    ],
)
def test_no_false_alarm(dataset):
    assert check(dataset) == dataset
