"""MMPreTrain's CIFAR readers without their checksums, which generated files cannot match."""

from __future__ import annotations

from mmpretrain.datasets import CIFAR10, CIFAR100


def _without_checksums(files: list[list[str]]) -> list[tuple[str, None]]:
    return [(name, None) for name, _ in files]


class UncheckedCIFAR10(CIFAR10):
    train_list = _without_checksums(CIFAR10.train_list)
    test_list = _without_checksums(CIFAR10.test_list)


class UncheckedCIFAR100(CIFAR100):
    train_list = _without_checksums(CIFAR100.train_list)
    test_list = _without_checksums(CIFAR100.test_list)
