"""The figures of one run that no other run affects."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from mmsustain.errors import UserError
from mmsustain.report.options import Options
from mmsustain.report.run import Run
from mmsustain.scores.kappa import kappa_level
from mmsustain.scores.metrics import Scale, kappa_in
from mmsustain.scores.point import kei
from mmsustain.tracking.calibration import Calibration, is_sensor, used_devices
from mmsustain.tracking.scoring import Scoring, all_metrics, curve
from mmsustain.units import J_PER_KWH

_SCORES = ('rank', 'best', 'best_iter', 'kwh_at_best', 'fms', 'asc', 'score', 'si', 'sam', 'kei')
_EXTRAS = ('metric', 'best_value', 'alpha', 'pareto', 'kwh_to_target', 'kappa', 'kappa_level')


class Entry:
    """A run, its curve if it has one, and its row of figures as `--json` prints them."""

    def __init__(self, run: Run, options: Options) -> None:
        self.run = run
        self.row: dict[str, Any] = {
            'name': run.name,
            'path': str(run.path),
            'status': run.status,
            'basis': run.basis,
            **dict.fromkeys(_SCORES + _EXTRAS),
            **_energy(run, options),
            **_inference(run),
            'dataset': run.experiment.get('dataset'),
            'parameters': run.experiment.get('parameters'),
            'seed': run.experiment.get('seed'),
            'notes': run.notes,
        }
        self.scoring = Scoring.from_settings(run.settings)
        self.scale: Scale | None = None
        if not run.trained:
            return
        if not run.history.complete:
            run.notes.append('not scored: its energy is incomplete')
        elif not run.history.validations:
            run.notes.append('not scored: it has no validation yet')
        else:
            try:
                self._score(options)
            except UserError as error:
                run.notes.append(f'not scored: {error}')

    def _score(self, options: Options) -> None:
        run, asked = self.run, options.scoring
        if run.source == 'csv':  # its one column is whatever metric the user says
            asked = Scoring(alpha=asked.alpha, beta=asked.beta)
        self.scoring = asked.over(self.scoring)
        scale = self.scoring.scale(all_metrics(run.history))
        points = curve(run.history, scale)
        if not points or not points[-1][0].train.joules:
            raise UserError(f'no validation has both energy and a value of {scale.key}')
        self.scale = scale
        self.kwh = np.array([each.train.joules for each, _ in points]) / J_PER_KWH
        self.performance = np.array([performance for _, performance in points])
        at_best = int(self.performance.argmax())
        best, kappa = points[at_best][0], kappa_in(points[at_best][0].metrics)
        self.samples = best.samples
        self.row.update(
            metric=scale.key,
            best=float(self.performance[at_best]),
            best_value=best.metrics[scale.key],
            best_iter=best.iteration,
            kwh_at_best=float(self.kwh[at_best]),
        )
        if kappa is not None:
            index = defined(kei(kappa, self.row['kwh_at_best']))
            self.row.update(kappa=kappa, kappa_level=kappa_level(kappa), kei=index)
        if options.target is not None:
            reached = self.kwh[self.performance >= options.target - 1e-12]
            self.row['kwh_to_target'] = float(reached[0]) if reached.size else None


def defined(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None


def calibrate(run: Run, calibration: Calibration) -> None:
    """Bill the run anew. Raises if it ran on other hardware."""
    history, line = run.history, calibration.correction
    if run.source != 'record':
        raise UserError('it has no sensor readings to calibrate')
    for tally in history.tallies.values():
        calibration.check(used_devices(tally))
    history.tallies = {key: each._replace(correction=line) for key, each in history.tallies.items()}
    history.train = history.train.corrected(line)
    history.early = {iteration: w.corrected(line) for iteration, w in history.early.items()}
    history.validations = [v._replace(train=v.train.corrected(line)) for v in history.validations]
    if run.inference:
        run.inference = run.inference._replace(own=run.inference.own.corrected(line))
        run.inference_basis = 'calibrated'


def _energy(run: Run, options: Options) -> dict[str, Any]:
    history = run.history
    phases = {name: each.joules / J_PER_KWH for name, each in history.phase_energy().items()}
    total_kwh, carbon = sum(phases.values()), options.carbon_of(run.settings)
    totals = history.device_totals()
    by_kind: dict[str, float] = {}
    by_node: dict[str, float] = {}
    for device, joules, _, _ in totals:
        if device.kind != 'wall' and device.within != 'module':
            by_kind[device.kind] = by_kind.get(device.kind, 0.0) + joules / J_PER_KWH
        if not device.within:
            by_node[device.node] = by_node.get(device.node, 0.0) + joules / J_PER_KWH
    gpus = [each for each in totals if each.device.kind in ('gpu', 'module')]
    last = list(history.tallies.values())[-1:]
    cores = [d.cuda_cores for t in last for d in used_devices(t) if d.kind in ('gpu', 'module')]
    per_core_kwh = None
    if run.trained and cores and all(cores):
        per_core_kwh = (
            sum(each.train_joules for each in gpus) / J_PER_KWH / sum(filter(None, cores))
        )
    return {
        'train_kwh': phases['train'] if run.trained else None,
        'total_kwh': total_kwh,
        'co2e_kg': carbon.co2e_kg(total_kwh),
        'carbon': str(carbon),
        'complete': history.complete,
        'iterations': history.iteration if run.source != 'csv' and run.trained else None,
        'seconds': sum(tally.elapsed_s for tally in history.tallies.values()) or None,
        'kwh_by_phase': {name: kwh for name, kwh in phases.items() if kwh},
        'kwh_by_kind': by_kind,
        'kwh_by_node': by_node,
        'kwh_by_meter': _by_meter(run, totals, total_kwh, options),
        'kwh_per_cuda_core': per_core_kwh,
        'gpu': ' + '.join(sorted({each.device.name for each in gpus})) or None,
        'shared_gpu': any(each.device.shared for each in totals),
        'devices': [
            {**each.device._asdict(), 'basis': each.basis, 'kwh': each.joules / J_PER_KWH}
            for each in totals
        ],
    }


def _by_meter(run: Run, totals: list[Any], total_kwh: float, options: Options) -> dict[str, float]:
    """Each meter's figure for the whole run, the reference first."""
    meters: dict[str, float] = {}
    for device, joules, _, _ in sorted(totals, key=lambda each: bool(each.device.within)):
        if device.kind == 'wall' or is_sensor(device):
            name = device.meter if device.kind == 'wall' else 'sensors'
            meters[name] = meters.get(name, 0.0) + joules / J_PER_KWH
    if run.basis == 'calibrated':
        meters = {'calibrated': total_kwh, **meters}
    others = options.other_meters.get(run.name, {})
    if any(each.device.kind == 'wall' for each in totals):
        return {**meters, **others}
    return {**others, **meters}


def _inference(run: Run) -> dict[str, Any]:
    test = run.inference
    joules = test.own.joules if test else 0.0
    kappa = kappa_in(test.metrics) if test else None
    return {
        'inference_kwh': joules / J_PER_KWH or None,
        'inference_basis': (run.inference_basis or run.basis) if joules else None,
        'joules_per_sample': joules / test.samples if joules and test and test.samples else None,
        'inference_kei': None if kappa is None else defined(kei(kappa, joules / J_PER_KWH)),
    }
