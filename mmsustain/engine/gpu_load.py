"""Work for a calibration sweep that keeps every visible GPU busy."""

from __future__ import annotations

from typing import Callable

import torch


def with_gpu_work(cpu_work: Callable[[], object]) -> Callable[[], object]:
    matrices = [torch.rand(4096, 4096, device=card) for card in range(torch.cuda.device_count())]

    def work() -> None:
        products = [matrix @ matrix for matrix in matrices]
        cpu_work()
        for product in products:
            torch.cuda.synchronize(product.device)

    return work
