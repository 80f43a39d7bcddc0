"""A stand-in for mmcv's compiled extension, so that mmcv-lite trains segmentation and pose.

MMSegmentation and MMPose import every op, though few models call one. PSAMask, which PSANet
calls, is written here in plain torch. Any other op says how to get the real extension.
"""

from __future__ import annotations

import sys
from importlib.machinery import ModuleSpec
from importlib.util import find_spec
from types import ModuleType
from typing import Callable, NoReturn

import torch

from mmsustain.errors import UserError

_EXTENSION = 'mmcv._ext'
_DISTRIBUTE = 1  # mmcv's code for psa_type='distribute'; 0 is 'collect'


def enable() -> None:
    """Put the stand-in in place, if mmcv is installed and has no extension of its own."""
    if find_spec('mmcv') and not find_spec(_EXTENSION):
        sys.modules[_EXTENSION] = _StandIn()


class _StandIn(ModuleType):
    def __init__(self) -> None:
        super().__init__(_EXTENSION)
        # A spec with no loader, so that MMEngine's `mmcv_full_available` still says no.
        self.__spec__ = ModuleSpec(_EXTENSION, loader=None)
        self.psamask_forward = _psamask_forward
        self.psamask_backward = _psamask_backward

    def __getattr__(self, op: str) -> Callable[..., NoReturn]:
        if op.startswith('__'):
            raise AttributeError(op)

        def missing(*args: object, **kwargs: object) -> NoReturn:
            raise UserError(
                f'this model calls the compiled op {op}, which mmcv-lite lacks; get it with: '
                'pip uninstall mmcv-lite && mim install "mmcv<2.2"'
            )

        return missing


def _psamask_forward(masks: torch.Tensor, out: torch.Tensor, psa_type: int, **sizes: int) -> None:
    channel, outside = _mask_channels(masks.device, **sizes)
    attention = masks.flatten(2).gather(1, channel.expand(len(masks), -1, -1))
    attention.masked_fill_(outside, 0)
    if psa_type == _DISTRIBUTE:
        attention = attention.transpose(1, 2)
    out.flatten(2).copy_(attention)


def _psamask_backward(
    out_grad: torch.Tensor, masks_grad: torch.Tensor, psa_type: int, **sizes: int
) -> None:
    channel, outside = _mask_channels(out_grad.device, **sizes)
    grad = out_grad.flatten(2)
    if psa_type == _DISTRIBUTE:
        grad = grad.transpose(1, 2)
    masks_grad.flatten(2).scatter_add_(1, channel.expand_as(grad), grad.masked_fill(outside, 0))


def _mask_channels(
    device: torch.device,
    num_: int,
    h_feature: int,
    w_feature: int,
    h_mask: int,
    w_mask: int,
    half_h_mask: int,
    half_w_mask: int,
) -> tuple[torch.Tensor, torch.Tensor]:
    """At [i, j]: the channel of pixel j's mask that lies over pixel i, and whether none does."""
    pixels = torch.arange(h_feature * w_feature, device=device)
    rows, columns = pixels // w_feature, pixels % w_feature
    row = rows[:, None] - rows + half_h_mask
    column = columns[:, None] - columns + half_w_mask
    outside = (row < 0) | (row >= h_mask) | (column < 0) | (column >= w_mask)
    return (row * w_mask + column).masked_fill_(outside, 0), outside
