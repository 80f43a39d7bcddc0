"""Parse the logs of runs made without the hook, into training time and validations."""

from __future__ import annotations

import ast
import json
import re
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np

from mmsustain.record.reader import read_limited
from mmsustain.tracking.scoring import scalars_of

_STAMP = r'\d{4}[-/]\d\d[-/]\d\d \d\d:\d\d:\d\d'
_LINE = re.compile(
    rf'^({_STAMP})\S* - \S+ - INFO - (?:Iter|Epoch)(?:\((train|val)\))? *'
    r'(?:\[(\d+)\](?=\[))?\[ *(\d+)(?:/(\d+))?\](.*)',
    re.MULTILINE,
)
_TRAIN_ROW = re.compile(rb'"time": ([\d.e+-]+).*"iter": (\d+)')
_NOT_METRICS = {'mode', 'epoch', 'iter', 'step', 'lr', 'time', 'data_time', 'memory'}
_MMCV_PERCENTS = ('aAcc', 'mIoU', 'mAcc', 'mDice', 'mFscore', 'mPrecision', 'mRecall')


@dataclass
class Stint:
    """What one process logged. A resumed run has several."""

    iterations: list[float] = field(default_factory=list)  # of each training line
    marks: list[tuple[float, float]] = field(default_factory=list)  # iteration, training seconds
    validations: list[tuple[float, dict[str, float]]] = field(default_factory=list)
    val_s: float = 0.0
    config: dict[str, Any] = field(default_factory=dict)
    stamped: bool = False
    exact: bool = True  # whether the iterations are

    @property
    def log_interval(self) -> float:
        """A line at an epoch's end makes a shorter step, and the next epoch a longer one."""
        first, steps = self.iterations[0], np.diff(self.iterations[:4])
        return steps[0] if len(steps) and first > 1.5 * steps.max() else first

    @property
    def start(self) -> float:
        return self.iterations[0] - self.log_interval

    def seconds_at(self, iterations: Any) -> np.ndarray:
        """Training time since the stint began, carried past the last line at its mean pace."""
        known, seconds = zip((self.start, 0.0), *self.marks)
        beyond = np.maximum(np.subtract(iterations, known[-1]), 0)
        pace_s = seconds[-1] / max(known[-1] - known[0], 1)
        return np.interp(iterations, known, seconds) + beyond * pace_s


def parse_text_log(path: Path) -> list[Stint]:
    """MMEngine's or MMCV's. Timestamps hold the time that summed iteration times miss."""
    text = read_limited(path).decode(errors='replace')
    stint = Stint(config=_config_in(text), stamped=True)
    every = (stint.config.get('train_cfg') or {}).get('val_interval')
    origin_s = None  # what the clock would have shown at the start, had there been no validation
    length, stamp, rest = 0, '', ''
    for now, mode, epoch, index, total, tail in _LINE.findall(text):
        if mode != 'val':
            length, stamp, rest = int(total or 0), now, tail
            stint.iterations.append((int(epoch or 1) - 1) * length + int(index))
            if origin_s is None:
                origin_s, first_pace_s = _unix_s(now), _pace_s(tail)
        elif origin_s is not None and 'eta:' not in tail and (metrics := _metrics_in(tail)):
            line, last = stint.iterations[-1], stint.validations[-1][0] if stint.validations else 0
            if epoch:
                iteration = max(line, int(epoch) * length)
            elif (isinstance(every, int) and line % every != 0) or line <= last:
                iteration = min((max(line, last) // (every or 1) + 1) * (every or 1), length)
            else:
                iteration = line
            if line > last:
                stint.marks.append((line, _unix_s(stamp) - origin_s - stint.val_s))
            mark, train_s = stint.marks[-1]
            train_s += (iteration - mark) * _pace_s(rest)
            stint.val_s = max(_unix_s(now) - origin_s - train_s, stint.val_s)
            stint.marks.append((iteration, train_s))
            stint.validations.append((iteration, _renamed(metrics) if '-' in now else metrics))
    if origin_s is None:
        return []
    if not stint.marks or stint.iterations[-1] > stint.marks[-1][0]:
        stint.marks.append((stint.iterations[-1], _unix_s(stamp) - origin_s - stint.val_s))
    lead_s = (stint.iterations[0] - stint.start) * first_pace_s
    seconds = np.maximum.accumulate([0.0, *(s for _, s in stint.marks)]) + lead_s
    stint.marks = list(zip([stint.iterations[0], *(i for i, _ in stint.marks)], seconds))
    return [stint]


def parse_scalars(path: Path) -> list[Stint]:
    """MMEngine's vis_data/scalars.json, which can hold two runs."""
    pieces: list[tuple[list[Any], list[Any]]] = []
    last = float('inf')
    for line in read_limited(path).split(b'\n'):
        if found := _TRAIN_ROW.search(line):
            iteration = int(found[2])
            if iteration <= last:
                pieces.append(([], []))
            pieces[-1][0].append((iteration, float(found[1])))
            last = iteration
        elif pieces and (row := _row(line)) and 'iter' not in row and 'step' in row:
            pieces[-1][1].append((len(pieces[-1][0]), row))
    dumped = path.with_name('config.py')
    config = _literal_config(read_limited(dumped)) if dumped.is_file() else {}
    stints = []
    for lines, rows in pieces:
        stint, epoch_length = _timed(lines), None
        stint.config = config
        for before, row in rows:
            iteration = row['step']
            if iteration < stint.iterations[before - 1]:  # then it counts epochs
                if before < len(lines) and iteration:
                    epoch_length = (stint.iterations[before] - stint.log_interval) / iteration
                iteration = max(iteration * (epoch_length or 0), stint.iterations[before - 1])
            stint.validations.append((iteration, _metrics_of(row)))
        stints.append(stint)
    return stints


def parse_mmcv_json(path: Path) -> list[Stint]:
    """MMCV 1.x's *.log.json. A validation's `iter` is no training step."""
    rows = [row for row in map(_row, read_limited(path).split(b'\n')) if row]
    training = [row for row in rows if row.get('mode') == 'train' and 'time' in row]
    if not training:
        return []
    steps = [row['iter'] for row in training]
    epoch_length = 0.0
    if any(later <= earlier for earlier, later in zip(steps, steps[1:])):
        # The end of an epoch is not logged: it lies within one interval of its last line.
        epoch_length = max(steps) + (min(steps) - 1) / 2
    stint = _timed([((r['epoch'] - 1) * epoch_length + r['iter'], r['time']) for r in training])
    stint.exact = not epoch_length
    stint.config = _literal_config(str(rows[0].get('config', '')))
    lines, iteration = iter(stint.iterations), None
    for row in rows:
        if row.get('mode') == 'train' and 'time' in row:
            iteration = next(lines)
        elif row.get('mode') == 'val' and iteration:
            at = max(iteration, row['epoch'] * epoch_length)
            stint.validations.append((at, _renamed(_metrics_of(row))))
    return [stint]


def _timed(lines: list[tuple[float, float]]) -> Stint:
    """From each line's iteration and mean seconds per iteration."""
    iterations, paces_s = zip(*lines)
    stint = Stint(list(iterations))
    seconds = np.cumsum(np.diff(iterations, prepend=stint.start) * paces_s)
    stint.marks = list(zip(iterations, seconds.tolist()))
    return stint


def _row(line: bytes) -> dict[str, Any] | None:
    with suppress(ValueError):  # empty, or torn
        row = json.loads(line)
        return row if isinstance(row, dict) else None
    return None


def _metrics_of(row: dict[str, Any]) -> dict[str, float]:
    numbers = scalars_of({re.sub('^val/', '', key): value for key, value in row.items()})
    return {
        key: value
        for key, value in numbers.items()
        if key not in _NOT_METRICS and value is not None
    }


def _metrics_in(text: str) -> dict[str, float]:
    pairs = (
        re.fullmatch(r'(.+): (-?\d+\.?\d*)', part)
        for part in re.split(r'\s\s+|\t|, ', text.strip())
    )
    return _metrics_of({pair[1]: float(pair[2]) for pair in pairs if pair})


def _renamed(metrics: dict[str, float]) -> dict[str, float]:
    """MMCV's names and scales, as MMEngine's."""
    renamed = {}
    for key, value in metrics.items():
        key = re.sub(r'^accuracy_top-', 'accuracy/top', key)
        key = re.sub(r'^(?=A[PR]( |$)|(bbox|segm)_mAP)', 'coco/', key)
        renamed[key] = value * 100 if key in _MMCV_PERCENTS else value
    return renamed


def _unix_s(stamp: str) -> float:
    return (datetime.fromisoformat(stamp.replace('/', '-')) - datetime(1970, 1, 1)).total_seconds()


def _pace_s(text: str) -> float:
    found = re.search(r'\btime: ([\d.]+)', text)
    return float(found[1]) if found else 0.0


def _config_in(log: str) -> dict[str, Any]:
    start = log.find(' - INFO - Config:')
    end = start >= 0 and re.compile(f'\n{_STAMP}').search(log, start)
    return _literal_config(log[log.index('\n', start) : end.start()]) if end else {}


def _literal_config(source: str | bytes) -> dict[str, Any]:
    """A dumped config, read without running it."""

    def value_of(node: ast.AST) -> Any:
        if isinstance(node, ast.Constant):
            return node.value
        if isinstance(node, ast.Call):
            return {keyword.arg: value_of(keyword.value) for keyword in node.keywords}
        if isinstance(node, (ast.List, ast.Tuple)):
            return [value_of(element) for element in node.elts]
        with suppress(ValueError):
            return ast.literal_eval(node)  # type: ignore[arg-type]
        return None

    with suppress(SyntaxError, ValueError, RecursionError):
        lines = (line for line in ast.parse(source).body if isinstance(line, ast.Assign))
        return {getattr(line.targets[0], 'id', ''): value_of(line.value) for line in lines}
    return {}
