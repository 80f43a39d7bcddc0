import pytest

from mmsustain.report import table_file

FORMS = {
    'clean': 'energy_kwh,performance\n0.5,0.4\n1.25,0.8\n',
    'semicolons': 'energy_kwh;performance\r\n0,5;0,4\r\n1,250;0,8\r\n',
    'semicolons and points': 'energy_kwh;performance\n0.5;0.4\n1.250;0.8\n',
    'quoted commas': 'energy_kwh,performance\n"0,5","0,4"\n"1,250","0,8"',
    'tabs': 'energy_kwh\tperformance\n0.5\t0.4\n1.25\t0.8\n',
    'title and gaps': '\ufeffRuns, 2027\n\n,Energy (kWh), PERFORMANCE ,\n,0.5,0.4\n,,\n,1.25,0.8',
    'percent signs': 'performance;energy_kwh\n40 %;5E-01\n80,0%;1,25\n',
    'percent header': 'energy_kwh,Performance (%)\n0.5,40\n1.25,80\n',
    'rows without a value': 'energy_kwh,performance\n0.1,\n0.5,0.4\n0.7,NaN\n1.25,0.8\n',
    'units': 'energy_kwh,performance\n0.5 kWh,0.4\n1.25kwh,0.8\n',
    'joined': 'energy_kwh,performance\n0.5,0.4\nenergy_kwh,performance\n1.25,0.8\n',
}


@pytest.mark.parametrize('encoding', ['utf-8', 'utf-16'])
@pytest.mark.parametrize('form', FORMS)
def test_each_form_gives_the_clean_result(tmp_path, report, form, encoding):
    (tmp_path / 'curve.csv').write_bytes(FORMS[form].encode(encoding))
    result = report(tmp_path / 'curve.csv')
    (row,) = result['runs']
    assert (row['name'], row['basis'], result['settings']['alpha']) == ('curve', None, 1)
    assert (row['kwh_at_best'], row['asc']) == pytest.approx((1.25, (0.2 + 0.6) / 1.25))


def test_several_runs_and_a_range(tmp_path, report):
    text = 'run,energy_kwh,performance\nréseau,1,40\nb,2,90\nréseau,2,50\n'
    (tmp_path / 'curves.csv').write_bytes(text.encode('cp1252'))
    result = report(tmp_path / 'curves.csv', '--metric-range', 0, 100)
    assert {row['name']: row['asc'] for row in result['runs']} == pytest.approx(
        {'réseau': 0.45, 'b': 0.9}
    )


@pytest.mark.parametrize(
    ('rows', 'named'),
    [
        ('1,40', '--metric-range 0 100'),
        ('2,0.4\n1,0.5', "line 3: energy_kwh '1' falls"),
        ('0,5,0,4', 'semicolons'),
        ('"1,234",1', 'decimals or thousands'),
        ('one,0.4', 'not a number'),
        (',0.4', 'kWh so far'),
        ('', 'no rows'),
    ],
)
def test_what_is_ambiguous_is_refused(tmp_path, refused, rows, named):
    (tmp_path / 'curve.csv').write_text(f'energy_kwh,performance\n{rows}\n')
    assert named in refused('report', tmp_path / 'curve.csv')


def test_another_column_does_not_make_thousands_of_a_decimal(tmp_path, refused):
    (tmp_path / 'curve.csv').write_text('energy_kwh;performance\n1.234;0,6\n')
    assert 'decimals or thousands' in refused('report', tmp_path / 'curve.csv')


def test_a_slip_in_a_name_does_not_split_a_curve(tmp_path, refused):
    (tmp_path / 'curves.csv').write_text('run,energy_kwh,performance\nnet,1,0.4\nNet,2,0.5\n')
    assert "line 3: run 'Net' is nearly 'net'" in refused('report', tmp_path / 'curves.csv')


def test_other_files_and_huge_ones_are_refused(tmp_path, refused):
    (tmp_path / 'book.xlsx').write_bytes(bytes(range(256)))
    assert 'energy_kwh and performance' in refused('report', tmp_path / 'book.xlsx')
    with (tmp_path / 'huge.csv').open('wb') as file:
        file.truncate(table_file.MAX_TABLE_BYTES + 1)
    assert 'limit' in refused('report', tmp_path / 'huge.csv')
