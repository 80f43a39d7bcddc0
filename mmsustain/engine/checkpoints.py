"""Find and load MMEngine's checkpoints under torch 2.6 and later, which refuse their pickles."""

from __future__ import annotations

import zipfile
from collections import OrderedDict
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any, Callable, Iterator

import torch

from mmsustain.engine.patches import Patches


def latest_checkpoint(work_dir: Path) -> str | None:
    """The one that MMEngine noted or, if a kill tore it or the work_dir moved, the newest whole."""
    with suppress(OSError):
        noted = (work_dir / 'last_checkpoint').read_text().strip()
        beside = work_dir / Path(noted).name
        if zipfile.is_zipfile(beside):
            return str(beside)
        if '://' in noted or zipfile.is_zipfile(noted):
            return noted
    periodic = [*work_dir.glob('iter_*.pth'), *work_dir.glob('epoch_*.pth')]
    whole = filter(zipfile.is_zipfile, periodic)
    newest = max(whole, key=lambda path: path.stat().st_mtime, default=None)
    return str(newest) if newest else None


@contextmanager
def loading(checkpoint: str | None, resume: bool) -> Iterator[None]:
    """A resume needs every object, so it trusts its checkpoint. Loading weights runs no code."""
    with Patches() as patches:
        if hasattr(torch.serialization, 'get_unsafe_globals_in_checkpoint'):
            if resume:
                patches.set(torch, 'load', partial(torch.load, weights_only=False))
            elif checkpoint and zipfile.is_zipfile(checkpoint):
                patches.set(torch, 'load', partial(_load_only, _allowed_in(checkpoint), torch.load))
        yield


def _allowed_in(checkpoint: str) -> list[Any]:
    return torch.serialization.get_safe_globals() + [
        (_Mapping if name.lower().endswith('dict') else _Inert, name)
        for name in torch.serialization.get_unsafe_globals_in_checkpoint(checkpoint)
    ]


def _load_only(
    allowed: list[Any], load: Callable[..., Any], *arguments: Any, **options: Any
) -> Any:
    """A fork of MMEngine allows some real classes, which must not mix with the stand-ins."""
    before = torch.serialization.get_safe_globals()
    torch.serialization.clear_safe_globals()
    try:
        with torch.serialization.safe_globals(allowed):
            return load(*arguments, **{**options, 'weights_only': True})
    finally:
        torch.serialization.add_safe_globals(before)


class _Inert:
    """Takes the place of any class or function that a checkpoint names, and does nothing."""

    def __init__(self, *arguments: Any) -> None:
        pass

    def __setstate__(self, state: Any) -> None:
        pass


class _Mapping:
    def __new__(cls, *arguments: Any) -> Any:
        return OrderedDict()  # torch fills in no other kind
