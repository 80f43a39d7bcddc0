"""What the two comparisons share: feed a stream to a learner, and validate as it goes."""

from __future__ import annotations

from pathlib import Path
from typing import Callable

import mmsustain


def track_stream(
    work_dir: Path,
    learn: Callable[[slice], object],
    validate: Callable[[], dict[str, float]],
    *,
    samples: int,
    batch_size: int,
    val_every_samples: int,
    dataset: str,
    seed: int,
) -> None:
    """Call `learn` on each batch's rows in turn. `validate` gives fractions, and is not in w."""
    config = {'batch_size': batch_size, 'seed': seed}
    with mmsustain.track(work_dir, metric_range=(0, 1), dataset=dataset, config=config) as run:
        for start in range(0, samples, batch_size):
            stop = min(start + batch_size, samples)
            learn(slice(start, stop))
            run.step()
            if stop % val_every_samples == 0 or stop == samples:
                with run.phase('val'):
                    run.log(validate())
