"""The thread that writes the record, so that training never waits for a disk."""

from __future__ import annotations

import threading
import time
from queue import Empty, SimpleQueue
from typing import Any, Callable

from mmsustain.record.writer import Reading, RecordWriter

MIN_GAP_S = 0.01  # between readings: a loop of microsecond steps would outrun any disk
_HEARTBEAT_S = 1.0
_CLOSE_WAIT_S = 10.0


class Recorder:
    """Paces itself to read a little more often than once an interval.

    Waking a thread costs the training loop more than all else that it does for us, so the loop
    calls `nudge` only when this has fallen a whole interval behind.

    Args:
        reading_now: gives the reading now, or None if it takes all ranks to make one.
    """

    def __init__(
        self, writer: RecordWriter, reading_now: Callable[[], Reading | None], interval: int
    ) -> None:
        self._writer, self._reading_now, self._interval = writer, reading_now, interval
        self._read_at = 0
        self._read_s, self._wait_s = time.monotonic(), _HEARTBEAT_S
        # A reading, an event, or None for a nudge.
        self._queue: SimpleQueue[Reading | tuple[str, dict[str, Any]] | None] = SimpleQueue()
        self.put = self._queue.put
        self._thread = threading.Thread(target=self._run, name='mmsustain-record', daemon=True)
        self._thread.start()

    def nudge(self) -> None:
        self.put(None)

    def close(self, last: Reading, status: str) -> None:
        self._last = last
        self.put(('end', {'status': status}))
        self._thread.join(_CLOSE_WAIT_S)

    def _run(self) -> None:
        while True:
            try:
                item = self._queue.get(
                    timeout=max(self._read_s + self._wait_s - time.monotonic(), 0)
                )
            except Empty:
                item = None
            if item is None:
                self._read()
            elif isinstance(item, Reading):
                self._writer.write_reading(item)
            elif item[0] != 'end':
                self._writer.write_event(*item)
            else:
                self._writer.write_reading(self._last, final=True)
                self._writer.write_event(*item)
                self._writer.close()
                return

    def _read(self) -> None:
        now_s, reading = time.monotonic(), self._reading_now()
        self._wait_s = _HEARTBEAT_S
        if reading is None:
            self._writer.touch()
        else:
            if steps := reading.iteration - self._read_at:
                interval_s = (now_s - self._read_s) / steps * self._interval
                self._wait_s = min(max(0.85 * interval_s, MIN_GAP_S), _HEARTBEAT_S)
            self._read_at = reading.iteration
            self._writer.write_reading(reading)
        self._read_s = now_s
