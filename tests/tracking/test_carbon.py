"""Expected intensities are Our World in Data's, which revises them by a few percent."""

import pytest

from mmsustain import FixedPowerMeter, track
from mmsustain.tracking.carbon import find_carbon


@pytest.mark.parametrize(
    ('names', 'grams'),
    [
        (('Germany', 'de', 'DEU', ' germany '), 340),
        (('USA', 'united states', 'United States of America'), 384),
        (('UK', 'gb'), 215),
        (('NA', 'Namibia'), 49),
        (("Côte d'Ivoire", 'CIV'), 400),
        ((None, 'world'), 458),
    ],
)
def test_countries(names, grams):
    assert [find_carbon(n).g_per_kwh for n in names] == pytest.approx([grams] * len(names), 0.05)


def test_co2e_comes_from_the_total_and_can_be_changed_afterwards(tmp_path, report):
    meters = [FixedPowerMeter(1e6)]
    with track(tmp_path, meters=meters, carbon_g_per_kwh=200, pue=1.5) as run, run.phase('val'):
        run.log({'mIoU': 50})

    def kg_per_kwh(*flags):
        return report(tmp_path, *flags)['runs'][0]['co2e_kg'] / run.total_kwh

    assert kg_per_kwh() == pytest.approx(0.3)
    assert kg_per_kwh('--pue', 1) == pytest.approx(0.2)
    assert kg_per_kwh('--carbon-g-per-kwh', 0) == 0
    assert kg_per_kwh('--country', 'namibia') == pytest.approx(1.5 * 0.0488)
