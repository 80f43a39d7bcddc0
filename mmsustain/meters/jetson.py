"""An NVIDIA Jetson module, through its INA3221 power monitors."""

from __future__ import annotations

import os
from pathlib import Path

from mmsustain.meters.base import Device, MeterUnavailable, Sample, Sensor

# Not connected; and AGX Orin's memory rail, which lies inside VIN_SYS_5V0.
_SKIPPED = ('NC', 'VDDQ_VDD2_1V8AO')


class JetsonMeter:
    """Reads the module's input rail or, where it has none, the sum of its rails.

    Args:
        root: the folder of the I2C drivers.
    """

    def __init__(self, root: str | os.PathLike[str] = '/sys/bus/i2c/drivers') -> None:
        self.root = Path(root)

    def open(self) -> list[Sensor]:
        try:
            rails = self._rails()
            inputs = [rail for name, rail in rails.items() if name.endswith('_IN')]
            self._summed = inputs or [rail for name, rail in rails.items() if name not in _SKIPPED]
            self._read()
        except PermissionError as error:
            raise MeterUnavailable(
                f'the Jetson rails are readable by root only; run `sudo chmod a+r` on the files '
                f'beside {error.filename}',
                missed=True,
            ) from error
        if not self._summed:
            raise MeterUnavailable(
                f'no INA3221 rails under {self.root}; mount /sys in a container', missed=True
            )
        return [Sensor(Device('jetson', 'module', 'Jetson', 'JetsonMeter'), self._read, 0.1)]

    def close(self) -> None:
        pass

    def _rails(self) -> dict[str, list[Path]]:
        """For each rail, the files whose product is its power: mV and mA, or mW alone."""
        rails = {}
        for label in self.root.glob('ina3221/*/hwmon/hwmon*/in[123]_label'):
            files = [label.with_name(f'{kind}{label.name[2]}_input') for kind in ('in', 'curr')]
            rails[label.read_text().strip()] = files
        for label in self.root.glob('ina3221x/*/iio*/rail_name_[012]'):
            rails[label.read_text().strip()] = [label.with_name(f'in_power{label.name[-1]}_input')]
        return rails

    def _read(self) -> Sample:
        total_w = 0.0
        for files in self._summed:
            watts = 1.0
            for file in files:
                watts *= int(file.read_bytes()) / 1e3
            total_w += watts
        return Sample(power_w=total_w)
