"""Builds and controls the simulated driver in driver.c."""

import ctypes
import mmap
import os
import shutil
import subprocess
import time
from ctypes import c_char, c_double, c_int
from pathlib import Path

TICK_S = 0.1
GPU_IS_LOST = 15


def build(folder, name='libnvidia-ml.so.1'):
    library = Path(folder) / name
    source = Path(__file__).with_suffix('.c')
    flags = ['-shared', '-fPIC', '-O1', f'-Wl,-soname,{name}']
    subprocess.run(['cc', *flags, '-o', library, source], check=True)
    return library


def install(folder):
    """Make it the driver of every process that this one starts, with its state in folder/state."""
    (folder / 'nvidia-smi').symlink_to(shutil.which('true'))  # CodeCarbon looks for this first
    os.environ.update(LD_LIBRARY_PATH=str(folder), SIMULATED_DRIVER=str(folder / 'state'))
    os.environ['PATH'] += f'{os.pathsep}{folder}'
    return build(folder)


def uuid(index, prefix='GPU'):
    return f'{prefix}-{(index + 1) << 24:08x}-aaaa-bbbb-cccc-dddddddddddd'


class Change(ctypes.Structure):
    _fields_ = [(name, c_double) for name in ('since_s', 'joules', 'watts')]


class Card(ctypes.Structure):
    _fields_ = [
        ('changes', Change * 64),
        *((name, c_double) for name in ('reset_j', 'hang_s')),
        *((name, c_int) for name in ('latest', 'error', 'counter', 'power', 'field')),
        *((name, c_int) for name in ('mig', 'c2c', 'context')),
        ('pids', c_int * 8),
        ('name', c_char * 64),
    ]

    def true_j(self, at_s=None):
        change = self.changes[self.latest % 64]
        return change.joules + change.watts * ((at_s or time.monotonic()) - change.since_s)

    def set_watts(self, watts):
        now_s = time.monotonic()
        self.changes[(self.latest + 1) % 64] = Change(now_s, self.true_j(now_s), watts)
        self.latest += 1

    def reset_counter(self):
        self.reset_j = self.true_j()


class State(ctypes.Structure):
    _fields_ = [
        *((name, c_double) for name in ('tick_s', 'read_s', 'counter_cpu_s', 'average_s')),
        *((name, c_int) for name in ('count', 'init_error', 'cuda_started', 'reads')),
        ('cards', Card * 16),
    ]

    def plug(self, *watts, **traits):
        """Add a card for each of `watts`, and return the last."""
        for power_w in watts:
            card = self.cards[self.count]
            card.changes[0] = Change(time.monotonic(), 1e6, power_w)
            usual = {'counter': 1, 'power': 1, 'field': 1, 'name': b'Simulated GPU'}
            for name, value in {**usual, **traits}.items():
                setattr(card, name, value)
            self.count += 1
        return card

    def behave_like_an_h200(self):
        """As measured on one: a counter read takes 3.8 ms of CPU, and power is a 1 s average."""
        self.counter_cpu_s, self.average_s = 0.0038, 1.0

    def true_j(self):
        return sum(card.true_j() for card in self.cards[: self.count])


def attach(path=None):
    with open(path or os.environ['SIMULATED_DRIVER'], 'r+b') as file:
        return State.from_buffer(mmap.mmap(file.fileno(), 0))


def create(path):
    Path(path).write_bytes(bytes(State(tick_s=TICK_S)))
    return attach(path)
