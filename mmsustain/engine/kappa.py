"""Cohen's kappa as an MMEngine metric."""

from __future__ import annotations

from typing import Any, Sequence

from mmengine.evaluator import BaseMetric
from mmengine.logging import print_log
from mmengine.registry import METRICS

from mmsustain.errors import UserError
from mmsustain.scores.kappa import cohen_kappa, kappa_level


@METRICS.register_module()
class CohenKappa(BaseMetric):
    """Agreement beyond chance of a single-label classifier, as `kappa`, in [-1, 1].

    It is 0 where chance explains everything, as when all samples and predictions are of one
    class: MMEngine cannot rank checkpoints by a NaN.

    Args:
        collect_device: 'cpu' or 'gpu', where the ranks' labels are gathered.
        prefix: makes the key `<prefix>/kappa`.
        collect_dir: a folder that all ranks share, for gathering on the CPU.
    """

    def __init__(
        self, collect_device: str = 'cpu', prefix: str = '', collect_dir: str | None = None
    ) -> None:
        self.default_prefix = ''  # None would draw a warning
        super().__init__(collect_device, prefix, collect_dir)

    def process(self, data_batch: Any, data_samples: Sequence[dict]) -> None:
        # One result for each sample: that is how MMEngine drops the ranks' padding.
        self.results.extend(_labels(sample) for sample in data_samples)

    def compute_metrics(self, results: list[tuple[int, int]]) -> dict[str, float]:
        one_class = len({label for pair in results for label in pair}) < 2
        kappa = 0.0 if one_class else cohen_kappa(*zip(*results))
        print_log(f"Cohen's kappa is {kappa:.4f}: {kappa_level(kappa)}", 'current')
        return {'kappa': kappa}


def _labels(sample: dict) -> tuple[int, int]:
    """The true and the predicted class."""
    try:
        predicted = (
            sample['pred_label'] if 'pred_label' in sample else sample['pred_score'].argmax()
        )
        return int(sample['gt_label']), int(predicted)
    except (KeyError, TypeError, ValueError, RuntimeError) as error:
        raise UserError(
            'CohenKappa needs one gt_label, and one pred_label or a pred_score, in each sample, '
            f'and these hold {", ".join(sample)}; use it for single-label classification only'
        ) from error
