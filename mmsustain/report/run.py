"""A run as the report holds it, whichever kind of file it came from."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from mmsustain.record.history import History, Validation


@dataclass
class Run:
    name: str
    path: Path
    history: History
    status: str | None = None  # None where the files do not say
    source: str = 'record'  # or log, or csv
    settings: dict[str, Any] = field(default_factory=dict)
    experiment: dict[str, Any] = field(default_factory=dict)
    trained: bool = True  # False for a test whose training is not among the paths
    inference: Validation | None = None
    inference_basis: str | None = None
    records: list[Path] = field(default_factory=list)  # oldest first
    started: str = ''  # tells apart two runs of one folder
    timed_roughly: bool = False  # an old log with no timestamps
    notes: list[str] = field(default_factory=list)

    @property
    def basis(self) -> str | None:
        return self.history.basis if self.history.tallies else None
