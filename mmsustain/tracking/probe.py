"""All the job's devices as one list of running totals, each device once however ranks share it."""

from __future__ import annotations

import socket
import time
from typing import Any, Callable, NamedTuple, Protocol, Sequence

from mmsustain.meters.base import Device, Meter
from mmsustain.meters.discovery import open_meters
from mmsustain.meters.gauge import Gauge
from mmsustain.meters.poller import Poller, refresh


class Ranks(Protocol):
    """The processes of one job. Every rank calls each method, in the same order."""

    rank: int
    size: int

    def gather(self, value: Any) -> list[Any]: ...

    def sum(self, values: list[float]) -> list[float]: ...


class Alone:
    rank, size = 0, 1

    def gather(self, value: Any) -> list[Any]:
        return [value]

    def sum(self, values: list[float]) -> list[float]:
        return values


class Totals(NamedTuple):
    """Since the meters opened. Every rank gets the same figures, and rank 0's clock."""

    elapsed_s: float
    joules: list[float]
    watts: list[float]
    modelled_j: list[float]
    shared: list[int]
    blind: list[int]


_SETTLED_S = 2.0
_FIGURES = 5  # of a device: joules, modelled joules, watts, blind seconds, other processes


class Probe:
    def __init__(
        self,
        meters: Sequence[Meter] | None,
        ranks: Ranks,
        warn: Callable[[str], None],
        accelerator: str | None,
    ) -> None:
        self._ranks, self._warn = ranks, warn
        opened, missing = open_meters(meters, accelerator)
        node = socket.gethostname()
        claims = [
            (sensor.device._replace(node=node), sensor.per_process)
            for _, sensors in opened
            for sensor in sensors
        ]
        everyones = ranks.gather((claims, missing))
        self.missing = list(dict.fromkeys(line for _, lines in everyones for line in lines))
        self._layout = _Layout([claims for claims, _ in everyones])
        self.devices = self._layout.devices

        slots = iter(self._layout.slots[ranks.rank])
        self.pollers: list[Poller] = []
        self._gauges: list[tuple[int, Gauge]] = []
        for meter, sensors in opened:
            own = [(slot, sensor) for sensor in sensors if (slot := next(slots)) is not None]
            if own:
                self.pollers.append(Poller(meter, [sensor for _, sensor in own], warn))
                self._gauges += zip((slot for slot, _ in own), self.pollers[-1].gauges)
            else:
                meter.close()
        self.standby = {slot for slot, gauge in self._gauges if gauge.sensor.standby}
        self._start_s = time.monotonic()

    def read(self, fresh: bool, force: bool = False) -> Totals:
        """One collective. Unless `fresh`, each gauge is carried on from its last poll."""
        if fresh:
            refresh(self.pollers, force)
        return self._totals(self._ranks.sum(self._own_figures()))

    def peek(self) -> Totals:
        """This rank's gauges alone, from any thread."""
        return self._totals(self._own_figures())

    def close(self) -> None:
        for poller in self.pollers:
            poller.stop()

    def _own_figures(self) -> list[float]:
        now_s = time.monotonic()
        figures = [0.0] * (_FIGURES * len(self.devices) + 1)
        for slot, gauge in self._gauges:
            figures[slot * _FIGURES : (slot + 1) * _FIGURES] = (
                *gauge.estimate(now_s),
                gauge.level.watts,
                gauge.blind_s(now_s),
                gauge.other_processes,
            )
        figures[-1] = 0.0 if self._ranks.rank else now_s - self._start_s
        return figures

    def _totals(self, figures: list[float]) -> Totals:
        elapsed_s = figures.pop()
        joules, modelled_j, watts, blind_s, others = (figures[i::_FIGURES] for i in range(_FIGURES))
        for wall, parts in self._layout.behind_wall.items():
            sensed_j = sum(
                joules[part] * weight
                for part, weight in parts
                if self.devices[part].basis == 'measured'
            )
            if not blind_s[wall] and joules[wall] < sensed_j / 2 and elapsed_s > _SETTLED_S:
                self._doubt(self.devices[wall])
                joules[wall] = modelled_j[wall] = watts[wall] = 0.0
                blind_s[wall] = elapsed_s
            if blind_s[wall]:  # before a wall meter first answers, its devices stand in
                span = min(blind_s[wall] / max(elapsed_s, 1e-9), 1.0)
                stand_in_j = span * sum(joules[part] * weight for part, weight in parts)
                joules[wall] += stand_in_j
                modelled_j[wall] += stand_in_j
                watts[wall] = watts[wall] or sum(watts[part] * weight for part, weight in parts)
                blind_s[wall] = sum(blind_s[part] for part, _ in parts) if parts else 1.0
        # The job's other ranks are among a card's other processes.
        shared = [slot for slot, n in enumerate(others) if n >= self._layout.claimants[slot]]
        blind = [slot for slot, seconds in enumerate(blind_s) if seconds]
        return Totals(elapsed_s, joules, watts, modelled_j, shared, blind)

    def _doubt(self, wall: Device) -> None:
        if not self._ranks.rank:
            self._warn(
                f'{wall.name} reads under half of what the devices draw; check that it is this '
                "node's, and in watts. The devices stand in, labelled modelled."
            )


class _Layout:
    """Gives each device a slot. The lowest rank reads it, unless each reads its own part."""

    def __init__(self, claims_by_rank: list[list[tuple[Device, bool]]]) -> None:
        devices: list[Device] = []
        self.claimants: list[int] = []
        self.slots: list[list[int | None]] = []  # for each rank, where its sensors go
        slot_of: dict[tuple[str, str], int] = {}
        walls: dict[str, set[int]] = {}
        for claims in claims_by_rank:
            slots: list[int | None] = []
            for device, per_process in claims:
                # Containers on one machine have different host names and the same cards.
                unique = device.kind == 'wall' or device.id.startswith('GPU-')
                slot = slot_of.setdefault(('' if unique else device.node, device.id), len(devices))
                if slot == len(devices):
                    devices.append(device)
                    self.claimants.append(0)
                reads = not self.claimants[slot] or (per_process and slot not in slots)
                slots.append(slot if reads else None)
                self.claimants[slot] += 1
                if device.kind == 'wall':
                    # Meters of one kind add up, as on two power supplies. Another kind is a
                    # second opinion on the same power.
                    node_walls = walls.setdefault(device.node, set())
                    if all(devices[wall].meter == device.meter for wall in node_walls):
                        node_walls.add(slot)
            self.slots.append(slots)

        modules = {device.node for device in devices if device.kind == 'module'}
        self.behind_wall: dict[int, list[tuple[int, float]]] = {
            wall: [] for node_walls in walls.values() for wall in node_walls
        }
        for slot, device in enumerate(devices):
            if device.node in modules and device.kind in ('cpu', 'dram'):
                devices[slot] = device._replace(within='module')
            elif device.node in walls and slot not in self.behind_wall:
                devices[slot] = device._replace(within='wall')
                for wall in walls[device.node] if device.kind != 'wall' else ():
                    self.behind_wall[wall].append((slot, 1 / len(walls[device.node])))
        self.devices = devices
