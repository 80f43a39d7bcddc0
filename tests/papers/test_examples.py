import numpy as np

from tests.papers.conftest import ROOT, python, report_rows, succeed

EXAMPLES = ROOT / 'examples'


def test_both_trees_learn_image_segments(tmp_path):
    succeed(EXAMPLES / 'image_segments.py', '--work-dir', tmp_path, '--seeds', 0)
    best = {row['name']: row['best'] for row in report_rows(tmp_path)}
    # The paper's Table 6 has 69% and 79%; chance is 14%.
    assert best.keys() == {'batch_seed0', 'online_seed0'}
    assert min(best.values()) > 0.68


def test_the_online_mlp_learns_generated_frauds_at_more_cost(tmp_path):
    rng = np.random.default_rng(0)
    frauds = rng.random(2600) < 0.05
    features = rng.normal(size=(len(frauds), 30)) + frauds[:, None]
    columns = ['Time', *(f'V{number}' for number in range(1, 29)), 'Amount', 'Class']
    lines = [','.join(f'"{column}"' for column in columns)]
    lines += [
        ','.join([*map(str, row), f'"{fraud:d}"']) for row, fraud in zip(features, frauds.tolist())
    ]
    (tmp_path / 'cards.csv').write_text('\n'.join(lines))

    succeed(EXAMPLES / 'credit_card.py', tmp_path / 'cards.csv', '--work-dir', tmp_path / 'runs')
    rows = {row['name']: row for row in report_rows(tmp_path / 'runs')}
    assert rows['online_seed0']['best'] > 0.95
    assert rows['online_seed0']['train_kwh'] > rows['batch_seed0']['train_kwh']


def test_missing_credit_card_data_gets_one_line(tmp_path):
    result = python(EXAMPLES / 'credit_card.py', tmp_path / 'absent.csv')
    assert result.returncode == 2
    (line,) = result.stderr.splitlines()
    assert 'creditcardfraud.zip' in line
