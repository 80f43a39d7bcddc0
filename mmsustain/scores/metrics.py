"""Which metric is a task's main one, and what scale it is on.

A scale comes from this table or from the user, never from a value: 0.9 can be 0.9% mIoU.
"""

from __future__ import annotations

import math
import re
from functools import lru_cache
from numbers import Real
from typing import Any, Collection, NamedTuple

from mmsustain.errors import UserError

PERCENT, FRACTION = (0.0, 100.0), (0.0, 1.0)
PAPER_ALPHA_ITERATIONS = (100, 1000)


class _Known(NamedTuple):
    pattern: str
    worst_best: tuple[float, float]
    main: bool = True


# The first main metric that a validation holds is the one scored. Any prefix may precede a name.
_KNOWN = (
    # MMDetection
    _Known(r'coco_panoptic/PQ', PERCENT),
    _Known(r'bbox_m?AP', FRACTION),
    _Known(r'segm_m?AP', FRACTION),
    _Known(r'(pascal_voc|openimages|cityscapes|crowd_human)/mAP', FRACTION),
    _Known(r'coco_panoptic/[PSR]Q(_th|_st)?', PERCENT, main=False),
    _Known(r'(bbox|segm)_m?AP_?(50|75|[smlrcf])', FRACTION, main=False),
    _Known(r'(pascal_voc|openimages|cityscapes)/AP@?\d+', FRACTION, main=False),
    # MMSegmentation
    _Known(r'mIoU', PERCENT),
    _Known(r'mDice', PERCENT),
    _Known(r'mFscore', PERCENT),
    _Known(r'aAcc', PERCENT),
    _Known(r'mAcc|mPrecision|mRecall', PERCENT, main=False),
    # MMPose
    _Known(r'(coco|coco-wholebody|crowdpose|ap10k)/AP', FRACTION),
    _Known(r'posetrack18/AP', PERCENT),
    _Known(r'PCKh?|tPCK', FRACTION),
    _Known(r'AUC', FRACTION),
    _Known(r'(coco|coco-wholebody|crowdpose|ap10k)/A[PR] ?(\.7?5|\([EMHL]\))?', FRACTION, False),
    # MMPreTrain
    _Known(r'accuracy/top1(_thr-[\d.]+|_no-thr)?', PERCENT),
    _Known(r'multi-label/mAP', PERCENT),
    _Known(r'(single|multi)-label/f1-score(_\S+)?', PERCENT),
    _Known(r'retrieval/(Recall|mAP)@\d+', PERCENT),
    _Known(r'accuracy/top\d+(_\S+)?', PERCENT, main=False),
    _Known(r'(single|multi)-label/(precision|recall)(_\S+)?', PERCENT, main=False),
    # MMAction2
    _Known(r'acc/top1', FRACTION),
    # Ours
    _Known(r'kappa', FRACTION),
)
_RANGE_FIX = 'metric_range=(worst, best), or --metric-range WORST BEST in the report'


class Scale(NamedTuple):
    """A metric's key, and the values that count as performance 0 and 1."""

    key: str
    worst: float
    best: float

    def performance(self, value: float | None) -> float | None:
        """A fraction; None for a missing value, a NaN, or COCO's -1 for "none"."""
        if value is None or not math.isfinite(value):
            return None
        if value == -1 and self.worst == 0 and not is_kappa(self.key):
            return None
        fraction = (value - self.worst) / (self.best - self.worst)
        if fraction > 1 + 1e-6:
            raise UserError(
                f'{self.key} is {value:g}, past its best of {self.best:g}; set {_RANGE_FIX}'
            )
        return min(max(fraction, 0.0), 1.0)


def checked_range(metric_range: Any) -> tuple[float, float]:
    ends = list(metric_range) if isinstance(metric_range, (list, tuple)) else []
    finite = all(isinstance(end, Real) and math.isfinite(end) for end in ends)
    if len(ends) != 2 or not finite or ends[0] == ends[1]:
        raise UserError(
            'metric_range must be two different numbers (worst, best), such as (0, 100); '
            f'not {metric_range!r}'
        )
    return float(ends[0]), float(ends[1])


def is_kappa(key: str) -> bool:
    return key.rpartition('/')[2] == 'kappa'


def kappa_in(metrics: dict[str, Any]) -> float | None:
    kappas = (value for key, value in metrics.items() if is_kappa(key) and value is not None)
    return next((kappa for kappa in kappas if abs(kappa) <= 1), None)


def find_key(keys: Collection[str], metric: str | None) -> str:
    """The key that `metric` names, with or without its prefix; by default the main metric."""
    held = ', '.join(keys) or 'nothing'
    if metric is None:
        ranked = [key for key in keys if (rank := _rank(key)) is not None and _KNOWN[rank].main]
        if ranked:
            return min(ranked, key=lambda key: _rank(key) or 0)
        if len(keys) == 1:
            return next(iter(keys))
        raise UserError(
            f'none of the metrics ({held}) is a known main one; name one with metric= '
            f'(--metric in the report) and, if its scale is unknown, set {_RANGE_FIX}'
        )
    if metric in keys:
        return metric
    matches = [key for key in keys if f'/{key}'.lower().endswith(f'/{metric}'.lower())]
    if len(matches) == 1:
        return matches[0]
    fault = 'fits several' if matches else 'is none'
    raise UserError(f'metric {metric!r} {fault} of those validated ({held}); name one of them')


def find_scale(
    keys: Collection[str], metric: str | None, metric_range: tuple[float, float] | None
) -> Scale:
    key = find_key(keys, metric)
    if metric_range is not None:
        return Scale(key, *metric_range)
    rank = _rank(key)
    if rank is None:
        raise UserError(f'the scale of {key!r} is unknown; set {_RANGE_FIX}')
    # MMPose's MPII metric alone gives PCK in percent, and it alone gives PCK@0.1.
    return Scale(key, *(PERCENT if f'{key}@0.1' in keys else _KNOWN[rank].worst_best))


def paper_alpha_iteration(key: str) -> int:
    """Where the paper's rule takes alpha: later for segmentation and pose than for the rest."""
    dense = re.search(r'(mIoU|mDice|mFscore|[am]Acc|PCKh?)$|/A[PR]\b', key)
    return PAPER_ALPHA_ITERATIONS[bool(dense)]


@lru_cache(maxsize=4096)
def _rank(key: str) -> int | None:
    matches = (re.fullmatch(f'(.*/)?({known.pattern})', key) for known in _KNOWN)
    return next((rank for rank, match in enumerate(matches) if match), None)
