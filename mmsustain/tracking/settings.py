"""The arguments that the hook and `track` share, checked before anything runs."""

from __future__ import annotations

import os
from typing import Any

from mmsustain.errors import count, positive
from mmsustain.meters.discovery import build_meters
from mmsustain.tracking.calibration import Calibration
from mmsustain.tracking.carbon import find_carbon
from mmsustain.tracking.scoring import Scoring


class Settings:
    def __init__(
        self,
        interval: int,
        meters: Any,
        budget_kwh: float | None,
        scoring: Scoring,
        country: str | None,
        carbon_g_per_kwh: float | None,
        pue: float,
        calibration: str | os.PathLike[str] | None,
    ) -> None:
        self.interval = count('interval', interval)
        self.meters = build_meters(meters)
        self.budget_kwh = None if budget_kwh is None else positive('budget_kwh', budget_kwh)
        self.scoring = scoring
        self.carbon = find_carbon(country, carbon_g_per_kwh, pue)
        self.calibration = None if calibration is None else Calibration.load(calibration)

    def to_plain(self, scoring: Scoring) -> dict[str, Any]:
        return {
            **vars(scoring),
            'interval': self.interval,
            'budget_kwh': self.budget_kwh,
            'carbon': self.carbon._asdict(),
        }
