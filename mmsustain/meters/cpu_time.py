"""A model of the CPU's energy, for machines with no readable sensor."""

from __future__ import annotations

from mmsustain.errors import positive
from mmsustain.meters.base import Device, Sample, Sensor
from mmsustain.meters.process_tree import MAX_PERIOD_S, ProcessTree, cpu_name

# RAPL's watts for each busy logical CPU, averaged over four machines; see docs/meters.md.
WATTS_PER_BUSY_CPU = 6.2


class CpuTimeMeter:
    """Bills the CPU time of the job's process tree, labelled modelled.

    Args:
        watts_per_cpu: the power of one fully busy logical CPU.
    """

    def __init__(self, watts_per_cpu: float = WATTS_PER_BUSY_CPU) -> None:
        self.watts_per_cpu = positive('watts_per_cpu', watts_per_cpu)

    def open(self) -> list[Sensor]:
        tree = ProcessTree()

        def read() -> Sample:
            return Sample(counter_j=tree.cpu_seconds() * self.watts_per_cpu)

        device = Device('cpu-time', 'cpu', cpu_name(), 'CpuTimeMeter', 'modelled')
        return [Sensor(device, read, period_s=1.0, max_period_s=MAX_PERIOD_S, per_process=True)]

    def close(self) -> None:
        pass
