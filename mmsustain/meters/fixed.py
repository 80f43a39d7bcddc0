"""A constant power that the user states."""

from __future__ import annotations

from mmsustain.errors import positive
from mmsustain.meters.base import Device, Sample, Sensor


class FixedPowerMeter:
    """Bills each node a constant power, labelled modelled.

    Args:
        watts: the power of one node, or of whatever the other meters leave out.
    """

    def __init__(self, watts: float) -> None:
        self.watts = positive('watts', watts)

    def open(self) -> list[Sensor]:
        name = f'fixed {self.watts:g} W'
        device = Device(name, 'fixed', name, 'FixedPowerMeter', 'modelled')
        return [Sensor(device, lambda: Sample(power_w=self.watts), period_s=60.0)]

    def close(self) -> None:
        pass
