import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate

from mmsustain import asc

RULES = ('right', 'left', 'trapezoid', 'simpson')
curves = st.lists(st.tuples(st.floats(0.01, 5), st.floats(0, 1)), min_size=1, max_size=20).map(
    lambda points: (np.cumsum([w for w, _ in points]), np.array([p for _, p in points]))
)


@pytest.mark.parametrize(
    ('rule', 'w_max', 'area'),
    [
        ('right', None, (0.4 + 2 * 0.8) / 3),
        ('left', None, 2 * 0.4 / 3),
        ('trapezoid', None, (0.2 + 2 * 0.6) / 3),
        ('right', 2, (0.4 + 0.6) / 2),  # cut by interpolation
        ('right', 0.5, 0.2),
        ('right', 5, (0.4 + 4 * 0.8) / 5),  # keeps its last value
        ('left', 5, (2 * 0.4 + 2 * 0.8) / 5),
    ],
)
def test_by_hand(rule, w_max, area):
    assert asc([1, 3], [0.4, 0.8], w_max, rule) == pytest.approx(area)


@given(curves)
def test_equals_scipy(curve):
    x, y = (np.append(0, values) for values in curve)
    assert asc(*curve, rule='trapezoid') == pytest.approx(integrate.trapezoid(y, x) / x[-1])
    simpson = np.clip(integrate.simpson(y, x=x) / x[-1], 0, 1)
    assert asc(*curve, rule='simpson') == pytest.approx(simpson, abs=1e-9)


@given(curves, st.sampled_from(RULES), st.floats(0.01, 200), st.sampled_from([1e-3, 1e3, 3.6e6]))
def test_is_a_fraction_in_any_unit(curve, rule, w_max, factor):
    kwh, performance = curve
    area = asc(kwh, performance, w_max, rule)
    assert 0 <= area <= 1
    assert asc(kwh * factor, performance, w_max * factor, rule) == pytest.approx(area, abs=1e-6)


@given(curves, st.sampled_from(RULES[:3]))
def test_a_higher_curve_has_more_area(curve, rule):
    kwh, performance = curve
    assert asc(kwh, np.sqrt(performance), rule=rule) >= asc(kwh, performance, rule=rule) - 1e-12


@pytest.mark.parametrize(('rule', 'order'), list(zip(RULES, (1, 1, 2, 4))))
def test_converges_at_the_order_of_its_rule(rule, order):
    def error(points):
        kwh = np.linspace(0, 1, points + 1)[1:]
        return abs(asc(kwh, 1 - np.exp(-5 * kwh), rule=rule) - (1 - (1 - np.exp(-5)) / 5))

    assert error(50) / error(500) == pytest.approx(10**order, rel=0.05)


@pytest.mark.parametrize('rule', RULES)
def test_two_validations_at_one_energy(rule):
    assert asc([0, 1, 1, 2], [0.5, 0.5, 0.5, 0.5], rule=rule) == pytest.approx(0.5)


@pytest.mark.parametrize(
    ('arguments', 'named'),
    [
        (([1, 3, 2], [0.1, 0.2, 0.3]), 'falls from 3 to 2'),
        (([1, 2], [0.1]), 'one length'),
        (([], []), 'not empty'),
        (([0], [0.5]), 'w_max'),
        (([1], [0.5], 1, 'middle'), 'rule'),
    ],
)
def test_bad_input_is_named(arguments, named):
    with pytest.raises(ValueError, match=named):
        asc(*arguments)
