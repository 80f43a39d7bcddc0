"""Read one meter's sensors on a thread of its own, so that a stuck meter holds up nothing else."""

from __future__ import annotations

import threading
import time
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import Callable, Sequence

from mmsustain.meters.base import Meter, Sensor
from mmsustain.meters.gauge import Gauge

THREAD_NAME = 'mmsustain-meter'
_CPU_DUTY = 0.0004  # of a core, for each meter whose counter allows polling it less often
_FIRST_PERIOD_S = 0.02
_SETTLE_S = 1.1  # NVML's power is an average over the last second
_WAIT_S = 1.0
_REMOTE_SILENCE_S = 20.0
_FREE_REQUESTS = 100  # and one more each second


class Poller:
    def __init__(
        self, meter: Meter, sensors: Sequence[Sensor], warn: Callable[[str], None]
    ) -> None:
        self._meter, self._warn = meter, warn
        self.after_poll: Callable[[], None] = lambda: None
        self._start_s = self._polled_s = time.monotonic()
        self.gauges = [Gauge(sensor, self._start_s) for sensor in sensors]
        self._remote = any(sensor.remote for sensor in sensors)
        self._period_s = min(sensor.period_s for sensor in sensors)
        self._max_period_s = min(max(s.period_s, s.max_period_s) for s in sensors)
        self._cost_s, self._requested = 0.0, 0
        self._warned = self._stuck = False
        self._requests: SimpleQueue[threading.Event | None] = SimpleQueue()
        self._thread = threading.Thread(target=self._run, name=THREAD_NAME, daemon=True)
        self._thread.start()

    def request(self, force: bool) -> threading.Event | None:
        """Ask for a poll now. None if there is nothing to wait for."""
        now_s = time.monotonic()
        # A loop that changes phase at every sample would otherwise do little but wait.
        eager = self._requested > _FREE_REQUESTS + now_s - self._start_s
        recent = now_s - self._polled_s < max(0.005, 20 * self._cost_s)
        if self._remote and now_s - self._polled_s > self._period_s + _REMOTE_SILENCE_S:
            self._fail(self.gauges[0], f'no answer in {_REMOTE_SILENCE_S:g} s')
        if self._remote or self._stuck or (eager and recent and not force):
            return None
        self._requested += 1
        done = threading.Event()
        self._requests.put(done)
        return done

    def give_up(self) -> None:
        """Bridge this meter, and wait for it no more, until its read returns."""
        self._stuck = True
        for gauge in self.gauges:
            self._fail(gauge, f'no answer in {_WAIT_S:g} s')

    def stop(self) -> None:
        self._warned = True
        self._requests.put(None)
        if not (self._remote or self._stuck):
            self._thread.join(_WAIT_S)

    def _run(self) -> None:
        wait_s = 0.0 if self._remote else _WAIT_S
        while True:
            began_cpu_s = time.thread_time()
            try:
                done = self._requests.get(timeout=wait_s)
                if done is None:
                    break
            except Empty:
                done = None
            self._poll()
            if done:
                for gauge in self.gauges:
                    gauge.window_from_s = self._polled_s
                done.set()
            else:
                self.after_poll()
            self._cost_s += (time.thread_time() - began_cpu_s - self._cost_s) / 2
            wait_s = min(max(self._cost_s / _CPU_DUTY, self._period_s), self._max_period_s)
            if not self._remote:
                # A young run is polled often, so its first log lines are right. So is a young
                # phase, or the power of the one before would be carried on into it.
                run_s = self._polled_s - self._start_s
                phase_s = self._polled_s - self.gauges[0].window_from_s
                wait_s = min(wait_s, max(_FIRST_PERIOD_S, run_s), max(_SETTLE_S, 2 * phase_s))
        with suppress(Exception):
            self._meter.close()  # on this thread, since NVML can crash if shut down in mid-read

    def _poll(self) -> None:
        for gauge in self.gauges:
            try:
                gauge.add(gauge.sensor.read(), time.monotonic())
            except Exception as error:
                self._fail(gauge, str(error) or type(error).__name__)
        self._polled_s = time.monotonic()
        self._stuck = False

    def _fail(self, gauge: Gauge, cause: str) -> None:
        gauge.fail()
        if not self._warned:
            self._warned = True
            self._warn(
                f'{gauge.sensor.device.name} gave no reading ({cause}). '
                'Gaps are bridged where possible, and labelled modelled.'
            )


def refresh(pollers: Sequence[Poller], force: bool = False) -> None:
    """Have the local meters read now, side by side. This waits one second at most."""
    requests = [(poller, poller.request(force)) for poller in pollers]
    deadline_s = time.monotonic() + _WAIT_S
    for poller, done in requests:
        if done and not done.wait(max(deadline_s - time.monotonic(), 0.001)):
            poller.give_up()
