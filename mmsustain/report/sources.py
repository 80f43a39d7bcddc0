"""Find the runs under the paths that the user gives."""

from __future__ import annotations

import os
import re
import sys
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Iterable, Sequence

from mmsustain.errors import UserError
from mmsustain.record.reader import Record, read_record
from mmsustain.record.writer import SUFFIX
from mmsustain.report.options import Options
from mmsustain.report.run import Run

MAX_FOLDERS = 500_000
_TIMESTAMP = re.compile(r'\d{8}_\d{6}')
_PROGRESS_FROM = 50


@dataclass
class _WorkDir:
    records: set[Path] = field(default_factory=set)
    logs: dict[str, list[Path]] = field(default_factory=dict)  # by the process's timestamp


def read_runs(paths: Sequence[str], options: Options) -> tuple[list[Run], list[str]]:
    """The runs, and a line for each that cannot be read."""
    work_dirs: dict[Path, _WorkDir] = {}
    visited: set[tuple[int, int]] = set()
    runs, tests, problems = [], [], []
    for path in dict.fromkeys(Path(os.path.abspath(os.path.expanduser(each))) for each in paths):
        if not path.exists():
            raise UserError(f'there is no {path}; give a work_dir, a folder of them, or a CSV')
        if path.is_dir():
            if not _walk(path, work_dirs, visited):
                problems.append(f'{path} holds no run; give a work_dir, a folder of them, or a CSV')
        elif not _note_file(path.parent, path.name, work_dirs, asked=True):
            from mmsustain.report.curve_file import read_curves

            try:
                runs += read_curves(path, options.scoring.metric_range)
            except UserError as error:
                problems.append(str(error))

    for path, found in _with_progress(sorted(work_dirs.items())):
        records = []
        for file in sorted(found.records):
            try:
                records.append(read_record(file))
            except UserError as error:
                problems.append(str(error))
        trainings = [record for record in records if record.header['mode'] == 'train']
        new = _trainings(path, trainings)
        if found.logs and not new and len(records) == len(found.records):
            try:
                new = _old_runs(path, found.logs, options.assume_watts)
            except UserError as error:
                problems.append(str(error))
        tested = [_test(path, record) for record in records if record.header['mode'] != 'train']
        for run in new + tested:
            _keep_one_setting(run.experiment, options.group_by)
        runs += new
        tests += tested

    runs = _with_tests(_latest_only(runs), tests)
    _name_apart(runs)
    return runs, problems


def record_files(paths: Sequence[str]) -> list[Path]:
    work_dirs: dict[Path, _WorkDir] = {}
    for path in map(Path, paths):
        if path.is_file():
            _note_file(path.parent, path.name, work_dirs)
        else:
            _walk(path, work_dirs, set())
    files = sorted({file.resolve() for found in work_dirs.values() for file in found.records})
    if not files:
        raise UserError(f'no run was recorded under {", ".join(paths)}; give work_dirs of the hook')
    return files


def _walk(root: Path, work_dirs: dict[Path, _WorkDir], visited: set[tuple[int, int]]) -> bool:
    found = False
    for folder, subfolders, files in os.walk(root, followlinks=True):
        status = os.stat(folder)
        if (status.st_dev, status.st_ino) in visited:
            subfolders.clear()
            found = True
            continue
        visited.add((status.st_dev, status.st_ino))
        if len(visited) > MAX_FOLDERS:
            raise UserError(f'{root} holds over {MAX_FOLDERS:,} folders; name the work_dirs')
        subfolders[:] = sorted(name for name in subfolders if not name.startswith('.'))
        here = Path(folder)
        if any(name.endswith(SUFFIX) for name in files):
            files = [name for name in files if name.endswith(SUFFIX)]  # the logs add nothing
            if 'vis_data' in subfolders:
                subfolders.remove('vis_data')
        for name in files:
            found |= _note_file(here, name, work_dirs)
    return found


def _note_file(
    folder: Path, name: str, work_dirs: dict[Path, _WorkDir], asked: bool = False
) -> bool:
    is_text_log = name.endswith('.log') and (asked or _TIMESTAMP.fullmatch(name[: -len('.log')]))
    if not (is_text_log or name.endswith((SUFFIX, '.log.json')) or name == 'scalars.json'):
        return False
    path = folder / name
    if folder.name == 'vis_data':
        folder = folder.parent
    stamped = _TIMESTAMP.fullmatch(folder.name)
    work_dir = work_dirs.setdefault(folder.parent if stamped else folder, _WorkDir())
    if name.endswith(SUFFIX):
        work_dir.records.add(path)
    else:
        work_dir.logs.setdefault(folder.name if stamped else name.partition('.log')[0], []).append(
            path
        )
    return True


def _with_progress(items: list[Any]) -> Iterable[Any]:
    if len(items) < _PROGRESS_FROM or not sys.stderr.isatty():
        return items
    from rich.console import Console
    from rich.progress import track

    return track(items, 'Reading runs', console=Console(stderr=True), transient=True)


def _trainings(work_dir: Path, records: list[Record]) -> list[Run]:
    """The newest segment of a run holds its whole curve; the others add their energy."""
    by_run: dict[str, list[Record]] = {}
    for record in sorted(records, key=lambda record: record.header['unix_s']):
        by_run.setdefault(record.history.run, []).append(record)
    runs = []
    for segments in by_run.values():
        runs.append(run := _run(work_dir, segments[-1]))
        run.records = [record.path for record in segments]
        for record in segments[:-1]:
            run.history.absorb(record.history)
        run.experiment['fingerprint'] = segments[0].header['experiment'].get('fingerprint')
    return runs


def _test(work_dir: Path, record: Record) -> Run:
    run = _run(work_dir, record)
    run.history, run.trained = record.history.last_segment(), False
    run.inference_basis = run.basis
    return run


def _run(work_dir: Path, record: Record) -> Run:
    complete = record.history.tallies[record.segment].complete
    return Run(
        work_dir.name,
        work_dir,
        record.history,
        record.status,
        settings=record.settings,
        experiment=record.header['experiment'],
        inference=record.inferences[-1] if record.inferences and complete else None,
        records=[record.path],
        started=record.path.name[: -len(SUFFIX)],
    )


def _old_runs(work_dir: Path, logs: dict[str, list[Path]], watts: float | None) -> list[Run]:
    if watts is None:
        raise UserError(
            f'{work_dir} was trained without the hook; --assume-watts W models its energy from '
            'its logged time'
        )
    from mmsustain.report.old_logs import read_old_runs

    return read_old_runs(work_dir, logs, watts)


def _keep_one_setting(experiment: dict[str, Any], key: str | None) -> None:
    """Thousands of whole configs would fill the memory."""
    value = experiment.pop('config', None)
    for part in (key or '').split('.'):
        if isinstance(value, list) and part.isdigit():
            value = dict(enumerate(value)).get(int(part))
        else:
            value = value.get(part) if isinstance(value, dict) else None
    experiment['group'] = experiment.get('seed') if key == 'seed' and value is None else value


def _latest_only(runs: list[Run]) -> list[Run]:
    """A run that was resumed into another work_dir is reported there. A copy is reported once."""
    heirs: dict[str, Run] = {}
    recorded = [run for run in runs if run.source == 'record']
    for run in sorted(recorded, key=_extent):
        heirs.update(dict.fromkeys(run.history.tallies, run))
    kept = []
    for run in runs:
        heir = heirs[run.history.lineage[-1]] if run.source == 'record' else run
        if heir is run:
            kept.append(run)
        else:
            heir.history.absorb(run.history)
            heir.records = list({path.name: path for path in run.records + heir.records}.values())
    return kept


def _extent(run: Run) -> tuple[int, int, int, bool]:
    history = run.history
    return (
        len(history.tallies),
        history.iteration,
        len(history.validations),
        run.status == 'finished',
    )


def _with_tests(runs: list[Run], tests: list[Run]) -> list[Run]:
    """A test joins the run that made its checkpoint, the latest test winning."""
    makers = {segment: run for run in runs for segment in run.history.lineage}
    for test in sorted(tests, key=lambda test: test.started):
        lineage = test.history.lineage
        if maker := len(lineage) > 1 and makers.get(lineage[-2]):
            if test.inference:
                maker.inference, maker.inference_basis = test.inference, test.inference_basis
        else:
            runs.append(test)
    return runs


def _name_apart(runs: list[Run]) -> None:
    """Add parent folders, and then the start time, until the names differ."""
    parents = {id(run): list(run.path.parts[: -1 if run.source != 'csv' else None]) for run in runs}
    for run in runs:
        if run.source == 'csv' and run.name == run.path.stem:
            parents[id(run)].pop()
    while True:
        paths: dict[str, set[Path]] = {}
        for run in runs:
            paths.setdefault(run.name, set()).add(run.path)
        alike = [
            run
            for run in runs
            if len(parents[id(run)]) > 1
            and (len(paths[run.name]) > 1 or re.fullmatch(r'seed_?\d+', run.name))
        ]
        if not alike:
            break
        for run in alike:
            run.name = f'{parents[id(run)].pop()}/{run.name}'
    for suffix in (lambda run: run.started[:15] or run.path.name, lambda run: run.history.run):
        counts = Counter(run.name for run in runs)
        for run in runs:
            if counts[run.name] > 1:
                run.name += f' {suffix(run)}'
