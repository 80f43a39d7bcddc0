"""NVIDIA GPUs, through NVML: the energy counter, or power where a card has no counter."""

from __future__ import annotations

import os
import re
import time
from typing import Any, Sequence

import pynvml

from mmsustain.errors import UserError
from mmsustain.meters import cuda
from mmsustain.meters.base import Device, MeterUnavailable, Sample, Sensor
from mmsustain.meters.process_tree import ProcessTree

_COUNTER_TICK_S = 0.1
_PROCESS_CHECK_S = 10.0
_FIXES = {
    pynvml.NVML_ERROR_LIBRARY_NOT_FOUND: 'install the NVIDIA driver (in Docker: --gpus all)',
    pynvml.NVML_ERROR_DRIVER_NOT_LOADED: 'load the driver with `sudo modprobe nvidia`',
    pynvml.NVML_ERROR_LIB_RM_VERSION_MISMATCH: 'reboot, to finish the update of the driver',
    pynvml.NVML_ERROR_NO_PERMISSION: 'get access to /dev/nvidia*, often by the group `video`',
}


class NvmlMeter:
    """Reads each of the job's cards once. A MIG instance is billed its whole card.

    Args:
        gpus: 'auto' for the cards that the job uses, 'visible' for all that
            CUDA_VISIBLE_DEVICES leaves, or a list of UUIDs as `nvidia-smi -L` prints them.
    """

    def __init__(self, gpus: str | Sequence[str] = 'auto') -> None:
        uuids = isinstance(gpus, (list, tuple)) and all(map(_is_uuid, gpus))
        if not (gpus in ('auto', 'visible') or (uuids and gpus)):
            raise UserError(
                "gpus must be 'auto', 'visible' or a list of UUIDs from `nvidia-smi -L`, "
                f'not {gpus!r}'
            )
        self.gpus = gpus

    def open(self) -> list[Sensor]:
        try:
            pynvml.nvmlInit()
        except pynvml.NVMLError as error:
            fix = _FIXES.get(error.value, 'check that `nvidia-smi` works')
            missed = not isinstance(self.gpus, str) or any(cuda.devices().values())
            raise MeterUnavailable(f'no NVIDIA GPU readings ({error}); {fix}', missed) from error
        try:
            tree = ProcessTree()
            cards = [
                _Card(uuid, handle, tree, in_use=self.gpus != 'auto')
                for uuid, handle in self._chosen_cards().items()
            ]
            if cards and cards[0].is_module and not any(card.in_use for card in cards):
                cards[0].in_use = True  # the job runs on its CPU at least
            return [card.sensor() for card in cards]
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        _ask('nvmlShutdown')

    def _chosen_cards(self) -> dict[str, Any]:
        # A lost card gives no handle, but keeps its index.
        count = pynvml.nvmlDeviceGetCount()
        handles = [_ask('nvmlDeviceGetHandleByIndex', index) for index in range(count)]
        uuids = [handle and _text('nvmlDeviceGetUUID', handle) for handle in handles]
        cards = {uuid: handle for uuid, handle in zip(uuids, handles) if uuid}
        if isinstance(self.gpus, str):
            started = [uuid for uuid in cuda.devices() if uuid in cards]
            chosen = started or self._visible(uuids, cards)
        else:
            chosen = [_card_named(name, cards) for name in self.gpus]
            if '' in chosen:
                name = self.gpus[chosen.index('')]
                raise MeterUnavailable(f'no one GPU is {name}; see `nvidia-smi -L`', missed=True)
        return {uuid: cards[uuid] for uuid in chosen if uuid}

    def _visible(self, uuids: list[str], cards: dict[str, Any]) -> list[str]:
        """Read CUDA_VISIBLE_DEVICES as CUDA does: the first invalid entry ends the list."""
        if 'CUDA_VISIBLE_DEVICES' not in os.environ:
            return uuids
        visible, by_index = [], False
        for entry in map(str.strip, os.environ['CUDA_VISIBLE_DEVICES'].split(',')):
            if re.fullmatch(r'\+?[0-9]+', entry) and int(entry) < len(uuids):
                visible.append(uuids[int(entry)])
                by_index = True
            elif _is_uuid(entry) and (uuid := _card_named(entry, cards)):
                visible.append(uuid)
            else:
                break
        models = {_text('nvmlDeviceGetName', handle) for handle in cards.values()}
        if by_index and len(models) > 1 and os.environ.get('CUDA_DEVICE_ORDER') != 'PCI_BUS_ID':
            # CUDA numbers the fastest card first, and NVML does not.
            if self.gpus == 'auto' or len(set(visible)) == len(uuids):
                return uuids
            raise MeterUnavailable(
                'CUDA and NVML number unlike GPUs differently; set CUDA_DEVICE_ORDER=PCI_BUS_ID '
                "or gpus='auto'",
                missed=True,
            )
        return visible


class _Card:
    def __init__(self, uuid: str, handle: Any, tree: ProcessTree, in_use: bool) -> None:
        self._uuid, self._handle, self._tree, self.in_use = uuid, handle, tree, in_use
        self._other_processes = 0
        self._pids: set[int] = set()
        self._check_processes()
        # Probed by calling: cards of one architecture differ.
        self._has_counter = _ask('nvmlDeviceGetTotalEnergyConsumption', handle) is not None
        link = _ask('nvmlDeviceGetC2cModeInfoV', handle)
        self.is_module = bool(link and link.isC2cEnabled)  # GH200's counter holds its CPU

    def sensor(self) -> Sensor:
        handle = self._handle
        mig_mode = _ask('nvmlDeviceGetMigMode', handle)
        device = Device(
            self._uuid,
            'module' if self.is_module else 'gpu',
            _text('nvmlDeviceGetName', handle) or 'NVIDIA GPU',
            'NvmlMeter',
            cuda_cores=_ask('nvmlDeviceGetNumGpuCores', handle),
            shared=bool(mig_mode and mig_mode[0]),
        )
        sensor = Sensor(device, self._read, period_s=0.1, standby=not self.in_use)
        if self._has_counter:
            return sensor._replace(period_s=0.5, max_period_s=10.0, tick_s=_COUNTER_TICK_S)
        return sensor

    def _read(self) -> Sample:
        if time.monotonic() - self._checked_s > (_PROCESS_CHECK_S if self.in_use else 0.02):
            self._check_processes()
        counter_mj = None
        if self._has_counter:
            counter_mj = _ask('nvmlDeviceGetTotalEnergyConsumption', self._handle)
        # An unused card's counter is followed too, to bill the poll in which its use begins.
        power_mw = self._power_mw(must=counter_mj is None) if self.in_use else 0
        return Sample(
            None if counter_mj is None else counter_mj / 1e3,
            None if power_mw is None else power_mw / 1e3,
            share=float(self.in_use),
            other_processes=self._other_processes if self.in_use else 0,
        )

    def _power_mw(self, must: bool) -> int | None:
        try:
            return pynvml.nvmlDeviceGetPowerUsage(self._handle)
        except pynvml.NVMLError:
            if not must:
                return None
            instant_power = 186  # NVML_FI_DEV_POWER_INSTANT, which older pynvml does not name
            fields = _ask('nvmlDeviceGetFieldValues', self._handle, [instant_power])
            if fields is None or fields[0].nvmlReturn:
                raise
            return fields[0].value.uiVal

    def _check_processes(self) -> None:
        self._checked_s = time.monotonic()
        has_context = self.in_use or cuda.devices().get(self._uuid, False)
        processes = _ask('nvmlDeviceGetComputeRunningProcesses', self._handle) or []
        pids = {process.pid for process in processes}
        if pids != self._pids:  # listing our own tree is the costly part
            self._pids = pids
            ours = pids if pids == {os.getpid()} else pids & self._tree.pids()
            self.in_use = self.in_use or bool(ours)
            # In a container our process is listed under an id that we do not know.
            unknown_own = 0 if ours or not cuda.devices().get(self._uuid) else 1
            self._other_processes = max(len(pids - ours) - unknown_own, 0)
        self.in_use = self.in_use or has_context


def _is_uuid(name: object) -> bool:
    return isinstance(name, str) and name.startswith(('GPU-', 'MIG-'))


def _card_named(name: str, cards: dict[str, Any]) -> str:
    """The card that a UUID, a unique prefix of one or a MIG id stands for; '' for none."""
    if name.startswith('MIG-GPU-'):  # drivers before 470: MIG-<card>/<instance>/<instance>
        name = name[len('MIG-') :].partition('/')[0]
    elif name.startswith('MIG-'):
        instance = _ask('nvmlDeviceGetHandleByUUID', name.encode())
        card = instance and _ask('nvmlDeviceGetDeviceHandleFromMigDeviceHandle', instance)
        return _text('nvmlDeviceGetUUID', card) if card else ''
    matches = [uuid for uuid in cards if uuid.lower().startswith(name.lower())]
    return matches[0] if len(matches) == 1 else ''


def _ask(query: str, *arguments: object) -> Any:
    """None where the card does not answer this, or the driver or pynvml is too old for it."""
    try:
        return getattr(pynvml, query)(*arguments)
    except Exception:
        return None


def _text(query: str, handle: Any) -> str:
    return os.fsdecode(_ask(query, handle) or '')  # older pynvml gives bytes
