"""What this machine can measure, with a live reading from each meter and a fix for the rest."""

from __future__ import annotations

import os
import platform
import time
from typing import Iterator, Sequence

from mmsustain.meters.base import Meter
from mmsustain.meters.discovery import is_wall, this_machines_meters
from mmsustain.meters.poller import refresh
from mmsustain.meters.process_tree import cpu_info
from mmsustain.tracking.probe import Alone, Probe

_READ_S, _WALL_WAIT_S = 1.0, 6.0
_OPEN_RAPL = """\
To open RAPL to a group (it is root-only because it is a side channel, CVE-2020-8694):
  sudo groupadd -f rapl && sudo usermod -aG rapl "$USER"
  sudo tee /etc/udev/rules.d/70-rapl.rules <<'RULE'
SUBSYSTEM=="powercap", KERNEL=="intel-rapl:*", RUN+="/bin/sh -c 'cd /sys%p && \
chgrp rapl energy_uj max_energy_range_uj && chmod g+r energy_uj max_energy_range_uj'"
RULE
  sudo udevadm control --reload-rules && sudo udevadm trigger --subsystem-match=powercap
Then log in again."""
_MOUNT_RAPL = """\
Docker hides RAPL. Start the container with
  -v /sys/class/powercap/intel-rapl:/rapl:ro
and set meters=[dict(type='NvmlMeter'), dict(type='RaplMeter', root='/rapl')]."""


def examine(meters: Sequence[Meter] | None) -> Iterator[str]:
    meters = list(meters or ())
    if all(map(is_wall, meters)):
        meters += this_machines_meters(whole_node=True)
    faults: list[str] = []
    probe = Probe(meters, Alone(), faults.append, accelerator=None)
    start = probe.read(fresh=True, force=True)
    # The CPU model bills this process alone, so it is given something to show.
    while probe.peek().elapsed_s < start.elapsed_s + _READ_S:
        sum(range(100_000))
    gauges = [gauge for poller in probe.pollers for gauge in poller.gauges]
    while probe.peek().elapsed_s < _WALL_WAIT_S and any(
        gauge.sensor.remote and not (gauge.level.watts or gauge.level.failing) for gauge in gauges
    ):
        time.sleep(0.05)
    refresh(probe.pollers, force=True)
    probe.close()

    for gauge in gauges:
        device, level = gauge.sensor.device, gauge.level
        reading = 'no reading' if level.failing or level.mean_w is None else f'{level.mean_w:.1f} W'
        if device.kind != 'unknown':
            basis = (
                'modelled from one busy core' if device.meter == 'CpuTimeMeter' else device.basis
            )
            yield f'{device.kind:6} {reading:>10}  {device.name}, {basis}, by {device.meter}'
    yield from (f'\nFault: {fault}' for fault in faults if 'it has no meter' not in fault)
    for line in probe.missing:
        cause, pointer, _ = line.partition('; `mmsustain doctor`')
        yield f'\nMissing: {cause}.'
        if pointer:
            yield _rapl_fix(cause)
        elif 'NVIDIA' in cause and _is_wsl():
            yield 'On WSL install the driver in Windows; add /usr/lib/wsl/lib to LD_LIBRARY_PATH.'


def _rapl_fix(cause: str) -> str:
    if 'root only' in cause:
        return _OPEN_RAPL
    if _is_wsl():
        return 'WSL has no RAPL. The CPU is modelled; a wall meter measures it.'
    if 'Docker' not in cause and 'hypervisor' in cpu_info('flags').split():
        return 'This virtual machine has no RAPL. The CPU is modelled; a wall meter measures it.'
    if 'Docker' in cause or os.path.exists('/.dockerenv'):
        return _MOUNT_RAPL
    return (
        'On Linux, run `sudo modprobe intel_rapl_msr` (also for AMD). Virtual machines, macOS and\n'
        'Windows have no RAPL: there the CPU is modelled, and a wall meter measures it.'
    )


def _is_wsl() -> bool:
    return 'microsoft' in platform.release().lower()
