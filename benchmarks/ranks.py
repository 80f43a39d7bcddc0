"""What the one collective of an interval costs, as the ranks grow.

    python -m benchmarks.ranks

The ranks share this machine's cores, so CPU time per rank says more than the clock.
"""

from __future__ import annotations

import multiprocessing
import os
import tempfile
import time
from typing import Any

import numpy as np
import torch.distributed as dist

from benchmarks.common import print_table
from mmsustain import FixedPowerMeter
from mmsustain.engine.ranks import GlooRanks
from mmsustain.record.tally import Tally
from mmsustain.tracking.ledger import Ledger
from mmsustain.tracking.probe import Probe

SIZES, READS, TARGET = (2, 4, 8, 16, 32), 100, 1024


def one_rank(rank: int, size: int, store: str, results: Any) -> None:
    dist.init_process_group('gloo', f'file://{store}', rank=rank, world_size=size)
    probe = Probe([FixedPowerMeter(100 + rank)], GlooRanks(60), print, 'cpu')  # a device each
    start = probe.read(fresh=True)
    ledger = Ledger(Tally.empty(probe.devices), 'train', start.joules, start.elapsed_s)
    began = np.array([time.perf_counter(), time.process_time()])
    for _ in range(READS):
        ledger.advanced(probe.read(fresh=False)).tally.energy('train')
    results.put((np.array([time.perf_counter(), time.process_time()]) - began) / READS * 1e3)
    dist.barrier()


def cost_ms(size: int) -> np.ndarray:
    context = multiprocessing.get_context('fork')
    results = context.SimpleQueue()
    with tempfile.TemporaryDirectory() as folder:
        arguments = ((rank, size, f'{folder}/store', results) for rank in range(size))
        ranks = [context.Process(target=one_rank, args=each) for each in arguments]
        for process in ranks:
            process.start()
        for process in ranks:
            process.join()
    return np.mean([results.get() for _ in ranks], axis=0)


def main() -> None:
    os.environ['GLOO_SOCKET_IFNAME'] = 'lo'
    costs = np.array([cost_ms(size) for size in SIZES])
    rows = ([size, f'{cpu:.2f}', f'{clock:.2f}'] for size, (clock, cpu) in zip(SIZES, costs))
    print_table(['ranks', 'CPU ms a rank', 'clock ms'], rows)
    line = np.polyfit(SIZES, costs[:, 1], 1)
    print(
        f'\nA line through the CPU times gives {np.polyval(line, TARGET):.0f} ms at {TARGET} ranks.'
    )


if __name__ == '__main__':
    main()
