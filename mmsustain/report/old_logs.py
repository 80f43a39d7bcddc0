"""Runs made without the hook: their logged time, at a power that the user assumes."""

from __future__ import annotations

from pathlib import Path

from mmsustain.errors import UserError
from mmsustain.meters.fixed import FixedPowerMeter
from mmsustain.record.experiment import describe_experiment
from mmsustain.record.history import History, Validation, new_id
from mmsustain.record.tally import Energy, Tally
from mmsustain.report.log_formats import Stint, parse_mmcv_json, parse_scalars, parse_text_log
from mmsustain.report.run import Run
from mmsustain.scores.metrics import PAPER_ALPHA_ITERATIONS


def read_old_runs(work_dir: Path, logs: dict[str, list[Path]], watts: float) -> list[Run]:
    """`logs` holds each process's files, under its timestamp."""
    chains: list[tuple[str, list[Stint]]] = []
    for started, files in sorted(logs.items()):
        for stint in _parse_best(files):
            if stint.start and chains:
                chains[-1][1].append(stint)
            else:
                chains.append((started, [stint]))
    if not chains:
        raise UserError(f'{work_dir}: its logs hold no training lines')
    return [_run(work_dir, started, stints, watts) for started, stints in chains]


def _parse_best(files: list[Path]) -> list[Stint]:
    for path in sorted(files, key=lambda path: path.suffix != '.log'):
        parse = parse_mmcv_json if path.name.endswith('.log.json') else parse_scalars
        try:
            if stints := (parse_text_log if path.suffix == '.log' else parse)(path):
                return stints
        except UserError:
            raise
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise UserError(f'{path} is not a log of MMEngine or MMCV ({error!r})') from error
    return []


def _run(work_dir: Path, started: str, stints: list[Stint], watts: float) -> Run:
    def energy(seconds: float) -> Energy:
        return Energy(watts * seconds, watts * seconds, seconds)

    history, before_s = History(from_start=not stints[0].start), 0.0
    device = FixedPowerMeter(watts).open()[0].device
    for place, stint in enumerate(stints):
        end = max([stint.iterations[-1], *(iteration for iteration, _ in stint.validations)])
        # Whatever lies past the start of a later stint was done again.
        kept = min([end, *(later.start for later in stints[place + 1 :])])
        if place + 1 < len(stints) and stints[place + 1].start > end + stint.log_interval * 2:
            history.from_start = False  # a log between the two is missing
        validations = [each for each in stint.validations if each[0] <= kept]
        end_s, kept_s, *at_s = stint.seconds_at([end, kept, *(i for i, _ in validations)]).tolist()
        history.validations += [
            Validation(round(iteration) if stint.exact else None, energy(before_s + s), metrics)
            for (iteration, metrics), s in zip(validations, at_s)
        ]
        for iteration in PAPER_ALPHA_ITERATIONS:
            if stint.start < iteration <= kept:
                history.early[iteration] = energy(before_s + float(stint.seconds_at(iteration)))
        before_s += kept_s
        seconds = {'train': end_s, 'val': stint.val_s}
        joules = {phase: [watts * phase_s] for phase, phase_s in seconds.items()}
        history.tallies[new_id()] = Tally([device], None, seconds, joules, [0.0], [], [])
    history.train, history.iteration = energy(before_s), round(end)

    run = Run(work_dir.name, work_dir, history, source='log', started=started)
    run.experiment = describe_experiment(stints[0].config)
    if not all(stint.stamped for stint in stints):
        run.timed_roughly = True
        run.notes.append('no timestamps, so its time is summed iteration times, which read low')
    return run
