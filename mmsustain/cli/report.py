"""`mmsustain report`."""

from __future__ import annotations

import argparse
import gc
import json
import sys
from pathlib import Path
from typing import Any

from mmsustain.errors import UserError, positive


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        'paths',
        nargs='+',
        metavar='PATH',
        help='a work_dir, a folder of them, or a CSV with energy_kwh and performance',
    )
    add = parser.add_argument_group('scoring').add_argument
    add('--metric', help="any recorded metric (default: the run's own, else the task's main one)")
    add('--metric-range', nargs=2, type=float, metavar=('WORST', 'BEST'), help="the metric's scale")
    add('--alpha', type=_alpha, help="FMS's cost of a kWh, or 'paper' (default: 1 / w_max)")
    add('--beta', type=float, help="FMS's weight of energy (default: 1)")
    add(
        '--w-max',
        type=float,
        metavar='KWH',
        help='where ASC ends (default: the budget or most used)',
    )
    add('--rule', choices=['right', 'left', 'trapezoid', 'simpson'], default='right', help="ASC's")
    add('--target', type=_performance, help='show the energy to reach this: 0.9, 90 or 90%%')
    add('--group-by', metavar='KEY', help='a dotted config key, or gpu (default: repeats)')
    add(
        '--same-dataset', action='store_true', help='rank together whatever the datasets are called'
    )
    add = parser.add_argument_group('energy and carbon').add_argument
    add(
        '--assume-watts', type=float, metavar='W', help="the whole job's, for runs without the hook"
    )
    add('--calibration', metavar='FILE', help='a file from `mmsustain calibrate`')
    add('--meters', metavar='FILE', help="compare other meters' totals: a CSV with run, meter, kwh")
    add('--country', help="a name or ISO code, in place of each run's own")
    add('--carbon-g-per-kwh', type=float, metavar='G', help="the grid's intensity")
    add('--pue', type=float, help="the data centre's power usage effectiveness")
    add = parser.add_argument_group('output').add_argument
    add('--details', action='store_true', help='add Score, SI, SAM, KEI, phases, devices and CO2e')
    add('--sweeps', action='store_true', help='add the sweeps over alpha, beta, w_max and N')
    add('--json', action='store_true', help='print JSON and nothing else')
    add('--out', metavar='DIR', help='write a page, figures, tables and a statement')


def run(arguments: argparse.Namespace) -> None:
    from mmsustain.report.report import Report
    from mmsustain.report.tables import printable

    gc.disable()  # reading makes no cycles, and the search for them grows faster than the runs
    try:
        report = Report(arguments.paths, _options(arguments))
    finally:
        gc.enable()
    if arguments.json:
        print(json.dumps(report.to_plain(arguments.sweeps), allow_nan=False))
    else:
        from mmsustain.report.terminal import render

        print(render(report, arguments.details, arguments.sweeps), flush=True)
    for problem in report.problems:
        print(f'Left out: {printable(problem)}', file=sys.stderr)
    if arguments.out:
        from mmsustain.report.files import write_files

        print(f'Wrote {write_files(report, Path(arguments.out).expanduser())}', file=sys.stderr)


def _options(arguments: argparse.Namespace) -> Any:
    from mmsustain.report.options import Options
    from mmsustain.tracking.calibration import Calibration
    from mmsustain.tracking.carbon import find_carbon
    from mmsustain.tracking.scoring import Scoring

    a = arguments
    for flag, value in (('--w-max', a.w_max), ('--assume-watts', a.assume_watts)):
        if value is not None:
            positive(flag, value)
    if a.out and Path(a.out).is_file():
        raise UserError(f'--out {a.out} is a file; name a folder')
    options = Options(
        Scoring(a.metric, a.metric_range, a.alpha, a.beta),
        a.w_max,
        a.rule,
        a.target,
        a.group_by,
        a.same_dataset,
        a.assume_watts,
    )
    if a.pue is not None:
        options.pue = find_carbon(pue=a.pue).pue
    if a.country is not None or a.carbon_g_per_kwh is not None:
        options.grid = find_carbon(a.country, a.carbon_g_per_kwh)
    if a.calibration:
        options.calibration = Calibration.load(a.calibration)
    if a.meters:
        from mmsustain.report.meter_totals import read_meter_totals

        options.other_meters = read_meter_totals(Path(a.meters))
    return options


def _alpha(text: str) -> float | str:
    try:
        return text if text == 'paper' else float(text)
    except ValueError:
        raise argparse.ArgumentTypeError(f"give a number or 'paper', not {text!r}") from None


def _performance(text: str) -> float:
    try:
        number = float(text.rstrip('% '))
    except ValueError:
        number = -1.0
    if not 0 < number <= 100:
        raise argparse.ArgumentTypeError(f'give a performance such as 0.9 or 90%, not {text!r}')
    return number / 100 if number > 1 or '%' in text else number
