import math
import threading
import time
import tracemalloc

import numpy as np
import pytest

import mmsustain
from mmsustain import FixedPowerMeter, track

METERS = [FixedPowerMeter(watts=3600)]  # a watt-hour a second


def test_phases_split_the_energy_and_validation_is_not_training(tmp_path, report):
    spans = {'train': 0.0, 'val': 0.0}

    def work(phase, seconds):
        began_s = time.monotonic()
        time.sleep(seconds)
        spans[phase] += time.monotonic() - began_s

    with track(tmp_path, meters=METERS) as run:
        for _ in range(3):
            work('train', 0.2)
            with run.phase('val'):
                work('val', 0.3)
    expected = {phase: seconds / 1000 for phase, seconds in spans.items()}
    by_phase = report(tmp_path)['runs'][0]['kwh_by_phase']
    assert {phase: by_phase[phase] for phase in spans} == pytest.approx(expected, rel=0.1)
    assert (run.train_kwh, run.total_kwh) == pytest.approx(
        (by_phase['train'], sum(by_phase.values()))
    )


def test_live_scores_follow_the_formulas(tmp_path):
    accuracies = [0.2, 0.9, 0.6]
    with track(tmp_path, meters=METERS, alpha=1e4, beta=2) as run:
        logged = []
        for accuracy in accuracies:
            time.sleep(0.03)
            logged.append(run.log({'accuracy': np.float32(accuracy), 'note': 'x'}, (0, 1)))
    kwh = np.array([scores['sustain/Wh'] for scores in logged]) / 1000
    thrift = math.exp(-1e4 * kwh[-1])
    assert logged[-1]['sustain/FMS'] == pytest.approx(100 * 5 * 0.6 * thrift / (4 * 0.6 + thrift))
    area = np.diff(kwh, prepend=0) @ accuracies / kwh[-1]
    assert logged[-1]['sustain/ASC'] == pytest.approx(100 * area)


@pytest.mark.parametrize('step_s', [lambda n: 0.002, lambda n: 0.001 if n < 150 else 0.03])
@pytest.mark.parametrize('stepping', [True, False])
def test_the_budget_ends_the_loop_at_the_first_chance(tmp_path, step_s, stepping):
    starts_s = []
    with track(tmp_path, meters=METERS, budget_kwh=7e-4) as run:
        while not run.budget_spent:
            starts_s.append(time.monotonic())
            time.sleep(step_s(len(starts_s)))
            if stepping:
                run.step()
    assert run.train_kwh >= 7e-4
    assert starts_s[-1] - starts_s[0] < 0.7 * 1.005


def test_an_unknown_metric_gets_one_message_and_is_scored_afterwards(tmp_path, capsys, report):
    with track(tmp_path, meters=METERS) as run:
        assert [list(run.log({'NME': nme})) for nme in (0.08, 0.04)] == [['sustain/Wh']] * 2
    assert capsys.readouterr().err.count('metric_range') == 1
    assert report(tmp_path)['runs'][0]['fms'] is None
    assert report(tmp_path, '--metric-range', 0.1, 0)['runs'][0]['best'] == pytest.approx(0.6)


def test_a_nan_is_no_point_of_the_curve(tmp_path):
    with track(tmp_path, meters=METERS) as run:
        assert 'sustain/FMS' not in run.log({'mIoU': math.nan, 'aAcc': 5})
        assert run.log({'mIoU': 40, 'aAcc': 5})['sustain/ASC'] == pytest.approx(40)


def test_the_papers_alpha(tmp_path, report):
    with track(tmp_path, meters=METERS, alpha='paper') as run:
        assert 'sustain/FMS' not in run.log({'accuracy/top1': 10})
        time.sleep(0.5)
        for _ in range(100):
            run.step()
        at_100_kwh = run.train_kwh
        assert 'sustain/FMS' in run.log({'accuracy/top1': 80})
    assert report(tmp_path)['runs'][0]['alpha'] == pytest.approx(100 * at_100_kwh, rel=0.1)


def test_inference_is_recorded_apart(tmp_path, report):
    with track(tmp_path, meters=METERS) as run:
        run.log({'kappa': 0.5})
        with run.phase('test'):
            time.sleep(0.1)
            scores = run.log({'kappa': 0.8}, samples=10)
    row = report(tmp_path)['runs'][0]
    assert (row['best'], row['joules_per_sample']) == (0.5, scores['sustain/J_per_sample'])
    assert row['inference_kei'] == pytest.approx(0.8 / (row['joules_per_sample'] * 10 / 3.6e6))


def test_an_exception_passes_through_and_leaves_no_thread(tmp_path, report):
    before = set(threading.enumerate())
    with pytest.raises(KeyboardInterrupt), track(tmp_path, meters=METERS):
        raise KeyboardInterrupt
    assert set(threading.enumerate()) <= before
    assert report(tmp_path)['runs'][0]['status'] == 'interrupted'


def test_memory_does_not_grow_with_steps(tmp_path):
    with track(tmp_path, meters=METERS) as run:
        tracemalloc.start()
        for _ in range(500_000):
            run.step()
        held_bytes, _ = tracemalloc.get_traced_memory()
        tracemalloc.stop()
    assert held_bytes < 200_000


@pytest.mark.parametrize(
    ('arguments', 'named'),
    [
        ({'interval': 0}, 'interval'),
        ({'budget_kwh': '1'}, 'budget_kwh'),
        ({'alpha': 'papers'}, 'alpha'),
        ({'metric_range': (1, 1)}, 'metric_range'),
        ({'meters': [{'type': 'Nvml'}]}, 'NvmlMeter'),
        ({'meters': [{'type': 'FixedPowerMeter', 'watt': 5}]}, 'watt'),
        ({'meters': [{'type': 'NvmlMeter', 'gpus': [0]}]}, 'UUID'),
        ({'country': 'Germny'}, 'Germany'),
        ({'country': 'DE', 'carbon_g_per_kwh': 5}, 'not both'),
        ({'pue': 0.5}, 'pue'),
        ({'calibration': 'none.json'}, 'none.json'),
    ],
)
def test_a_bad_argument_fails_at_once(tmp_path, arguments, named):
    with pytest.raises(ValueError, match=named):
        track(tmp_path, **arguments)


def test_every_public_name_loads():
    assert all(callable(getattr(mmsustain, name)) for name in mmsustain.__all__)
