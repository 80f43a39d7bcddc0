"""Say what goes where when a config's data is missing, before anything is built or fetched."""

from __future__ import annotations

import os
from typing import Any, Iterable, Iterator

from mmengine.config import Config
from mmengine.registry import DATASETS

from mmsustain.errors import UserError

# Other people's dataset classes may read their paths in any way, so they are left alone.
_TOOLBOXES = ('mmdet', 'mmpose', 'mmpretrain', 'mmseg')
# Datasets whose every data_prefix is known to be a folder.
_FOLDER_DATASETS = ('CityscapesDataset', 'AP10KDataset', 'ImageNet', 'CustomDataset')
_SELF_DOWNLOADING = ('CIFAR10', 'CIFAR100', 'MNIST', 'FashionMNIST')

# By the name of a list that one of our tools writes, or else by the dataset's class.
_ADVICE = {
    'imagenet_subset': (
        "put ImageNet's training images in {root}/train/<class>/, then run: "
        'python tools/prepare_imagenet_subset.py {root}'
    ),
    'imagenette': (
        'unpack imagenette2.tgz (github.com/fastai/imagenette) so that {root} holds train/ and '
        'val/, then run: python tools/prepare_imagenette.py {root}'
    ),
    'CityscapesDataset': (
        'unpack leftImg8bit_trainvaltest.zip and gtFine_trainvaltest.zip (cityscapes-dataset.com) '
        "in {root}, then write the *_labelTrainIds.png files with MMSegmentation's "
        'tools/dataset_converters/cityscapes.py'
    ),
    'AP10KDataset': (
        'unpack AP-10K (github.com/AlexTheBad/AP-10K) so that {root} holds annotations/ and data/'
    ),
}
_GENERAL_ADVICE = 'put the dataset there, or set {key}.dataset.data_root with --cfg-options'


def check_data(cfg: Config, dataloader_keys: Iterable[str]) -> None:
    """Raise a UserError if a toolbox's dataset under one of these keys is surely not on disk.

    Under mmcv-lite, call `mmcv_ops.enable` first: this imports the toolbox's datasets.
    """
    for key in dataloader_keys:
        dataloader = cfg.get(key)
        if not isinstance(dataloader, dict) or _is_remote(dataloader):
            continue
        for dataset in _unwrapped(dataloader.get('dataset')):
            _check_dataset(key, dataset, cfg.get('default_scope'))


def _check_dataset(key: str, dataset: dict, scope: str | None) -> None:
    kind = dataset.get('type')
    if isinstance(kind, str):
        with DATASETS.switch_scope_and_registry(dataset.get('_scope_') or scope) as registry:
            kind = registry.get(kind)
    if not isinstance(kind, type) or kind.__module__.split('.')[0] not in _TOOLBOXES:
        return
    root = str(dataset.get('data_root') or '')
    if kind.__name__ in _SELF_DOWNLOADING:
        _check_downloaded(key, dataset, kind, root)
        return
    for path in _needed_paths(dataset, kind.__name__, root):
        if not os.path.exists(path):
            list_name = os.path.basename(str(dataset.get('ann_file'))).rpartition('_')[0]
            advice = _ADVICE.get(list_name) or _ADVICE.get(kind.__name__, _GENERAL_ADVICE)
            advice = advice.format(root=os.path.normpath(root), key=key)
            raise UserError(f'{key} needs {os.path.abspath(path)}, which is missing: {advice}')


def _needed_paths(dataset: dict, name: str, root: str) -> list[str]:
    prefix = dataset.get('data_prefix')
    folders = dict(prefix) if isinstance(prefix, dict) else {'img_path': prefix}
    if name == 'ImageNet' and not prefix:
        folders = {'img_path': dataset.get('split')}
    if name not in _FOLDER_DATASETS:
        paths = [str(path) for path in (dataset.get('ann_file'), *folders.values()) if path]
        return [root] if root and not any(map(os.path.isabs, paths)) else []
    # Labels can be absent by design, as in a test split, and a list can hold absolute paths.
    needed = dataset.get('ann_file') or folders.get('img_path') or folders.get('img') or ''
    return [os.path.join(root, needed)] if isinstance(needed, str) and (root or needed) else []


def _check_downloaded(key: str, dataset: dict, kind: Any, root: str) -> None:
    """These classes download what they miss, unless told not to. Here that takes a request."""
    if dataset.get('download'):
        return
    folder = os.path.join(root, dataset.get('data_prefix') or '')
    files = [name for name, _ in kind.train_list + kind.test_list]
    if kind.__name__.startswith('CIFAR'):
        files, source = [os.path.join(kind.base_folder, name) for name in files], kind.url
    else:
        files = [os.path.splitext(name)[0] for name in files]
        source = f'the .gz files of {kind.url_prefix}'
    for file in files:
        path = os.path.abspath(os.path.join(folder, file))
        if not os.path.exists(path):
            raise UserError(
                f'{key} needs {path}, which is missing: unpack {source} in '
                f'{os.path.normpath(folder)}, or let MMPreTrain download it with '
                f'--cfg-options {key}.dataset.download=True'
            )
    # A damaged file would start a download too.
    dataset['download'] = False


def _unwrapped(dataset: object) -> Iterator[dict]:
    """The datasets inside wrappers such as RepeatDataset and ConcatDataset."""
    if isinstance(dataset, (list, tuple)):
        for part in dataset:
            yield from _unwrapped(part)
    elif isinstance(dataset, dict):
        inner = dataset.get('dataset') or dataset.get('datasets')
        yield from _unwrapped(inner) if inner else [dataset]


def _is_remote(value: object) -> bool:
    """Whether any path or file backend in here leads elsewhere than to the local disk."""
    if isinstance(value, dict):
        backend_args = value.get('backend_args') or value.get('file_client_args') or {}
        if backend_args and backend_args.get('backend') not in ('local', 'disk'):
            return True
        value = list(value.values())
    if isinstance(value, (list, tuple)):
        return any(map(_is_remote, value))
    return isinstance(value, str) and '://' in value
