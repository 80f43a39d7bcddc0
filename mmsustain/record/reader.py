"""Read a record, finished or not. docs/record.md describes the format."""

from __future__ import annotations

import json
import os
import socket
import time
from contextlib import suppress
from pathlib import Path
from typing import Any, Iterator, NamedTuple

from mmsustain.errors import UserError
from mmsustain.record.history import History, Validation, check_format
from mmsustain.record.tally import Energy
from mmsustain.record.writer import SUFFIX, TAIL_SUFFIX, Reading

MAX_FILE_BYTES = 512 * 2**20
_SILENT_S = 120  # a live job touches its record every second; the rest is for clock skew


class Record(NamedTuple):
    path: Path
    header: dict[str, Any]
    history: History  # up to the last row
    inferences: list[Validation]  # tests, and validations outside training
    settings: dict[str, Any]
    status: str  # finished, running or interrupted

    @property
    def segment(self) -> str:
        return self.history.lineage[-1]


def records_in(work_dir: Path) -> list[Path]:
    """The hook writes into a timestamped folder of the work_dir, and `track` into the work_dir."""
    return sorted([*work_dir.glob(f'*{SUFFIX}'), *work_dir.glob(f'*/*{SUFFIX}')])


def read_limited(path: Path, most_bytes: int = MAX_FILE_BYTES) -> bytes:
    try:
        if path.stat().st_size > most_bytes:
            raise UserError(
                f'{path} is over the limit of {most_bytes // 2**20} MiB for such a file'
            )
        return path.read_bytes()
    except OSError as error:
        raise UserError(f'cannot read {path}: {error.strerror}') from error


def read_record(path: Path) -> Record:
    data = read_limited(path)
    try:
        return _parse(path, data)
    except UserError:
        raise
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise _damaged(path, error) from error


def read_readings(record: Record, most: int | None = None) -> list[Reading]:
    """The readings over time, evenly thinned to about `most`, with the last always kept."""
    lines = [line for line in read_limited(record.path).split(b'\n')[:-1] if line[:1] == b'[']
    stride = max(len(lines) // most, 1) if most else 1
    tally = record.history.tallies[record.segment]
    try:
        rows = json.loads(b'[%b]' % b','.join(lines[:-1:stride] + lines[-1:]))
        return [Reading(row[1], row[2], tally.with_row(row[3:])) for row in rows]
    except (ValueError, LookupError, TypeError) as error:
        raise _damaged(record.path, error) from error


def _damaged(path: Path, error: Exception) -> UserError:
    return UserError(f'{path} is damaged ({type(error).__name__}: {error}); restore or remove it')


def _parse(path: Path, data: bytes) -> Record:
    end = data.rfind(b'\n') + 1  # what follows the last newline is torn
    events = _events(data, end)
    header = next(events, {})
    if 'format' not in header:
        raise UserError(f'{path} has no whole first line of a record; remove it')
    check_format(header, str(path))
    history = History.from_plain(header.pop('history'))
    settings, status, inferences = header['settings'], None, []

    if row := _last_reading(path, data, end):
        segment = history.lineage[-1]
        tally = history.tallies[segment] = history.tallies[segment].with_row(row[3:])
        history.iteration, history.train = row[1], history.train.plus(tally.energy('train'))
    for event in events:
        if event['type'] == 'validation':
            history.validations.append(Validation.from_plain(event))
        elif event['type'] == 'inference':
            inferences.append(Validation.from_plain(event))
        elif event['type'] == 'early':
            history.early[event['iteration']] = Energy(*event['train'])
        elif event['type'] == 'settings':
            settings = event['settings']
        elif event['type'] == 'end':
            status = event['status']
    if history.validations:  # readings are rounded, and validations are not
        history.train = max(history.train, history.validations[-1].train)
    status = status or ('running' if _is_alive(path, header) else 'interrupted')
    return Record(path, header, history, inferences, settings, status)


def _events(data: bytes, end: int) -> Iterator[dict[str, Any]]:
    """Readings hold no brace, so a search for one skips them unparsed."""
    start = data.find(b'{', 0, end)
    while start >= 0:
        stop = data.index(b'\n', start)
        try:
            yield json.loads(data[start:stop].decode())
        except ValueError:
            raise ValueError(f'line {len(data[:stop].splitlines())} is not JSON') from None
        start = data.find(b'{', stop, end)


def _last_reading(path: Path, data: bytes, end: int) -> list[Any] | None:
    rows = []
    if start := data.rfind(b'\n[', 0, end) + 1:
        rows.append(json.loads(data[start : data.index(b'\n', start)]))
    with suppress(OSError, ValueError):  # no tail, or one caught in mid-write
        rows.append(json.loads(path.with_suffix(TAIL_SUFFIX).read_bytes().partition(b'\n')[0]))
    return max(rows, key=lambda row: row[0], default=None)


def _is_alive(path: Path, header: dict[str, Any]) -> bool:
    if time.time() - os.path.getmtime(path) > _SILENT_S:
        return False
    if header['host'] != socket.gethostname():
        return True
    import psutil  # most reports never get here, and the import is slow

    try:
        return psutil.Process(header['pid']).status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False
