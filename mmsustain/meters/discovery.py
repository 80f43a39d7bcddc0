"""Build the meters that a config names, or find this machine's, and open them."""

from __future__ import annotations

import os
import platform
import sys
from typing import Any, Mapping, NamedTuple, Sequence

import mmsustain
from mmsustain.errors import UserError
from mmsustain.meters.base import Device, Meter, MeterUnavailable, Sample, Sensor
from mmsustain.meters.cpu_time import CpuTimeMeter
from mmsustain.meters.nvml import NvmlMeter
from mmsustain.meters.rapl import RaplMeter


class Opened(NamedTuple):
    meters: list[tuple[Meter, list[Sensor]]]
    missing: list[str]  # for each meter that did not open, the cause and the fix


def build_meters(meters: Any) -> list[Meter] | None:
    """Check `meters=`: objects, or dicts with a `type`."""
    if meters is None:
        return None
    entries = list(meters) if isinstance(meters, (list, tuple)) else [meters]
    if not entries:
        raise UserError('meters is empty; leave it out to have them found')
    return [_build(entry) for entry in entries]


def open_meters(meters: Sequence[Meter] | None, accelerator: str | None = None) -> Opened:
    """Never raises.

    `accelerator` is where the model is, such as 'cuda' or 'cpu'. Where that is not known yet,
    the GPUs that the job has not used so far are kept on standby.
    """
    opened, meters = Opened([], []), list(meters or ())
    if all(map(is_wall, meters)):
        meters += this_machines_meters()  # beside a wall meter: its breakdown and its stand-in
    for meter in meters:
        _open(meter, opened, standby=accelerator is None)

    kinds = {sensor.device.kind for _, sensors in opened.meters for sensor in sensors}
    tried = {type(meter).__name__ for meter in meters}
    if not kinds or (tried & {'RaplMeter', 'AppleMeter'} and not kinds & {'cpu', 'module'}):
        _open(CpuTimeMeter(), opened, standby=False)
    sought = tried & {'NvmlMeter', 'AmdMeter', 'AppleMeter', 'JetsonMeter'}
    if accelerator not in (None, 'cpu') and sought and kinds <= {'cpu', 'dram', 'wall'}:
        opened.missing.append(
            f"no meter found the model's {accelerator} device; name one, as in "
            "meters=[dict(type='NvmlMeter', gpus='visible')], or a FixedPowerMeter"
        )
        _open(_BlindMeter(f'the {accelerator} device'), opened, standby=False)
    return opened


def is_wall(meter: Meter) -> bool:
    return hasattr(meter, 'read_w')  # importing WallMeter would load requests for every job


def this_machines_meters(whole_node: bool = False) -> list[Meter]:
    make: Any = mmsustain  # the rarer meters load only where their hardware is
    gpus, share = ('visible', 'node') if whole_node else ('auto', 'job')
    if sys.platform == 'darwin' and platform.machine() == 'arm64':
        return [make.AppleMeter()]
    if os.path.exists('/etc/nv_tegra_release'):
        return [make.JetsonMeter()]
    amd = [make.AmdMeter(gpus)] if os.path.exists('/dev/kfd') else []
    return [NvmlMeter(gpus), *amd, RaplMeter(share=share)]


def _open(meter: Meter, opened: Opened, standby: bool) -> None:
    name = type(meter).__name__
    try:
        sensors = [sensor for sensor in meter.open() if standby or not sensor.standby]
        if sensors:
            opened.meters.append((meter, sensors))
        else:
            meter.close()
    except Exception as error:
        known = isinstance(error, MeterUnavailable)
        opened.missing.append(str(error) if known else f'{name} failed ({error!r})')
        if getattr(error, 'missed', True):
            _open(_BlindMeter(f'the device of {name}'), opened, standby)


class _BlindMeter:
    """Holds the place of a device that draws power unseen, so that no score ignores it."""

    def __init__(self, name: str) -> None:
        self._device = Device(name, 'unknown', name, 'no meter')

    def open(self) -> list[Sensor]:
        return [Sensor(self._device, self._read, period_s=60.0)]

    def close(self) -> None:
        pass

    def _read(self) -> Sample:
        raise MeterUnavailable('it has no meter')


def _build(entry: Any) -> Meter:
    if not isinstance(entry, Mapping):
        if isinstance(entry, Meter) and not isinstance(entry, type):
            return entry
        raise UserError(
            f"meters must hold meters or dicts such as dict(type='NvmlMeter'), not {entry!r}"
        )
    arguments = {key: value for key, value in entry.items() if key != '_scope_'}
    kind = arguments.pop('type', None)
    if not isinstance(kind, type):
        known = [name for name in mmsustain.__all__ if name.lower().endswith('meter')]
        name = str(kind).replace('mmsustain.', '')
        if name not in known:
            raise UserError(f'no meter has type {kind!r}; choose from {", ".join(known)}')
        kind = getattr(mmsustain, name)
    if secret := next((key for key in ('password', 'token') if key in arguments), None):
        raise UserError(
            f'{secret}= would be logged with the config; put it in an environment variable and '
            'give that name as password_env='
        )
    try:
        return kind(**arguments)
    except TypeError as error:
        raise UserError(f'{kind.__name__}: {str(error).rpartition("() ")[2]}') from error
