"""One MLP on CreditCard, updated in batches and after every transaction."""

from __future__ import annotations

import argparse
from pathlib import Path

import numpy as np
from river.datasets import CreditCard
from river.stream import iter_csv
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import StandardScaler
from stream import track_stream

BATCH_SIZES = {'batch': 1000, 'online': 1}
VAL_EVERY_SAMPLES = 2000


def read(csv: Path) -> tuple[np.ndarray, np.ndarray]:
    rows, frauds = zip(*iter_csv(str(csv), target='Class'))
    return np.array([[*row.values()] for row in rows], float), np.array(frauds, int)


def train(x: np.ndarray, frauds: np.ndarray, work_dir: Path, batch_size: int, seed: int) -> None:
    train_x, test_x, train_frauds, test_frauds = train_test_split(
        x, frauds, test_size=0.2, stratify=frauds, random_state=seed
    )
    scaler = StandardScaler().fit(train_x)
    train_x, test_x = scaler.transform(train_x), scaler.transform(test_x)
    mlp = MLPClassifier(hidden_layer_sizes=(32,), random_state=seed)

    def learn(batch: slice) -> None:
        mlp.batch_size = batch.stop - batch.start  # one update for each call
        mlp.partial_fit(train_x[batch], train_frauds[batch], classes=[0, 1])

    track_stream(
        work_dir,
        learn,
        lambda: {'AUC': roc_auc_score(test_frauds, mlp.predict_proba(test_x)[:, 1])},
        samples=len(train_x),
        batch_size=batch_size,
        val_every_samples=VAL_EVERY_SAMPLES,
        dataset='CreditCard',
        seed=seed,
    )


if __name__ == '__main__':
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('csv', nargs='?', type=Path, default='data/creditcard.csv')
    parser.add_argument('--work-dir', type=Path, default='work_dirs/credit_card')
    parser.add_argument('--seeds', type=int, nargs='+', default=[0])
    arguments = parser.parse_args()
    try:
        x, frauds = read(arguments.csv)
    except (OSError, KeyError, ValueError) as error:
        parser.exit(
            2,
            f'{parser.prog}: error: cannot read {arguments.csv} as CreditCard ({error}); '
            f'put the creditcard.csv of {CreditCard().url} there\n',
        )
    for seed in arguments.seeds:
        for name, batch_size in BATCH_SIZES.items():
            train(x, frauds, arguments.work_dir / f'{name}_seed{seed}', batch_size, seed)
    print(f'Compare them with: mmsustain report {arguments.work_dir}')
