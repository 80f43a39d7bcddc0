"""What the user asks of a report."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from mmsustain.tracking.calibration import Calibration
from mmsustain.tracking.carbon import Carbon, find_carbon
from mmsustain.tracking.scoring import Scoring


@dataclass
class Options:
    scoring: Scoring = field(default_factory=Scoring)
    w_max_kwh: float | None = None
    rule: str = 'right'
    target: float | None = None  # a performance, as a fraction
    group_by: str | None = None
    same_dataset: bool = False
    assume_watts: float | None = None
    grid: Carbon | None = None  # in place of each run's own
    pue: float | None = None
    calibration: Calibration | None = None
    other_meters: dict[str, dict[str, float]] = field(default_factory=dict)  # run, meter: kWh

    def carbon_of(self, settings: dict[str, Any]) -> Carbon:
        own = Carbon(**settings['carbon']) if 'carbon' in settings else find_carbon()
        return (self.grid or own)._replace(pue=self.pue or own.pue)
