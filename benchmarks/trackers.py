"""Other trackers behind one interface: a window of energy, saved to disk.

Each is set up never to use the network, and benchmarks/peers.py also takes the network away.
"""

from __future__ import annotations

import csv
import re
from pathlib import Path

J_PER_KWH = 3.6e6


class Zeus:
    def __init__(self, folder: Path, real_gpu: bool = False) -> None:
        from zeus.monitor import ZeusMonitor, energy

        self.syncs, sync = 0, energy.sync_execution_fn

        def count(gpus: list[int], **options: object) -> None:
            self.syncs += len(gpus)
            if real_gpu:
                sync(gpus, **options)

        energy.sync_execution_fn = count
        self._monitor = ZeusMonitor(log_file=str(folder / 'zeus.csv'))

    def begin(self) -> None:
        self._monitor.begin_window('window')

    def end(self) -> None:
        self._last = self._monitor.end_window('window')

    def joules(self) -> tuple[float, float]:
        """Of the GPUs and of the CPUs, in the last window."""
        return self._last.total_energy, sum((self._last.cpu_energy or {}).values())

    @staticmethod
    def saved_gpu_j(folder: Path) -> float:
        rows = list(csv.reader((folder / 'zeus.csv').read_text().splitlines()))[1:]
        return sum(float(cell) for row in rows for cell in row[3:])


class CodeCarbon:
    syncs = 0

    def __init__(self, folder: Path, real_gpu: bool = False) -> None:
        from codecarbon import OfflineEmissionsTracker

        self._tracker = OfflineEmissionsTracker(
            country_iso_code='DEU', output_dir=str(folder), log_level='error'
        )
        self._log = (folder / 'codecarbon.csv').open('w', buffering=1)

    def begin(self) -> None:
        self._tracker.start_task()

    def end(self) -> None:
        # Its own flush() rewrites a table, which is far slower than this line.
        self._last = self._tracker.stop_task()
        print(self._last.gpu_energy, file=self._log)

    def joules(self) -> tuple[float, float]:
        return self._last.gpu_energy * J_PER_KWH, self._last.cpu_energy * J_PER_KWH

    @staticmethod
    def saved_gpu_j(folder: Path) -> float:
        return sum(map(float, (folder / 'codecarbon.csv').read_text().split())) * J_PER_KWH


class Carbontracker:
    syncs = 0

    def __init__(self, folder: Path, real_gpu: bool = False) -> None:
        from carbontracker.emissions.intensity.intensity import IntensityService
        from carbontracker.tracker import CarbonTracker

        IntensityService._fetch_geo_location = lambda self: None
        self._tracker = CarbonTracker(
            10**6, epochs_before_pred=0, log_dir=str(folder), verbose=0, api_keys=None
        )

    def begin(self) -> None:
        self._tracker.epoch_start()

    def end(self) -> None:
        self._tracker.epoch_end()

    def joules(self) -> tuple[float, float]:
        thread = self._tracker.tracker
        kwh = {part.name: part.energy_usage(thread.epoch_times)[-1] for part in thread.components}
        return kwh.get('gpu', 0) * J_PER_KWH, kwh.get('cpu', 0) * J_PER_KWH

    @staticmethod
    def saved_gpu_j(folder: Path) -> float:
        log = next(folder.glob('*carbontracker.log')).read_text()
        epochs = re.findall(r'Duration: 0:00:([\d.]+)\n.* for gpu: \[?([\d.]+)', log)
        return sum(float(seconds) * float(watts) for seconds, watts in epochs)


class Ours:
    """Through `track`, for accuracy. Its cost is timed through the hook itself."""

    def __init__(self, folder: Path, meters: object = None) -> None:
        from mmsustain import track

        self._run, self._begun = track(folder, interval=1, meters=meters), False

    def begin(self) -> None:
        if not self._begun:
            self._begun = True
            self._run.__enter__()
        self._before = self._joules_so_far()

    def end(self) -> None:
        self._run.step()
        self._last = [now - then for now, then in zip(self._joules_so_far(), self._before)]

    def joules(self) -> tuple[float, float]:
        return self._last[0], self._last[1]

    def _joules_so_far(self) -> list[float]:
        totals = self._run._history().device_totals()
        return [sum(t.joules for t in totals if t.device.kind == kind) for kind in ('gpu', 'cpu')]

    @staticmethod
    def saved_gpu_j(folder: Path) -> float:
        from mmsustain.record.reader import read_record, records_in

        totals = read_record(records_in(folder)[0]).history.device_totals()
        return sum(total.joules for total in totals if total.device.kind == 'gpu')


PEERS = {'Zeus': Zeus, 'CodeCarbon': CodeCarbon, 'Carbontracker': Carbontracker}
TRACKERS = {'mmsustain': Ours, **PEERS}
