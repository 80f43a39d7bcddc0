"""The job's ranks, joined by a gloo group of our own.

Its tensors live on the CPU, so a collective never waits for a GPU's queue.
"""

from __future__ import annotations

import time
from datetime import timedelta
from typing import Any

import torch
import torch.distributed as dist
from mmengine.dist import get_world_size

from mmsustain.tracking.probe import Alone


class GlooRanks:
    def __init__(self, timeout_s: float) -> None:
        self.rank, self.size = dist.get_rank(), dist.get_world_size()
        self._group = dist.new_group(backend='gloo', timeout=timedelta(seconds=timeout_s))

    def gather(self, value: Any) -> list[Any]:
        values = [None] * self.size
        dist.all_gather_object(values, value, group=self._group)
        return values

    def sum(self, values: list[float]) -> list[float]:
        # Kept, or gloo's thread may be the one to free it, and need the GIL for that. Under
        # torch 2.0 this deadlocks with whoever destroys the group.
        self._tensor = torch.tensor(values, dtype=torch.float64, device='cpu')
        dist.all_reduce(self._tensor, group=self._group)
        return self._tensor.tolist()

    def desert(self) -> None:
        """After a fault: any rank that waits for this one gets an error, and does not hang."""
        time.sleep(0.5)  # for gloo's thread to let go of everything else
        dist.destroy_process_group(self._group)
        del self._group


def join_ranks(runner: Any) -> GlooRanks | Alone:
    if get_world_size() == 1:
        return Alone()
    return GlooRanks(runner.cfg.get('env_cfg', {}).get('dist_cfg', {}).get('timeout') or 1800)
