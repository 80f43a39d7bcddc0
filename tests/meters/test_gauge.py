"""The gauge on a clock of the test's own, so that the truth is exact."""

import random

import pytest

from mmsustain.meters.base import Device, Sample, Sensor
from mmsustain.meters.gauge import Gauge


def fed(samples, **traits):
    gauge = Gauge(Sensor(Device('a', 'gpu', 'a', 'test'), None, **traits), 0.0)
    for at_s, sample in samples:
        gauge.fail() if sample is None else gauge.add(sample, at_s)
    return gauge


@pytest.mark.parametrize('seed', range(20))
def test_a_ticking_counter_is_within_one_tick_at_any_pace_of_polls(seed):
    chance = random.Random(seed)
    phase_s, at_s, gauge = chance.random(), 0.0, fed([], tick_s=0.1)
    for _ in range(200):
        gauge.add(Sample((at_s + phase_s) // 0.1 * 25, 250), at_s)
        assert gauge.estimate(at_s) == (pytest.approx(250 * at_s, abs=25.001), 0)
        at_s += chance.choice([0.003, 0.03, 0.2, 0.5, 2])


def test_a_window_below_the_tick_is_not_zero():
    gauge = fed([(0, Sample(1000, 250)), (0.03, Sample(1000, 250))], tick_s=0.1)
    assert gauge.level.joules == pytest.approx(7.5)


def test_a_long_window_does_not_inherit_the_lag_of_a_poll_just_before_its_end():
    samples = [(at_s, Sample(at_s // 0.1 * 25, 250)) for at_s in (0.01, 7.89, 8.01)]
    assert fed(samples, tick_s=0.1).level.joules == pytest.approx(250 * 8.01)


def test_a_counter_overrules_a_biased_power_reading():
    samples = [(i / 100, Sample(i // 10 * 25, 500)) for i in range(1001)]
    assert fed(samples, tick_s=0.1).level.joules == pytest.approx(2500, abs=51)


def test_a_stuck_counter_gives_way_to_power():
    assert fed([(s, Sample(7, 100)) for s in range(11)], tick_s=0.1).level.joules == 1000


def test_a_ramp_of_power_is_integrated_exactly():
    assert fed([(s, Sample(power_w=10 * s)) for s in range(11)]).level.joules == 500


def test_wraps():
    assert fed([(s, Sample(40 * s % 100)) for s in range(31)], wrap_j=100).level.joules == 1200


def test_wraps_missed_in_a_stall_are_bridged_and_labelled():
    level = fed([(s, Sample(40 * s % 100)) for s in (0, 1, 2, 12)], wrap_j=100).level
    assert (level.joules, level.modelled_j) == (480, 400)


@pytest.mark.parametrize('after_j', [3, 2**64 / 1e3])
def test_a_reset_or_a_wild_value_is_bridged(after_j):
    level = fed([(0, Sample(500)), (1, Sample(600)), (2, Sample(after_j))]).level
    assert (level.joules, level.modelled_j) == (200, 100)


def test_a_gap_is_never_zero_watts():
    gauge = fed([(0, Sample(power_w=100)), (1, Sample(power_w=100)), (2, None)])
    assert gauge.estimate(5) == (500, 400)
    gauge.add(Sample(power_w=100), 6)
    assert gauge.estimate(7) == (700, 500)


def test_silence_is_a_gap_too():
    assert fed([(0, Sample(power_w=100))]).estimate(60) == (6000, 6000)


@pytest.mark.parametrize('watts', [float('nan'), -1, float('inf'), None])
def test_impossible_readings_are_refused(watts):
    with pytest.raises(ValueError, match='impossible'):
        fed([(0, Sample(power_w=watts))])
