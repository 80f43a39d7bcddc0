"""The thread that writes the record, so that training never waits for a disk."""

from __future__ import annotations

import threading
from queue import Empty, SimpleQueue
from typing import Any, Callable

from mmsustain.record.writer import Reading, RecordWriter

_HEARTBEAT_S = 1.0
_CLOSE_WAIT_S = 10.0


class Recorder:
    """`reading_at` gives the reading now, for an iteration; or None if only all ranks can."""

    def __init__(
        self, writer: RecordWriter, reading_at: Callable[[int | None], Reading | None]
    ) -> None:
        self._writer, self._reading_at = writer, reading_at
        # An iteration to read at, a reading, an event, or None to stop.
        self._queue: SimpleQueue[int | Reading | tuple[str, dict[str, Any]] | None] = SimpleQueue()
        self.put = self._queue.put
        self._thread = threading.Thread(target=self._run, name='mmsustain-record', daemon=True)
        self._thread.start()

    def close(self, last: Reading, status: str) -> None:
        self._last, self._status = last, status
        self.put(None)
        self._thread.join(_CLOSE_WAIT_S)

    def _run(self) -> None:
        while True:
            try:
                item = self._queue.get(timeout=_HEARTBEAT_S)
            except Empty:
                self._write(None)
                continue
            if item is None:
                break
            if isinstance(item, int):
                self._write(item)
            elif isinstance(item, Reading):
                self._writer.write_reading(item)
            else:
                self._writer.write_event(*item)
        self._writer.write_reading(self._last, final=True)
        self._writer.write_event('end', {'status': self._status})
        self._writer.close()

    def _write(self, iteration: int | None) -> None:
        if reading := self._reading_at(iteration):
            self._writer.write_reading(reading)
        else:
            self._writer.touch()
