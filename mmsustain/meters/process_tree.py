"""The CPU time of this process and all its descendants, data-loader workers included."""

from __future__ import annotations

import time
from contextlib import suppress

import psutil

# Finding descendants scans every process of the machine, so it may be done this rarely.
MAX_PERIOD_S = 10.0


class ProcessTree:
    def __init__(self) -> None:
        self._root = psutil.Process()
        self._live_s: dict[psutil.Process, float] = {}
        self._vanished_s = 0.0
        self._reaped_before_s: float | None = None
        self._total_s = 0.0

    def pids(self) -> set[int]:
        return {self._root.pid, *(child.pid for child in self._root.children(recursive=True))}

    def cpu_seconds(self) -> float:
        """A running total, from no particular origin. It never falls."""
        root = self._root.cpu_times()
        live_s, reaped_s = {}, root.children_user + root.children_system
        for child in self._root.children(recursive=True):
            with suppress(psutil.Error):
                times = child.cpu_times()
                live_s[child] = times.user + times.system
                reaped_s += times.children_user + times.children_system
        if self._reaped_before_s is None:
            self._reaped_before_s = reaped_s
        self._vanished_s += sum(s for child, s in self._live_s.items() if child not in live_s)
        self._live_s = live_s
        # Parents account for children too short-lived to be seen, but not for orphans, and not
        # at all on macOS and Windows. Each figure is a lower bound.
        ended_s = max(self._vanished_s, reaped_s - self._reaped_before_s)
        self._total_s = max(self._total_s, time.process_time() + sum(live_s.values()) + ended_s)
        return self._total_s


class CpuShare:
    """The job's part of the CPU time that the node has spent since the last look."""

    def __init__(self) -> None:
        self._tree = ProcessTree()
        self._last = self._look()
        self._share = 1.0

    def update(self) -> float:
        now = self._look()
        job_s, node_s, elapsed_s = (new - old for new, old in zip(now, self._last))
        # The kernel counts in 10 ms, so a ratio over less than a few of those is noise.
        if node_s >= 0.05 or elapsed_s >= 0.2:
            self._share = job_s / max(node_s, job_s, 0.01)
            self._last = now
        return self._share

    def _look(self) -> tuple[float, float, float]:
        node = psutil.cpu_times()
        # Interrupts and stolen time are left out: no process is charged for them.
        busy_s = node.user + node.system + getattr(node, 'nice', 0.0)
        return self._tree.cpu_seconds(), busy_s, time.monotonic()


def cpu_name() -> str:
    return cpu_info('model name') or 'CPU'


def cpu_info(field: str) -> str:
    with suppress(OSError), open('/proc/cpuinfo') as lines:
        for line in lines:
            if line.startswith(field):
                return line.partition(':')[2].strip()
    return ''
