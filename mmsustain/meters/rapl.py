"""CPU packages and DRAM, through the RAPL counters in Linux's powercap folder."""

from __future__ import annotations

import os
import re
from functools import partial
from pathlib import Path
from typing import NamedTuple

from mmsustain.errors import UserError
from mmsustain.meters.base import Device, MeterUnavailable, Sample, Sensor
from mmsustain.meters.process_tree import MAX_PERIOD_S, CpuShare, cpu_name

_MOST_WATTS = 1000  # of one package: the counter is polled twice in the wrap that this gives
_MIRROR_J = 1.0


class _Zone(NamedTuple):
    folder: Path
    name: str
    wrap_j: float | None

    def counter_j(self) -> float:
        return int((self.folder / 'energy_uj').read_bytes()) / 1e6


class RaplMeter:
    """Reads each CPU package and DRAM zone once.

    Args:
        root: the powercap folder, or wherever a container has it mounted.
        share: 'job' bills the job's part by CPU time; 'node' bills all of it.
    """

    def __init__(
        self, root: str | os.PathLike[str] = '/sys/class/powercap', share: str = 'job'
    ) -> None:
        if share not in ('job', 'node'):
            raise UserError(f"share must be 'job' or 'node', not {share!r}")
        self.root, self.share = Path(root), share

    def open(self) -> list[Sensor]:
        zones = self._zones()
        self._cpu_share = CpuShare() if self.share == 'job' else None
        self._job_share = 1.0
        safe_period_s = min((zone.wrap_j or 1e5) / _MOST_WATTS / 2 for zone in zones)
        name = cpu_name()
        return [
            Sensor(
                Device(
                    zone.folder.name,
                    'dram' if zone.name == 'dram' else 'cpu',
                    'DRAM' if zone.name == 'dram' else name,
                    f"RaplMeter(share='{self.share}')",
                ),
                partial(self._read, zone, first=zone is zones[0]),
                period_s=min(max(safe_period_s, 0.01), 1.0),
                max_period_s=min(safe_period_s, MAX_PERIOD_S),
                wrap_j=zone.wrap_j,
                per_process=self.share == 'job',
            )
            for zone in zones
        ]

    def close(self) -> None:
        pass

    def _read(self, zone: _Zone, first: bool) -> Sample:
        if first and self._cpu_share:
            self._job_share = self._cpu_share.update()
        return Sample(counter_j=zone.counter_j(), share=self._job_share)

    def _zones(self) -> list[_Zone]:
        # A subzone is listed both at the top and inside its package. intel-rapl-mmio:* is a
        # second view of a package, and the patterns leave it out.
        patterns = ('intel-rapl:*', 'intel-rapl:*/intel-rapl:*')
        folders = {path.name: path for pattern in patterns for path in self.root.glob(pattern)}
        try:
            zones = [_zone(folders[name]) for name in sorted(folders)]
            # core and uncore lie inside a package, and psys holds the packages.
            zones = [zone for zone in zones if re.fullmatch(r'package-.*|dram', zone.name)]
            zones = _without_mirrors(zones)
        except PermissionError as error:
            raise MeterUnavailable(
                'RAPL is readable by root only; `mmsustain doctor` prints the rule that opens it'
            ) from error
        except (OSError, ValueError) as error:
            raise MeterUnavailable(
                f'RAPL under {self.root} cannot be read, as in Docker; `mmsustain doctor` prints '
                'the mount that it needs'
            ) from error
        if not zones:
            raise MeterUnavailable(
                f'no RAPL counters under {self.root}; `mmsustain doctor` says how to get them'
            )
        return zones


def _zone(folder: Path) -> _Zone:
    try:
        wrap_j = int((folder / 'max_energy_range_uj').read_bytes()) / 1e6
    except (OSError, ValueError):
        wrap_j = None  # a wrap is then bridged as a gap
    return _Zone(folder, (folder / 'name').read_text().strip(), wrap_j)


def _without_mirrors(zones: list[_Zone]) -> list[_Zone]:
    """Some AMD packages show one counter under each of their dies."""
    kept: dict[_Zone, float] = {}
    for zone in zones:
        package, is_die, _ = zone.name.partition('-die-')
        counter_j = zone.counter_j()
        siblings_j = (j for other, j in kept.items() if other.name.startswith(f'{package}-die-'))
        if not (is_die and any(abs(j - counter_j) <= _MIRROR_J for j in siblings_j)):
            kept[zone] = counter_j
    return list(kept)
