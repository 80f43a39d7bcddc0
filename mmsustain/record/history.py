"""All that is known of a run so far: what a checkpoint carries and a record adds up to."""

from __future__ import annotations

import os
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from mmsustain.errors import UserError
from mmsustain.meters.base import Device
from mmsustain.record.tally import Energy, Tally, combined_basis

FORMAT = 1
LOST_PHASE = 'lost'  # training that a crash, or a resume from an older checkpoint, threw away


def check_format(plain: dict[str, Any], what: str, newest: int = FORMAT) -> None:
    if plain['format'] > newest:
        raise UserError(
            f'{what} has format {plain["format"]}, from a newer mmsustain than this one, '
            f'which reads up to {newest}; upgrade mmsustain'
        )


def new_id() -> str:
    return os.urandom(6).hex()  # not `random`, whose state belongs to the training


class Validation(NamedTuple):
    """The metrics of one validation or test."""

    iteration: int | None  # None where a foreign file does not say
    train: Energy  # w: the training behind the weights
    metrics: dict[str, Any]  # a number, or None for a NaN
    own: Energy = Energy()  # what the validation itself cost
    samples: int | None = None

    def to_plain(self) -> dict[str, Any]:
        return {**self._asdict(), 'train': list(self.train), 'own': list(self.own)}

    @classmethod
    def from_plain(cls, plain: dict[str, Any]) -> Validation:
        train, own = Energy(*plain['train']), Energy(*plain['own'])
        return cls(plain['iteration'], train, plain['metrics'], own, plain['samples'])


class DeviceTotal(NamedTuple):
    device: Device
    joules: float
    train_joules: float
    basis: str


@dataclass
class History:
    """A run is one segment for each process that worked on it: the first, and each resume."""

    run: str = field(default_factory=new_id)
    lineage: list[str] = field(default_factory=list)  # the segments behind the weights, in order
    iteration: int = 0
    train: Energy = field(default_factory=Energy)
    from_start: bool = True  # False if some of the training went unrecorded
    validations: list[Validation] = field(default_factory=list)
    early: dict[int, Energy] = field(default_factory=dict)  # w where the paper takes its alpha
    tallies: dict[str, Tally] = field(default_factory=dict)  # by segment, lost ones included
    work_dir: str = ''
    budget: dict[str, Any] = field(default_factory=dict)  # budget_kwh, val_points and anneal

    @property
    def complete(self) -> bool:
        """Whether `train` is all the energy behind the weights. If not, nothing is scored."""
        return self.from_start and all(
            tally.complete for segment, tally in self.tallies.items() if segment in self.lineage
        )

    def last_segment(self) -> History:
        """What this process spent, without the training behind the weights that it tested."""
        segment = self.lineage[-1]
        return History(self.run, self.lineage, tallies={segment: self.tallies[segment]})

    def absorb(self, other: History) -> None:
        """Take in what another segment of this run spent, which no checkpoint knew of."""
        for segment, tally in other.tallies.items():
            if segment not in self.tallies or tally.elapsed_s > self.tallies[segment].elapsed_s:
                self.tallies[segment] = tally

    def phase_energy(self) -> dict[str, Energy]:
        phases = {'train': Energy()}
        for tally in self.tallies.values():
            for phase in tally.joules:
                phases[phase] = phases.get(phase, Energy()).plus(tally.energy(phase))
        lost = phases['train'].minus(self.train)
        phases['train'] = self.train
        if len(self.tallies) > 1 and lost.joules > 1e-6:
            phases[LOST_PHASE] = lost
        return phases

    @property
    def total_joules(self) -> float:
        return sum(energy.joules for energy in self.phase_energy().values())

    def device_totals(self) -> list[DeviceTotal]:
        """Each device that drew energy for the run, over all segments."""
        totals: dict[tuple[str, str, str], DeviceTotal] = {}
        for tally in self.tallies.values():
            train = tally.joules.get('train', [0.0] * len(tally.devices))
            for index, (device, joules) in enumerate(zip(tally.devices, tally.device_joules())):
                if not joules:
                    continue
                key, basis = (device.node, device.id, device.within), tally.basis_of(index, joules)
                before = totals.get(key, DeviceTotal(device, 0.0, 0.0, basis))
                shared = device.shared or before.device.shared or index in tally.shared
                totals[key] = DeviceTotal(
                    device._replace(shared=shared),
                    before.joules + joules,
                    before.train_joules + train[index],
                    combined_basis([before.basis, basis]),
                )
        return list(totals.values())

    @property
    def basis(self) -> str:
        calibrated = {tally.correction is not None for tally in self.tallies.values()}
        if True in calibrated:
            return 'mixed' if False in calibrated else 'calibrated'
        return combined_basis(t.basis for t in self.device_totals() if not t.device.within)

    def to_plain(self) -> dict[str, Any]:
        """Numbers, strings, lists and dicts alone, so any checkpoint loader accepts it."""
        return {
            **vars(self),
            'format': FORMAT,
            'lineage': list(self.lineage),
            'train': list(self.train),
            'validations': [validation.to_plain() for validation in self.validations],
            'early': {str(iteration): list(w) for iteration, w in self.early.items()},
            'tallies': {segment: tally.to_plain() for segment, tally in self.tallies.items()},
        }

    @classmethod
    def from_plain(cls, plain: dict[str, Any]) -> History:
        check_format(plain, 'the energy history')
        return cls(
            run=plain['run'],
            lineage=list(plain['lineage']),
            iteration=plain['iteration'],
            train=Energy(*plain['train']),
            from_start=plain['from_start'],
            validations=[Validation.from_plain(each) for each in plain['validations']],
            early={int(iteration): Energy(*w) for iteration, w in plain['early'].items()},
            tallies={key: Tally.from_plain(tally) for key, tally in plain['tallies'].items()},
            work_dir=plain['work_dir'],
            budget=plain['budget'],
        )
