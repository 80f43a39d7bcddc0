"""Cohen's kappa, and the names of its levels."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from mmsustain.errors import UserError
from mmsustain.scores.checks import fractions

# Upper ends, from Table 3 of the KEI paper.
_LEVELS = (
    (0.2, 'slight'),
    (0.4, 'fair'),
    (0.6, 'moderate'),
    (0.8, 'substantial'),
    (1.0, 'almost perfect'),
)


def cohen_kappa(truth: Any, predicted: Any) -> float:
    """Agreement beyond chance between two lists of labels; NaN if both hold one same label.

    >>> cohen_kappa([0, 0, 1, 1], [0, 1, 1, 1])
    0.5
    """
    truth, predicted = np.asarray(truth), np.asarray(predicted)
    if truth.ndim != 1 or truth.shape != predicted.shape or not truth.size:
        raise UserError(
            'truth and predicted must be flat lists of labels, of one length and not empty; '
            f'their shapes are {truth.shape} and {predicted.shape}'
        )
    # Only the margins of the confusion matrix matter, so it is never built.
    true_labels, true_counts = np.unique(truth, return_counts=True)
    predicted_labels, predicted_counts = np.unique(predicted, return_counts=True)
    _, in_true, in_predicted = np.intersect1d(true_labels, predicted_labels, return_indices=True)
    chance = float((true_counts[in_true] * predicted_counts[in_predicted]).sum()) / truth.size**2
    observed = float(np.mean(truth == predicted))
    return (observed - chance) / (1 - chance) if chance < 1 else math.nan


def kappa_level(kappa: float) -> str:
    """The KEI paper's name for a kappa, which it rounds to two decimals.

    >>> kappa_level(0.6427)
    'substantial'
    """
    rounded = round(float(fractions(kappa, 'kappa', low=-1.0)), 2)
    if rounded <= 0:
        return 'no agreement'
    return next(name for upper, name in _LEVELS if rounded <= upper)
