import numpy as np
import pytest

from mmsustain.report.options import Options
from mmsustain.report.sources import read_runs
from mmsustain.report.trace import power_trace
from tests.simulator.records import write_steps


def trace_of(folder):
    (run,), _ = read_runs([str(folder)], Options())
    return power_trace(run)


def test_a_total_that_a_poll_corrected_downwards_draws_no_dip_and_keeps_its_energy(tmp_path):
    # 600 W was carried on for 3 s after the load had fallen to 200 W.
    write_steps(tmp_path, [('train', 1, watts, 0, None) for watts in [*[600] * 8, -1000, 200]])
    trace = trace_of(tmp_path)
    assert min(trace.watts) >= 200 - 1e-6
    assert np.diff(trace.edges_s) @ trace.watts == pytest.approx(5 * 600 + 5 * 200)


def test_the_end_of_a_validation_that_had_no_reading_is_drawn_beside_its_start(tmp_path):
    write_steps(tmp_path, [('train', 5, 100, 0, None), ('val', 1, 100, 0, None)] * 2)
    (path,) = tmp_path.iterdir()
    lines = path.read_text().splitlines(keepends=True)
    lines[2] = lines[2].replace(',"train",', ',"val",')  # the phase from this reading on
    del lines[3]
    path.write_text(''.join(lines))
    assert trace_of(tmp_path).spans_s == {'val': [(5, 6), (11, 12)]}
