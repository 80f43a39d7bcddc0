"""The job's ranks, joined by a gloo group of our own.

Its tensors live on the CPU, so a collective never waits for a GPU's queue.
"""

from __future__ import annotations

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
        tensor = torch.tensor(values, dtype=torch.float64, device='cpu')
        dist.all_reduce(tensor, group=self._group)
        return tensor.tolist()

    def leave(self) -> None:
        """Any rank that still waits for this one gets an error, and does not hang."""
        if dist.is_initialized():
            dist.destroy_process_group(self._group)
        del self._group


def join_ranks(runner: Any) -> GlooRanks | Alone:
    if get_world_size() == 1:
        return Alone()
    return GlooRanks(runner.cfg.get('env_cfg', {}).get('dist_cfg', {}).get('timeout') or 1800)
