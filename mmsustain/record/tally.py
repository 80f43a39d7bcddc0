"""The energy of one process's lifetime, by phase and by device."""

from __future__ import annotations

from typing import Any, Iterable, NamedTuple, Sequence

from mmsustain.meters.base import Device


class Correction(NamedTuple):
    """A calibration's line: wall = gain * sensors + idle_w * time, on each node."""

    gain: float
    idle_w: float


class Energy(NamedTuple):
    """Joules as billed, with what a later calibration needs to bill them anew."""

    joules: float = 0.0
    sensor_joules: float = 0.0
    node_seconds: float = 0.0

    def plus(self, other: Energy) -> Energy:
        return Energy(self[0] + other[0], self[1] + other[1], self[2] + other[2])

    def minus(self, other: Energy) -> Energy:
        return Energy(self[0] - other[0], self[1] - other[1], self[2] - other[2])

    def corrected(self, correction: Correction | None) -> Energy:
        if correction is None:
            return self
        joules = correction.gain * self.sensor_joules + correction.idle_w * self.node_seconds
        return Energy(joules, self.sensor_joules, self.node_seconds)


class Tally(NamedTuple):
    """Each list of joules has one entry for each of `devices`. A tally is never changed."""

    devices: Sequence[Device]
    correction: Correction | None
    seconds: dict[str, float]  # by phase
    joules: dict[str, list[float]]  # by phase
    modelled_j: list[float]  # bridged over failed reads
    shared: list[int]  # devices that another job drew on
    blind: list[int]  # devices that the job uses and that never gave a reading

    @classmethod
    def empty(cls, devices: Sequence[Device], correction: Correction | None = None) -> Tally:
        return cls(devices, correction, {}, {}, [0.0] * len(devices), [], [])

    @property
    def nodes(self) -> list[str]:
        return list(dict.fromkeys(device.node for device in self.devices))

    @property
    def elapsed_s(self) -> float:
        return sum(self.seconds.values())

    @property
    def complete(self) -> bool:
        return all(self.devices[index].within for index in self.blind)

    def billed(self, device_joules: Iterable[float], seconds: float) -> Energy:
        joules = sum(j for device, j in zip(self.devices, device_joules) if not device.within)
        return Energy(joules, joules, seconds * len(self.nodes)).corrected(self.correction)

    def energy(self, phase: str) -> Energy:
        return self.billed(self.joules.get(phase, ()), self.seconds.get(phase, 0.0))

    def device_joules(self) -> list[float]:
        return [sum(column) for column in zip(*self.joules.values())] or [0.0] * len(self.devices)

    def basis_of(self, index: int, joules: float) -> str:
        """How one device's `joules` were got."""
        device, modelled_j = self.devices[index], self.modelled_j[index]
        if device.basis == 'modelled' or modelled_j >= joules * (1 - 1e-6) > 0:
            return 'modelled'
        return 'mixed' if modelled_j > 0 else 'measured'

    def to_row(self, digits: int = 9) -> list[Any]:
        """What changes during a run, as JSON arrays."""
        phases = [
            [phase, round(self.seconds[phase], digits), [round(j, digits) or 0 for j in joules]]
            for phase, joules in self.joules.items()
        ]
        return [phases, [round(j, digits) or 0 for j in self.modelled_j], self.shared, self.blind]

    def with_row(self, row: Sequence[Any]) -> Tally:
        phases, modelled_j, shared, blind = row
        seconds = {phase: float(phase_s) for phase, phase_s, _ in phases}
        joules = {phase: [float(j) for j in phase_j] for phase, _, phase_j in phases}
        return Tally(self.devices, self.correction, seconds, joules, modelled_j, shared, blind)

    def to_plain(self) -> dict[str, Any]:
        return {
            'devices': [dict(device._asdict()) for device in self.devices],
            'correction': self.correction and list(self.correction),
            'totals': self.to_row(),
        }

    @classmethod
    def from_plain(cls, plain: dict[str, Any]) -> Tally:
        devices = [Device(**device) for device in plain['devices']]
        correction = plain['correction'] and Correction(*plain['correction'])
        return cls.empty(devices, correction).with_row(plain['totals'])


def combined_basis(bases: Iterable[str]) -> str:
    distinct = set(bases) or {'modelled'}
    return distinct.pop() if len(distinct) == 1 else 'mixed'
