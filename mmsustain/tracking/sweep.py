"""Put the machine through a few loads, for a calibration against a live wall meter."""

from __future__ import annotations

import time
from pathlib import Path
from typing import Any, Callable, Sequence

import numpy as np

from mmsustain.errors import UserError
from mmsustain.meters.base import Meter
from mmsustain.meters.discovery import is_wall
from mmsustain.tracking.track import track

# Up and down again, so that a machine that is warming up does not bend the line.
LOADS = (0.0, 0.5, 1.0, 0.25, 0.75, 0.0)
_CYCLE_S = 0.1


def cpu_work() -> Callable[[], object]:
    matrix = np.ones((384, 384))
    return lambda: matrix @ matrix


def run_sweep(folder: Path, meters: Any, seconds: float, work: Callable[[], object]) -> Path:
    """Hold each load for `seconds`, as that share of every cycle. Returns the record."""
    work()  # so that a GPU counts as used from the start
    with track(folder, meters=meters, interval=1, dataset='calibration sweep') as run:
        for load in LOADS:
            end_s = time.monotonic() + seconds
            while (began_s := time.monotonic()) < end_s:
                while time.monotonic() - began_s < load * _CYCLE_S:
                    work()
                time.sleep(max(began_s + _CYCLE_S - time.monotonic(), 0))
                with run.phase('other'):  # a change of phase reads the sensors, so none lags
                    run.step()
    return run.record_path


def check_wall(meters: Sequence[Meter]) -> None:
    if not any(map(is_wall, meters)):
        raise UserError('--sweep needs a wall meter, such as --meter ShellyMeter url=http://plug')
    for meter in filter(is_wall, meters):
        try:
            for sensor in meter.open():
                sensor.read()
        except Exception as error:
            raise UserError(f'{type(meter).__name__} gives no reading: {error}') from error
