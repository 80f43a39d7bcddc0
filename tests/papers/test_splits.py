from collections import Counter

import pytest

from mmsustain.datasets.samples import write_sample
from mmsustain.datasets.splits import prepare_imagenet_subset, prepare_imagenette
from mmsustain.errors import UserError
from tests.papers.conftest import TOOLS, python

# Table 1 of the KEI paper.
IMAGENETTE_TRAIN = [993, 963, 961, 960, 956, 955, 951, 941, 931, 858]
IMAGENETTE_TEST = [357, 387, 389, 390, 394, 395, 399, 409, 419, 386]


def fill(folder, class_sizes):
    for label, size in enumerate(class_sizes):
        (folder / f'n{label}').mkdir(parents=True)
        for index in range(size):
            (folder / f'n{label}' / f'{index}.JPEG').touch()


def listed(root, name):
    return dict(line.split() for line in (root / 'meta' / f'{name}.txt').read_text().splitlines())


def test_subset_is_a_tenth_of_each_class_split_80_20(tmp_path):
    fill(tmp_path / 'train', [1300, 750])
    (tmp_path / 'train' / 'n0.tar').touch()
    for index in range(100):
        (tmp_path / 'train' / 'n1' / f'._{index}.JPEG').touch()
    assert python(TOOLS / 'prepare_imagenet_subset.py', tmp_path).returncode == 0
    train, test = (listed(tmp_path, f'imagenet_subset_{name}') for name in ('train', 'test'))
    assert Counter(train.values()) == {'0': 104, '1': 60}
    assert Counter(test.values()) == {'0': 26, '1': 15}
    assert not train.keys() & test.keys()
    assert all(file.startswith(f'n{label}/') for file, label in {**train, **test}.items())


def test_a_seed_repeats_and_another_split_replaces_none_unasked(tmp_path):
    fill(tmp_path / 'train', [200, 200])
    python(TOOLS / 'prepare_imagenet_subset.py', tmp_path)
    first = listed(tmp_path, 'imagenet_subset_train')
    prepare_imagenet_subset(tmp_path)
    with pytest.raises(UserError, match='--overwrite'):
        prepare_imagenet_subset(tmp_path, seed=1)
    assert listed(tmp_path, 'imagenet_subset_train') == first
    prepare_imagenet_subset(tmp_path, seed=1, overwrite=True)
    assert listed(tmp_path, 'imagenet_subset_train') != first


def test_imagenette_has_the_papers_sizes(tmp_path):
    fill(tmp_path / 'train', IMAGENETTE_TRAIN)
    fill(tmp_path / 'val', IMAGENETTE_TEST)
    assert python(TOOLS / 'prepare_imagenette.py', tmp_path).returncode == 0
    train, val, test, inference = (
        listed(tmp_path, f'imagenette_{name}') for name in ('train', 'val', 'test', 'inference')
    )
    assert len(train) + len(val) == len({**train, **val}) == 9469
    assert len(val) == pytest.approx(0.2 * 9469, abs=5)
    assert len(test) == 3925
    assert list(Counter(inference.values()).values()) == [100] * 10
    assert inference.items() <= test.items()


@pytest.mark.parametrize('name', ['prepare_imagenet_subset.py', 'prepare_imagenette.py'])
def test_a_wrong_folder_gets_one_line(name, tmp_path):
    result = python(TOOLS / name, tmp_path / 'nowhere')
    assert result.returncode == 2
    (line,) = result.stderr.splitlines()
    assert 'nowhere/train; it must hold one folder for each class' in line


def test_unusable_classes_and_fractions_are_named(tmp_path):
    fill(tmp_path / 'train', [100, 4])
    fill(tmp_path / 'val', [5])
    with pytest.raises(UserError, match='n1 gives 0 images'):
        prepare_imagenet_subset(tmp_path)
    with pytest.raises(UserError, match='not 10'):
        prepare_imagenet_subset(tmp_path, fraction=10)
    with pytest.raises(UserError, match='has n1'):
        prepare_imagenette(tmp_path)
    assert not (tmp_path / 'meta').exists()


def test_generated_data_never_joins_real_data(tmp_path):
    (tmp_path / 'real.png').touch()
    with pytest.raises(UserError, match='not empty'):
        write_sample('cityscapes', tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ['real.png']
