"""Join a checkpoint's history with what the records say happened after it was saved."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path
from typing import Iterator

from mmsustain.errors import UserError
from mmsustain.record.history import History
from mmsustain.record.reader import Record, read_record, records_in


def add_what_followed(history: History, work_dir: Path) -> None:
    """Add the work that was lost since, and the validation of the checkpoint's own weights."""
    for record in _training_records({work_dir, Path(history.work_dir)}):
        if record.history.run != history.run:
            continue
        history.absorb(record.history)
        validated = any(each.iteration == history.iteration for each in history.validations)
        if record.segment == history.lineage[-1] and not validated:
            # A checkpoint is written before the validation of its iteration.
            history.validations += [
                validation._replace(train=min(validation.train, history.train))
                for validation in record.history.validations
                if validation.iteration == history.iteration
            ]


def after_false_start(work_dir: Path) -> History:
    """For a resume that found no checkpoint: the same run from 0, with the attempt lost."""
    history = History()
    attempt = max(_training_records({work_dir}), key=lambda r: r.header['unix_s'], default=None)
    if attempt and attempt.status != 'finished':
        history.run, history.budget = attempt.history.run, attempt.history.budget
        history.absorb(attempt.history)
    return history


def _training_records(work_dirs: set[Path]) -> Iterator[Record]:
    for work_dir in work_dirs:
        with suppress(OSError):
            for path in records_in(work_dir):
                with suppress(UserError):  # a record that cannot be read is no reason to stop
                    record = read_record(path)
                    if record.header['mode'] == 'train':
                        yield record
