import multiprocessing

import numpy as np
import pytest
import torch
from mmengine.dataset import DefaultSampler
from mmengine.evaluator import Evaluator
from sklearn.metrics import cohen_kappa_score

from mmsustain.engine.kappa import CohenKappa
from mmsustain.errors import UserError


def labels(samples, classes):
    rng = np.random.default_rng(0)
    truth = rng.integers(classes, size=samples)
    return truth, np.where(rng.random(samples) < 0.6, truth, rng.integers(classes, size=samples))


def as_samples(truth, predicted):
    pairs = zip(torch.tensor(truth)[:, None], torch.tensor(predicted)[:, None])
    return [{'gt_label': true, 'pred_label': guess} for true, guess in pairs]


def evaluate(samples, metric=None, size=None):
    evaluator = Evaluator(metric or CohenKappa())
    evaluator.process(samples)
    return evaluator.evaluate(size or len(samples))


@pytest.mark.parametrize('name', ['CohenKappa', 'mmsustain.CohenKappa'])
def test_matches_scikit_learn_under_either_name(name):
    truth, predicted = labels(200, 7)
    expected = {'kappa': pytest.approx(cohen_kappa_score(truth, predicted))}
    assert evaluate(as_samples(truth, predicted), dict(type=name)) == expected


def test_scores_serve_where_there_is_no_label():
    truth, predicted = labels(50, 3)
    samples = [{'gt_label': t, 'pred_score': torch.eye(3)[p]} for t, p in zip(truth, predicted)]
    expected = {'val/kappa': pytest.approx(cohen_kappa_score(truth, predicted))}
    assert evaluate(samples, CohenKappa(prefix='val')) == expected


def test_imagenet_size():
    truth, predicted = labels(50_000, 1_000)
    samples = as_samples(truth, predicted)
    result = evaluate(samples)
    assert result['kappa'] == pytest.approx(cohen_kappa_score(truth, predicted))


def test_worse_than_chance_is_negative_and_one_class_is_zero():
    assert evaluate(as_samples([0, 1], [1, 0])) == {'kappa': -1}
    assert evaluate(as_samples([3, 3], [3, 3])) == {'kappa': 0}


@pytest.mark.parametrize(
    'sample', [{'pred_sem_seg': 0}, {'gt_label': torch.tensor([1, 2]), 'pred_label': 1}]
)
def test_other_tasks_are_refused(sample):
    with pytest.raises(UserError, match='single-label'):
        evaluate([sample])


def evaluate_on_rank(rank, folder, truth, predicted):
    torch.distributed.init_process_group('gloo', f'file://{folder}/group', rank=rank, world_size=2)
    share = list(DefaultSampler(truth, shuffle=False))
    metric = CohenKappa(collect_dir=str(folder / 'parts'))
    result = evaluate(as_samples(truth[share], predicted[share]), metric, size=len(truth))
    (folder / f'{rank}.txt').write_text(str(result['kappa']))
    torch.distributed.destroy_process_group()


def test_two_ranks_score_the_whole_set_without_its_padding(tmp_path):
    truth, predicted = labels(11, 3)
    spawn = multiprocessing.get_context('spawn')
    with spawn.Pool(2) as pool:
        jobs = [(rank, tmp_path, truth, predicted) for rank in range(2)]
        pool.starmap_async(evaluate_on_rank, jobs, chunksize=1).get(timeout=120)
    results = [float((tmp_path / f'{rank}.txt').read_text()) for rank in range(2)]
    assert results == pytest.approx([cohen_kappa_score(truth, predicted)] * 2)
