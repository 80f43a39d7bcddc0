"""Logs of a run whose true times are known. At 3,600 W a second is a watt-hour."""

import json
from datetime import datetime, timedelta

import pytest

CONFIG = "train_cfg = dict(val_interval=130)\nval_dataloader = dict(dataset=dict(type='Cars'))\n"


def text_log(path, style, first=0, last=260, pace_s=2):
    """An iteration takes `pace_s`, though `time:` shows less; a validation 100 s, every 130."""
    now, lines = datetime(2027, 1, 1, 23, 58), []

    def say(text):
        stamp = (
            f'{now:%Y-%m-%d %H:%M:%S},123 - mmseg'
            if style == 'mmcv'
            else f'{now:%Y/%m/%d %H:%M:%S} - mmengine'
        )
        lines.append(f'{stamp} - INFO - {text}')

    say(f'Config:\n{CONFIG}')
    for done in range(first + 1, last + 1):
        now += timedelta(seconds=pace_s)
        epoch, inner = (done - 1) // 130 + 1, (done - 1) % 130 + 1
        if done % 10 == 0:
            place = {
                'iter': f'Iter(train) [{done:4}/260]  ',
                'epoch': f'Epoch(train)  [{epoch}][{inner:3}/130]  ',
                'mmcv': f'Iter [{done}/260]\t',
            }
            say(f'{place[style]}lr: 1e-3  eta: 0:01:00  time: {0.6 * pace_s}  data_time: 0.1')
        if inner == 130:
            say('Iter(val) [10/20]    eta: 0:00:01  time: 0.1  memory: 5')
            now += timedelta(seconds=100)
            results = {
                'iter': f'Iter(val) [20/20]    aAcc: 90.0000  mIoU: {30 * epoch}.0000  time: 0.1',
                'epoch': f'Epoch(val) [{epoch}][20/20]    mIoU: {30 * epoch}.0000  time: 0.1',
                'mmcv': f'Iter(val) [20]\taAcc: 0.9000, mIoU: 0.{3 * epoch}000',
            }
            say(results[style])
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text('\n'.join(lines))


def json_log(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(''.join(json.dumps(row) + '\n' for row in rows) + '{"torn')


@pytest.mark.parametrize('style', ['iter', 'epoch', 'mmcv'])
def test_time_comes_from_timestamps(tmp_path, report, refused, style):
    text_log(tmp_path / 'net/20270101_235800/20270101_235800.log', style)
    assert '--assume-watts' in refused('report', tmp_path)
    (row,) = report(tmp_path, '--assume-watts', 3600)['runs']
    assert (row['name'], row['basis'], row['dataset']) == ('net', 'modelled', 'Cars')
    assert (row['best'], row['best_iter']) == (pytest.approx(0.6), 260)
    assert row['kwh_by_phase'] == pytest.approx({'train': 0.52, 'val': 0.2}, rel=0.02)
    assert row['asc'] == pytest.approx(0.45, rel=0.01)


def test_a_resumed_run_is_one_with_its_lost_work(tmp_path, report):
    text_log(tmp_path / '20270101_000000/20270101_000000.log', 'iter', last=200)
    text_log(tmp_path / '20270102_000000/20270102_000000.log', 'iter', first=130)
    (row,) = report(tmp_path, '--assume-watts', 3600)['runs']
    assert row['kwh_by_phase'] == pytest.approx({'train': 0.52, 'val': 0.2, 'lost': 0.14}, rel=0.04)
    (alone,) = report(tmp_path / '20270102_000000', '--assume-watts', 3600)['runs']
    assert (alone['complete'], alone['fms']) == (False, None)


def test_scalars_with_two_runs_and_validations_by_epoch(tmp_path, report):
    def run(pace_s):
        for epoch in range(3):
            for done in (125 * epoch + 50, 125 * epoch + 100):
                yield {'time': pace_s, 'epoch': epoch + 1, 'iter': done, 'step': done}
            yield {'accuracy/top1': 50 + epoch, 'time': 0.1, 'step': epoch + 1}

    json_log(tmp_path / '20270101_000000/vis_data/scalars.json', [*run(1), *run(2)])
    rows = report(tmp_path, '--assume-watts', 3600)['runs']
    assert [(row['best_iter'], row['kwh_at_best']) for row in rows] == [(375, 0.375), (375, 0.75)]


def test_mmcv_json_has_its_own_scales(tmp_path, report):
    training = [{'mode': 'train', 'epoch': 1 + i // 70, 'iter': i, 'time': 1} for i in (50, 100)]
    json_log(
        tmp_path / 'seg.log.json',
        [{}, *training, {'mode': 'val', 'epoch': 2, 'iter': 7, 'mIoU': 0.4}],
    )
    (row,) = report(tmp_path, '--assume-watts', 3600)['runs']
    assert (row['best'], row['best_iter'], row['kwh_at_best']) == pytest.approx((0.4, 100, 0.1))
