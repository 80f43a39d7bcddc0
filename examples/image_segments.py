"""Batch against online decision trees on ImageSegments, which ships with river."""

from __future__ import annotations

import argparse
from functools import partial
from pathlib import Path

import numpy as np
from river.datasets import ImageSegments
from river.tree import HoeffdingTreeClassifier
from sklearn.metrics import accuracy_score
from sklearn.model_selection import train_test_split
from sklearn.tree import DecisionTreeClassifier
from stream import track_stream

BATCH_SIZE = 50


def compare(work_dir: Path, seed: int) -> None:
    rows, labels = zip(*ImageSegments())
    train_rows, test_rows, train_labels, test_labels = train_test_split(
        rows, np.array(labels), test_size=0.2, stratify=labels, random_state=seed
    )
    train_x, test_x = (
        np.array([[*row.values()] for row in part]) for part in (train_rows, test_rows)
    )
    track = partial(
        track_stream,
        samples=len(train_rows),
        val_every_samples=BATCH_SIZE,
        dataset='ImageSegments',
        seed=seed,
    )

    # A CART tree cannot be updated, so it is grown again from all that has arrived.
    cart = DecisionTreeClassifier(random_state=seed)
    track(
        work_dir / f'batch_seed{seed}',
        lambda batch: cart.fit(train_x[: batch.stop], train_labels[: batch.stop]),
        lambda: {'accuracy': accuracy_score(test_labels, cart.predict(test_x))},
        batch_size=BATCH_SIZE,
    )

    hoeffding = HoeffdingTreeClassifier()
    track(
        work_dir / f'online_seed{seed}',
        lambda one: hoeffding.learn_one(train_rows[one.start], train_labels[one.start]),
        lambda: {'accuracy': accuracy_score(test_labels, [*map(hoeffding.predict_one, test_rows)])},
        batch_size=1,
    )


if __name__ == '__main__':
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('--work-dir', type=Path, default='work_dirs/image_segments')
    parser.add_argument('--seeds', type=int, nargs='+', default=[0, 1, 2, 3, 4])
    arguments = parser.parse_args()
    for seed in arguments.seeds:
        compare(arguments.work_dir, seed)
    print(f'Compare them with: mmsustain report {arguments.work_dir}')
