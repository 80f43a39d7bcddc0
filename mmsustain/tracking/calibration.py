"""A calibration file: a fitted line, and the hardware that it holds for."""

from __future__ import annotations

import json
import os
from collections import Counter
from pathlib import Path
from typing import Collection, Mapping, NamedTuple, Sequence

from mmsustain.errors import UserError, positive
from mmsustain.meters.base import Device
from mmsustain.record.history import check_format
from mmsustain.record.reader import read_limited
from mmsustain.record.tally import Correction, Tally

FORMAT = 1


class Calibration(NamedTuple):
    correction: Correction
    hardware: dict[str, int]  # how many of each sensor one node has
    held_out_error: float  # mean, as a fraction

    def check(self, devices: Sequence[Device], unused: Collection[int] = ()) -> None:
        """Refuse other hardware. GPUs that are `unused` so far may or may not come into use."""
        if any(device.kind == 'wall' for device in devices):
            raise UserError('a wall meter needs no calibration; use one or the other')
        wanted, possible = Counter(self.hardware), hardware_by_node(devices)
        certain = hardware_by_node([d for slot, d in enumerate(devices) if slot not in unused])
        for node, hardware in possible.items():
            if wanted - hardware or certain.get(node, Counter()) - wanted:
                raise UserError(
                    f'the calibration is for other hardware ({describe(wanted)}) than this '
                    f'({describe(hardware)}); run `mmsustain calibrate` on this hardware'
                )

    def save(self, path: Path) -> None:
        fields = {'hardware': self.hardware, 'held_out_error': self.held_out_error}
        plain = {'format': FORMAT, **self.correction._asdict(), **fields}
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(json.dumps(plain, indent=2) + '\n')
        except OSError as error:
            raise UserError(f'cannot write {path}: {error.strerror}') from error

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Calibration:
        data = read_limited(Path(path).expanduser())
        try:
            plain = json.loads(data)
            check_format(plain, str(path), FORMAT)
            gain = positive(f'gain in {path}', plain['gain'])
            idle_w = positive(f'idle_w in {path}', plain['idle_w'], or_zero=True)
            return cls(Correction(gain, idle_w), dict(plain['hardware']), plain['held_out_error'])
        except UserError:
            raise
        except (ValueError, LookupError, TypeError) as error:
            raise UserError(
                f'{path} is not a calibration file; make one with `mmsustain calibrate`'
            ) from error


def is_sensor(device: Device) -> bool:
    """Whether the device is part of the sum that a calibration maps to the wall."""
    return device.kind != 'wall' and device.within != 'module'


def hardware_by_node(devices: Sequence[Device]) -> dict[str, Counter[str]]:
    nodes: dict[str, Counter[str]] = {}
    for device in filter(is_sensor, devices):
        nodes.setdefault(device.node, Counter())[f'{device.name} by {device.meter}'] += 1
    return nodes


def used_devices(tally: Tally) -> list[Device]:
    """Without the GPUs that were only watched."""
    joules = zip(tally.devices, tally.device_joules())
    return [device for device, device_j in joules if device_j or device.kind != 'gpu']


def describe(hardware: Mapping[str, int]) -> str:
    return ', '.join(f'{number} x {name}' for name, number in sorted(hardware.items()))
