"""What a meter is: something that opens into sensors, each reading one device."""

from __future__ import annotations

from typing import Callable, NamedTuple, Protocol, runtime_checkable


class MeterUnavailable(Exception):
    """This machine lacks the meter, or refuses it. The message ends with the fix.

    `missed` says that the job draws power which no other meter will see.
    """

    def __init__(self, message: str, missed: bool = False) -> None:
        super().__init__(message)
        self.missed = missed


class Device(NamedTuple):
    """One thing that draws power, as the record names it."""

    id: str  # a GPU's UUID or a wall meter's address, else unique on its node
    kind: str  # gpu, cpu, dram, module (CPU and GPU in one), wall or fixed
    name: str
    meter: str  # the meter's class
    basis: str = 'measured'  # or modelled
    cuda_cores: int | None = None
    shared: bool = False  # another job draws on it too
    # The tracker fills these in.
    node: str = ''
    within: str = ''  # wall or module, if that reading already holds this one


class Sample(NamedTuple):
    """One read of a sensor: its energy counter, its power, or both."""

    counter_j: float | None = None  # from any origin; a fall is a reset, or a wrap
    power_w: float | None = None
    share: float = 1.0  # the job's part of the energy since the last sample
    other_processes: int = 0  # those on the device that are not in this process tree


class Sensor(NamedTuple):
    """A device and how to read it. `read` runs on its meter's thread, and raises if it fails."""

    device: Device
    read: Callable[[], Sample]
    period_s: float = 0.5
    max_period_s: float = 0.0  # a costly counter may be polled as rarely as this
    tick_s: float = 0.0  # how often the counter moves
    wrap_j: float | None = None  # where the counter starts again from 0
    per_process: bool = False  # each rank reads its own part, and the parts add up
    standby: bool = False  # the job has not used the device yet: its share is 0 until it does
    remote: bool = False  # reads cross a network or start a program, so nothing waits for one


@runtime_checkable
class Meter(Protocol):
    """Checks its arguments when built, and touches no hardware until opened."""

    def open(self) -> list[Sensor]:
        """Find the devices, or raise MeterUnavailable."""

    def close(self) -> None:
        """Release what `open` took. No read is under way."""
