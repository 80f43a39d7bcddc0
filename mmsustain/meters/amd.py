"""AMD GPUs, through the `amdsmi` package that comes with ROCm 6.4 and later."""

from __future__ import annotations

import os
import sys
import time
from contextlib import suppress
from typing import Any

from mmsustain.errors import UserError
from mmsustain.meters.base import Device, MeterUnavailable, Sample, Sensor

_TRIAL_S = 3.0  # some counters are wrong, so each is first compared with power for this long
_TRIAL_TOLERANCE = 0.2


class AmdMeter:
    """Reads each of the job's cards once. Either die of an MI250 is billed the whole card.

    Args:
        gpus: 'auto' for the cards that the job uses, or 'visible' for all that HIP can see.
    """

    def __init__(self, gpus: str = 'auto') -> None:
        if gpus not in ('auto', 'visible'):
            raise UserError(f"gpus must be 'auto' or 'visible', not {gpus!r}")
        self.gpus = gpus

    def open(self) -> list[Sensor]:
        try:
            import amdsmi

            amdsmi.amdsmi_init()
            handles = list(amdsmi.amdsmi_get_processor_handles())
            ids = [amdsmi.amdsmi_get_gpu_enumeration_info(handle) for handle in handles]
        except Exception as error:  # without ROCm the import itself raises a KeyError
            raise MeterUnavailable(
                f'no AMD GPU readings ({type(error).__name__}); run `pip install '
                '/opt/rocm/share/amd_smi`, from ROCm 6.4 or later, and join the group `render`',
                missed=any(_torch_uses(ordinal) for ordinal in range(16)),
            ) from error
        self._amdsmi = amdsmi
        cards: dict[int, _Card] = {}
        for ordinal, index in enumerate(_visible(ids)):
            name = amdsmi.amdsmi_get_gpu_asic_info(handles[index])['market_name']
            reporter = index - index % 2 if 'MI250' in name else index
            if reporter not in cards:
                cards[reporter] = _Card(amdsmi, handles[reporter], name, self.gpus == 'visible')
            cards[reporter].dies[ordinal] = handles[index]
        return [card.sensor() for card in cards.values()]

    def close(self) -> None:
        self._amdsmi.amdsmi_shut_down()


class _Card:
    def __init__(self, amdsmi: Any, handle: Any, name: str, in_use: bool) -> None:
        self._amdsmi, self._handle, self._name, self._in_use = amdsmi, handle, name, in_use
        self.dies: dict[int, Any] = {}  # by HIP ordinal
        self._trusted: bool | None = None
        self._trial: list[tuple[float, float, float]] = []  # seconds, counter, watts

    def sensor(self) -> Sensor:
        address = self._amdsmi.amdsmi_get_gpu_device_bdf(self._handle)
        device = Device(address, 'gpu', self._name, 'AmdMeter')
        return Sensor(device, self._read, period_s=0.1, standby=not self._used())

    def _used(self) -> bool:
        self._in_use = self._in_use or any(map(_torch_uses, self.dies))
        if not self._in_use:
            with suppress(self._amdsmi.AmdSmiException):
                lists = map(self._amdsmi.amdsmi_get_gpu_process_list, self.dies.values())
                self._in_use = any(each['pid'] == os.getpid() for found in lists for each in found)
        return self._in_use

    def _read(self) -> Sample:
        if not self._used():
            return Sample(power_w=0.0, share=0.0)
        power = self._amdsmi.amdsmi_get_power_info(self._handle)
        readings = (power.get(f'{kind}_socket_power') for kind in ('current', 'average'))
        watts = next((float(w) for w in readings if isinstance(w, (int, float)) and w), None)
        counter_j = None
        if self._trusted is not False:
            with suppress(self._amdsmi.AmdSmiException):
                count = self._amdsmi.amdsmi_get_energy_count(self._handle)
                counter_j = count['energy_accumulator'] * count['counter_resolution'] / 1e6
        if self._trusted is None and counter_j is not None and watts is not None:
            self._try_counter(counter_j, watts)
        return Sample(counter_j if self._trusted or watts is None else None, watts)

    def _try_counter(self, counter_j: float, watts: float) -> None:
        self._trial.append((time.monotonic(), counter_j, watts))
        seconds, counters_j, powers_w = zip(*self._trial)
        if seconds[-1] - seconds[0] >= _TRIAL_S:
            expected_j = sum(powers_w) / len(powers_w) * (seconds[-1] - seconds[0])
            self._trusted = abs((counter_j - counters_j[0]) / expected_j - 1) < _TRIAL_TOLERANCE


def _visible(ids: list[dict[str, Any]]) -> list[int]:
    """amdsmi's index of each card that HIP shows, in HIP's order."""
    shown = sorted(range(len(ids)), key=lambda index: ids[index]['hip_id'])
    hip = os.environ.get('HIP_VISIBLE_DEVICES', os.environ.get('CUDA_VISIBLE_DEVICES'))
    for selection in (os.environ.get('ROCR_VISIBLE_DEVICES'), hip):
        if selection is not None:
            named = {ids[index]['hip_uuid']: index for index in shown}
            named.update({str(place): index for place, index in enumerate(shown)})
            shown = []
            for entry in map(str.strip, selection.split(',')):
                if entry not in named:
                    break
                shown.append(named[entry])
    return shown


def _torch_uses(ordinal: int) -> bool:
    """In a container amdsmi's process ids are not ours, but a loaded torch knows."""
    torch = sys.modules.get('torch')
    if not (torch and torch.version.hip and torch.cuda.is_initialized()):
        return False
    return ordinal < torch.cuda.device_count() and torch.cuda.memory_reserved(ordinal) > 0
