"""Append rows to a record. docs/record.md describes the format."""

from __future__ import annotations

import json
from contextlib import suppress
from io import FileIO
from pathlib import Path
from typing import Any, Callable, NamedTuple

from mmsustain.record.tally import Tally

SUFFIX = '.energy.jsonl'
TAIL_SUFFIX = '.tail'

# Readings are thinned to this allowance: 16.4 MiB in a week, however fast the iterations.
_FREE_BYTES = 2 * 2**20
_BYTES_PER_S = 25

_encode = json.JSONEncoder(separators=(',', ':'), default=str).encode


class Reading(NamedTuple):
    iteration: int
    phase: str  # the one under way from this reading on
    tally: Tally


class RecordWriter:
    """Never raises. Rows that a full disk refuses wait in memory, and follow when there is room."""

    def __init__(self, path: Path, warn: Callable[[str], None]) -> None:
        self.path = path
        self._tail_path = path.with_suffix(TAIL_SUFFIX)
        self._warn = warn
        self._warned = False
        self._files: dict[Path, FileIO] = {}
        self._unwritten = bytearray()
        self._size_bytes = 0
        self._latest_s = -1.0

    def write_event(self, kind: str, fields: dict[str, Any]) -> None:
        self._append(_line({'type': kind, **fields}))

    def write_reading(self, reading: Reading, final: bool = False) -> None:
        elapsed_s = reading.tally.elapsed_s
        if elapsed_s < self._latest_s and not final:
            return
        self._latest_s = elapsed_s
        totals = reading.tally.to_row(digits=12 if final else 6)
        line = _line([round(elapsed_s, 6), reading.iteration, reading.phase, *totals])
        if final:
            self._append(line)
        elif self._unwritten:
            self._append(b'')
        elif self._size_bytes + len(line) <= _FREE_BYTES + _BYTES_PER_S * elapsed_s:
            self._append(line)
        else:
            # A thinned reading overwrites the one before it here, so a kill still loses none.
            with suppress(OSError):
                tail = self._file(self._tail_path, 'wb')
                tail.seek(0)
                tail.write(line)

    def touch(self) -> None:
        """Show a reader on another machine that the job is alive."""
        if self.path in self._files:
            with suppress(OSError):
                self.path.touch()

    def close(self) -> None:
        for file in self._files.values():
            with suppress(OSError):
                file.close()
        if not self._unwritten:
            with suppress(OSError):
                self._tail_path.unlink()

    def _append(self, line: bytes) -> None:
        self._unwritten += line
        self._size_bytes += len(line)
        try:
            while self._unwritten:
                del self._unwritten[: self._file(self.path, 'ab').write(bytes(self._unwritten))]
        except OSError as error:
            if not self._warned:
                self._warned = True
                self._warn(
                    f'cannot write {self.path} ({error.strerror}). Training goes on, and the '
                    'record catches up if writing works again before the end.'
                )

    def _file(self, path: Path, mode: str) -> FileIO:
        if path not in self._files:
            path.parent.mkdir(parents=True, exist_ok=True)
            self._files[path] = FileIO(path, mode)
        return self._files[path]


def _line(row: object) -> bytes:
    return _encode(row).encode() + b'\n'
