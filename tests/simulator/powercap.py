"""A powercap folder whose RAPL counters run at a known power."""

import os
import threading
import time


class Powercap:
    def __init__(self, root):
        self.root, self._zones, self._done = root, [], threading.Event()
        self._start_s = time.monotonic()
        self._thread = threading.Thread(target=self._run)

    def add(self, folder, name, watts, wrap_j=262143.0, start_j=0.0):
        zone = self.root / folder
        zone.mkdir(parents=True)
        (zone / 'name').write_text(f'{name}\n')
        (zone / 'max_energy_range_uj').write_text(f'{int(wrap_j * 1e6)}\n')
        self._zones.append((zone, watts, wrap_j, start_j))
        return zone

    def __enter__(self):
        self._write()
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._done.set()
        self._thread.join()

    def _run(self):
        while not self._done.wait(0.004):
            self._write()

    def _write(self):
        elapsed_s = time.monotonic() - self._start_s
        for zone, watts, wrap_j, start_j in self._zones:
            (zone / 'next').write_text(f'{int((start_j + watts * elapsed_s) % wrap_j * 1e6)}\n')
            os.replace(zone / 'next', zone / 'energy_uj')
