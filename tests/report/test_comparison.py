import math
import shutil
import subprocess
import sys

import numpy as np
import pytest
import scikit_posthocs
from scipy import stats

from tests.simulator.records import write_run


def harmonic(p, e):
    return 2 * p * e / (p + e)


def rows(result):
    return {row['name']: row for row in result['runs']}


def verdict(result):
    return result['comparisons'][0]['verdict']


@pytest.fixture
def two(tmp_path):
    write_run(tmp_path / 'small', {0.25: 60, 0.5: 70, 1: 70})
    write_run(tmp_path / 'large', {1: 40, 1.5: 75, 2: 72})
    return tmp_path


def test_every_figure_by_hand(two, report):
    result = report(two, '--target', '70%')
    assert result['settings'] == pytest.approx(dict(metric='mIoU', alpha=0.5, beta=1, w_max_kwh=2))
    expected = {
        'best': 0.7,
        'best_iter': 500,
        'kwh_at_best': 0.5,
        'train_kwh': 1,
        'total_kwh': 1.03,
        'fms': harmonic(0.7, math.exp(-0.25)),
        'asc': (0.25 * 0.6 + 1.75 * 0.7) / 2,
        'score': 1.4,
        'si': 1.4**0.5,
        'sam': 5 * 0.7**5 / math.log10(0.5),
        'kei': None,
        'co2e_kg': 1.03 * 0.4583,
        'kwh_to_target': 0.5,
        'kwh_per_cuda_core': 0.8 / 4000,
        'basis': 'measured',
    }
    small = result['runs'][0]
    assert {key: small[key] for key in expected} == pytest.approx(expected)
    assert small['kwh_by_kind'] == pytest.approx({'gpu': 0.824, 'cpu': 0.206})
    assert (verdict(result)['winner'], verdict(result)['pareto_front']) == (
        'small',
        ['small', 'large'],
    )


@pytest.mark.parametrize(
    ('first', 'second', 'alpha', 'w_max'),
    [
        ({'budget_kwh': 4}, {'budget_kwh': 4}, 0.25, 4),
        ({'budget_kwh': 4}, {'budget_kwh': 5}, 0.5, 2),
        ({'alpha': 3}, {'alpha': 3}, 3, 2),
        ({'alpha': 3}, {}, 0.5, 2),
        ({'alpha': 'paper'}, {'alpha': 'paper'}, 0.5, 2),
        ({}, None, 1, 0.5),
        ({'budget_kwh': 4}, None, 0.25, 4),
    ],
)
def test_one_alpha_and_one_w_max(tmp_path, report, first, second, alpha, w_max):
    write_run(tmp_path / 'a', {0.5: 50}, **first)
    if second is not None:
        write_run(tmp_path / 'b', {2: 60}, **second)
    settings = report(tmp_path)['settings']
    assert (settings['alpha'], settings['w_max_kwh']) == pytest.approx((alpha, w_max))


@pytest.mark.parametrize(
    ('first', 'second', 'setting'),
    [
        ({0.3: 60, 1: 60}, {0.55: 75, 1: 75}, 'alpha'),
        ({0.3: 60, 1: 60}, {0.55: 75, 1: 75}, 'beta'),
        ({0.01: 60, 1: 60}, {0.01: 5, 0.4: 5, 0.41: 95, 1: 95}, 'w_max'),
        ({1: 80}, {w / 10: 70 for w in range(1, 11)}, 'the integration rule'),
    ],
)
def test_no_winner_where_a_setting_decides(tmp_path, report, first, second, setting):
    write_run(tmp_path / 'a', first)
    write_run(tmp_path / 'b', second)
    found = verdict(report(tmp_path))
    assert found['winner'] is None and setting in found['depends_on']
    assert setting in found['sentences'][0]


def test_a_tie_has_no_winner_and_a_beaten_run_is_off_the_front(tmp_path, report):
    for name, kwh in (('a', 1), ('b', 1), ('c', 2)):
        write_run(tmp_path / name, {kwh: 50})
    found = verdict(report(tmp_path))
    assert (found['winner'], found['pareto_front']) == (None, ['a', 'b'])


def test_other_datasets_and_metrics_are_ranked_apart(two, report):
    write_run(two / 'other data', {9: 99}, dataset='cityscapes')
    write_run(two / 'other metric', {9: 99}, metric='accuracy/top1')
    result = report(two)
    assert [each['runs'] for each in result['comparisons']] == [
        ['small', 'large'],
        ['other data'],
        ['other metric'],
    ]
    assert result['settings']['w_max_kwh'] == pytest.approx(2)
    assert len(report(two, '--same-dataset')['comparisons']) == 2


def test_bases_are_never_mixed_unmarked(two, command):
    write_run(two / 'guess', {1: 10}, basis='modelled')
    output = command('report', two)[1]
    assert 'different bases (measured, modelled)' in output
    assert [line.split()[-1] for line in output.splitlines()[2:5]] == ['measured'] * 2 + [
        'modelled'
    ]


def test_any_metric_afterwards(tmp_path, report, refused):
    write_run(tmp_path, {1: {'aAcc': 90, 'mIoU': 50, 'kappa': 0.5}, 2: {'aAcc': 89, 'mIoU': 60}})
    assert report(tmp_path)['runs'][0]['kwh_at_best'] == pytest.approx(2)
    row = report(tmp_path, '--metric', 'aAcc')['runs'][0]
    assert (row['best'], row['kei'], row['kappa_level']) == (0.9, pytest.approx(0.5), 'moderate')
    assert 'aAcc' in refused('report', tmp_path, '--metric', 'top1')


def test_repeats_against_scipy(tmp_path, report):
    random = np.random.default_rng(0)
    for model in range(3):
        for seed in range(5):
            curve = {1 + model / 4 + random.random() / 2: 60 + 10 * random.random()}
            config = {'model': model, 'randomness': {'seed': seed}, 'work_dir': f'{model}{seed}'}
            write_run(
                tmp_path / f'm{model}_seed{seed}', curve, gpu=f'Card {model % 2}', config=config
            )
    result = report(tmp_path)
    assert sorted(group['name'] for group in result['groups']) == ['m0', 'm1', 'm2']
    values = [[rows(result)[name]['fms'] for name in group['runs']] for group in result['groups']]
    assert result['groups'][0]['fms'] == pytest.approx(
        {'mean': np.mean(values[0]), 'std': np.std(values[0], ddof=1)}
    )
    tests = result['comparisons'][0]['tests']['fms']
    assert tests['kruskal_wallis_p'] == pytest.approx(stats.kruskal(*values).pvalue)
    pairs = scikit_posthocs.posthoc_dunn(values, p_adjust='bonferroni').to_numpy()
    assert [pair['p'] for pair in tests['dunn']] == pytest.approx(
        [pairs[0, 1], pairs[0, 2], pairs[1, 2]]
    )
    by_gpu = report(tmp_path, '--group-by', 'gpu')['groups']
    assert {group['name']: group['n'] for group in by_gpu} == {'gpu Card 0': 10, 'gpu Card 1': 5}


def test_sweeps(two, report):
    sweeps = report(two, '--sweeps')['comparisons'][0]['sweeps']
    assert sweeps['alpha']['fms']['small'] == pytest.approx(
        [harmonic(0.7, math.exp(-alpha / 2)) for alpha in sweeps['alpha']['values']]
    )
    trapezoids = rows(report(two, '--rule', 'trapezoid'))['large']['asc']
    assert sweeps['n']['asc']['large'][-1] == pytest.approx(trapezoids, abs=2e-3)
    assert sweeps['w_max']['asc']['small'][-1] == pytest.approx((0.15 + 3.75 * 0.7) / 4)


def test_names_are_told_apart_and_a_copy_is_one_run(tmp_path, report):
    for folder in ('x/net', 'y/net', 'twice', 'twice'):
        write_run(tmp_path / folder, {1: 50})
    shutil.copytree(tmp_path / 'x', tmp_path / 'copy/x')
    (tmp_path / 'loop').symlink_to(tmp_path)
    names = sorted(rows(report(tmp_path, tmp_path / 'y')))
    assert len(names) == 4 and names[2:] == ['x/net', 'y/net']


def test_a_whole_copy_wins_over_a_cut_one(tmp_path, report):
    write_run(tmp_path / 'a', {1: 50, 2: 60})
    (cut,) = shutil.copytree(tmp_path / 'a', tmp_path / 'b').iterdir()
    cut.write_bytes(cut.read_bytes()[:-60])
    assert [(row['name'], row['best']) for row in report(tmp_path)['runs']] == [('a', 0.6)]


def test_other_meters_on_the_same_run(two, command):
    (two / 'meters.csv').write_text('run,meter,kwh\nsmall,wall,1.25\nsmall,other,1.5\n')
    lines = command('report', two, '--meters', two / 'meters.csv')[1].splitlines()
    assert [line.split()[1:] for line in lines[-3:]] == [
        ['wall', '1.25', 'reference'],
        ['other', '1.5', '+20.0'],
        ['sensors', '1.03', '-17.6'],
    ]


def test_the_terminal_fits_100_columns(two, command):
    write_run(two / ('long_name_' * 15), {1: {'mIoU': 3, 'kappa': 0.1}}, config={'a': 1})
    write_run(two / '模型\x1b[31m', {1e-7: 5}, config={'a': 1})
    output = command('report', two, '--details', '--sweeps', '--target', 0.5)[1]
    assert max(map(len, output.splitlines())) <= 100 and '\x1b' not in output


@pytest.mark.parametrize(
    ('flags', 'named'),
    [
        (['--w-max', '0'], '--w-max'),
        (['--alpha', 'big'], 'paper'),
        (['--beta', 'nan'], 'beta'),
        (['--target', '200'], '--target'),
        (['--group-by', 'batch'], 'batch_size'),
        (['--country', 'Atlantis'], 'Atlantis'),
        (['missing'], 'missing'),
    ],
)
def test_a_wrong_argument_gets_one_line(two, refused, flags, named):
    assert named in refused('report', two, *flags)


def test_an_empty_folder_gets_one_line(tmp_path, refused):
    assert 'holds no run' in refused('report', tmp_path)


def test_a_report_imports_nothing_heavy(two):
    code = (
        f'import sys, mmsustain.cli; mmsustain.cli.main(["report", {str(two)!r}])\n'
        'sys.exit(any(m in sys.modules for m in ("torch", "mmengine", "matplotlib", "scipy")))'
    )
    assert subprocess.run([sys.executable, '-c', code]).returncode == 0
