"""From recorded runs and a wall meter's readings to a calibration file."""

from __future__ import annotations

from pathlib import Path
from typing import Sequence

import numpy as np

from mmsustain.errors import UserError
from mmsustain.record.reader import read_record
from mmsustain.record.tally import Correction
from mmsustain.report.alignment import common_hardware, windows_of
from mmsustain.report.reference import Series
from mmsustain.tracking.calibration import Calibration, describe
from mmsustain.tracking.fit import fit_line, held_out_errors

_MOST_ERROR = 0.05


def write_calibration(
    files: Sequence[Path], references: list[Series], shift_h: float, out: Path
) -> list[str]:
    """Returns what to tell the user."""
    records = [read_record(file) for file in files]
    hardware = common_hardware(records)
    windows = windows_of(records, references, shift_h)
    line, errors = fit_line(windows), np.abs(held_out_errors(windows))
    if errors.mean() > _MOST_ERROR:
        raise UserError(
            f'the fit is off by {errors.mean():.1%} on held-out data, too much to use; record for '
            'longer with the node to itself, and check that the two clocks agree to a second'
        )
    Calibration(line, hardware, float(errors.mean())).save(out)
    return [
        f'wall = {line.gain:.4f} x sensors + {line.idle_w:.1f} W x time, for {describe(hardware)}',
        f'fitted on {windows.seconds.sum():.0f} s of {len(set(windows.run))} run(s), where the '
        f'sensors alone are off by {windows.error(Correction(1, 0)):+.1%}',
        f'held-out error: {errors.mean():.2%} on average and {errors.max():.2%} at worst, over '
        f'{len(errors)} parts left out in turn',
        f"wrote {out}; use it as calibration='{out}', or --calibration in the report",
    ]
