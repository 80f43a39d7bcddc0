"""Apple silicon, through the `zeus-apple-silicon` package."""

from __future__ import annotations

from functools import partial

from mmsustain.meters.base import Device, MeterUnavailable, Sample, Sensor
from mmsustain.meters.process_tree import MAX_PERIOD_S, CpuShare

_PARTS = (
    ('cpu_total_mj', 'cpu', 'Apple CPU'),
    ('dram_mj', 'dram', 'DRAM'),
    ('gpu_mj', 'gpu', 'Apple GPU'),
    ('gpu_sram_mj', 'gpu', 'Apple GPU cache'),
    ('ane_mj', 'gpu', 'Apple Neural Engine'),
)


class AppleMeter:
    """Bills the job's share of CPU and DRAM, and the whole GPU, which the desktop also uses.

    macOS calls these figures estimates, so they are labelled modelled.
    """

    def open(self) -> list[Sensor]:
        try:
            from zeus_apple_silicon import AppleEnergyMonitor
        except ImportError as error:
            raise MeterUnavailable(
                'no Apple silicon readings; run `pip install zeus-apple-silicon`'
            ) from error
        self._monitor, self._cpu_share = AppleEnergyMonitor(), CpuShare()
        self._look()
        parts = [part for part in _PARTS if getattr(self._energy, part[0], None) is not None]
        return [
            Sensor(
                Device(field, kind, name, 'AppleMeter', 'modelled', shared=kind == 'gpu'),
                partial(self._read, field, whole=kind == 'gpu', first=field == parts[0][0]),
                period_s=1.0,
                max_period_s=MAX_PERIOD_S,
                per_process=kind != 'gpu',
            )
            for field, kind, name in parts
        ]

    def close(self) -> None:
        pass

    def _look(self) -> None:
        self._energy, self._share = self._monitor.get_cumulative_energy(), self._cpu_share.update()

    def _read(self, field: str, whole: bool, first: bool) -> Sample:
        if first:
            self._look()
        return Sample(getattr(self._energy, field) / 1e3, share=1.0 if whole else self._share)
