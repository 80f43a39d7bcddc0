import numpy as np
import pytest
import scikit_posthocs
from scipy import stats
from sklearn.metrics import cohen_kappa_score

from mmsustain import cohen_kappa, kappa_level
from mmsustain.scores.statistics import dunn, kruskal_wallis


@pytest.mark.parametrize('seed', range(12))
def test_equal_scipy_and_scikit_posthocs_with_ties(seed):
    random = np.random.default_rng(seed)
    groups = [random.normal(g / 3, 1, random.integers(2, 16)).round(1) for g in range(2 + seed)]
    assert kruskal_wallis(groups) == pytest.approx(stats.kruskal(*groups).pvalue)
    expected = scikit_posthocs.posthoc_dunn(groups, p_adjust='bonferroni').to_numpy()
    assert dunn(groups) == pytest.approx(
        {(i, j): expected[i, j] for j in range(2 + seed) for i in range(j)}
    )


def test_tables_8_and_9_of_the_kei_paper():
    separated = np.arange(90).reshape(6, 15)
    assert kruskal_wallis(separated[:2]) == pytest.approx(3.07e-6, rel=2e-3)
    assert dunn(separated)[1, 3] == pytest.approx(2.49e-2, rel=2e-3)


def test_identical_values_have_no_p_value():
    assert np.isnan(kruskal_wallis([[1, 1], [1, 1]]))
    assert dunn([[1, 1], [1, 1]]) == {(0, 1): 1}


@pytest.mark.parametrize('seed', range(5))
def test_kappa_equals_scikit_learn(seed):
    random = np.random.default_rng(seed)
    truth = random.integers(0, 7, 300)
    predicted = np.where(random.random(300) < seed / 5, truth, random.integers(2, 9, 300))
    assert cohen_kappa(truth, predicted) == pytest.approx(cohen_kappa_score(truth, predicted))


def test_levels_of_table_3():
    kappas = {
        -0.1: 'no agreement',
        0.2: 'slight',
        0.21: 'fair',
        0.6: 'moderate',
        0.8: 'substantial',
    }
    assert {kappa: kappa_level(kappa) for kappa in kappas} == kappas
    assert kappa_level(0.81) == 'almost perfect'
