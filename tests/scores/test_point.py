"""Printed figures are from arXiv 2509.00045 and from the KEI paper."""

import doctest
import math
from importlib import import_module

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mmsustain import asc, fms, kei, sam, score, si

fractions = st.floats(0, 1)
energies = st.floats(0, 50)


@pytest.mark.parametrize('module', ['point', 'area', 'kappa', 'statistics'])
def test_docstring_examples(module):
    results = doctest.testmod(import_module(f'mmsustain.scores.{module}'))
    assert results.attempted and not results.failed


@pytest.mark.parametrize(
    ('performance', 'thrift', 'beta', 'printed'),
    [
        (0.9, 0.1, 1, 0.18),
        (0.5, 0.5, 1, 0.5),
        (0.936, 0.4568, 1, 0.6140),
        (0.9436, 0.1854, 1, 0.3100),
        (0.925, 0.4568, 0.5, 0.7676),
        (0.925, 0.4568, 2, 0.5082),
    ],
)
def test_fms_of_tables_4_and_5(performance, thrift, beta, printed):
    assert fms(performance, -math.log(thrift), beta=beta) == pytest.approx(printed, abs=2e-4)


@pytest.mark.parametrize(
    ('performance', 'kwh', 'printed'),
    [
        (0.5170, 0.0086, (60.12, 7.75, -0.09)),
        (0.6982, 0.5624, (1.24, 1.11, -3.32)),
        (0.6856, 0.0009, (761.78, 27.60, -0.25)),
        (0.7927, 0.2416, (3.28, 1.81, -2.54)),
    ],
)
def test_score_si_and_sam_of_table_6(performance, kwh, printed):
    assert [f(performance, kwh) for f in (score, si, sam)] == pytest.approx(printed, abs=0.006)


def test_kei_of_tables_8_and_10():
    printed = [6.0518, 4.2472, 1348.1667]
    assert kei([0.6427, 0.5602, 0.8089], [0.1062, 0.1319, 0.0006]) == pytest.approx(printed, 1e-4)


@given(fractions, energies, st.floats(0.1, 10))
def test_fms_lies_between_its_two_terms(performance, kwh, beta):
    low, high = sorted((performance, math.exp(-kwh)))
    assert low - 1e-12 <= fms(performance, kwh, beta=beta) <= high + 1e-12


@given(fractions, fractions, energies, energies)
def test_fms_rises_with_performance_and_falls_with_energy(p, q, w, v):
    assert fms(max(p, q), min(w, v)) >= fms(min(p, q), max(w, v)) - 1e-12


@given(fractions, energies, st.floats(1e-3, 1e3))
def test_fms_does_not_depend_on_the_unit(performance, kwh, factor):
    assert fms(performance, kwh * factor, 1 / factor) == pytest.approx(fms(performance, kwh))


def test_shapes_and_undefined_values():
    assert type(fms(0.5, 1)) is float
    assert fms(np.full((2, 3), 0.5), 1).shape == (2, 3)
    assert fms(0, 1e6) == 0
    assert np.isnan([sam(0.9, 1), sam(0.9, 0), score(0.9, 0), kei(0.5, 0)]).all()


@pytest.mark.parametrize('function', [fms, score, si, sam, kei, lambda p, w: asc([w], [p])])
@pytest.mark.parametrize(
    ('performance', 'kwh', 'named'),
    [(93.6, 1, 'percent'), (math.nan, 1, 'NaN'), (0.5, math.nan, 'NaN'), (0.5, -1, 'below 0')],
)
def test_bad_input_is_named(function, performance, kwh, named):
    with pytest.raises(ValueError, match=named):
        function(performance, kwh)
