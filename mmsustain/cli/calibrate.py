"""`mmsustain calibrate`."""

from __future__ import annotations

import argparse
from contextlib import suppress
from pathlib import Path

from mmsustain.cli.meter_arguments import add_meter_argument, meters_of
from mmsustain.errors import UserError, positive


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add('paths', nargs='+', metavar='PATH', help='recorded runs; with --sweep, where to record it')
    add('--out', required=True, metavar='FILE.json', help='the calibration to write')
    add('--reference', metavar='FILE.csv', help="a wall meter's export (default: the runs' own)")
    add('--column', nargs='+', default=[], help="the reference's readings; several are summed")
    add(
        '--unit',
        type=str.lower,
        choices=['w', 'kw', 'mw', 'j', 'wh', 'kwh'],
        help='theirs, if not in their name',
    )
    add('--time-column', help="the reference's times, if not found")
    add('--shift-hours', type=float, default=0.0, metavar='H', help="add to the reference's times")
    add(
        '--sweep',
        nargs='?',
        type=float,
        const=30.0,
        metavar='SECONDS',
        help='first record six loads, of this long each (default: 30), beside a --meter',
    )
    add_meter_argument(parser)


def run(arguments: argparse.Namespace) -> None:
    from mmsustain.report.calibrate import write_calibration
    from mmsustain.report.reference import read_reference
    from mmsustain.report.sources import record_files

    out = Path(arguments.out).expanduser()
    if out.suffix != '.json':
        raise UserError(f'--out must end in .json, and {out} does not')
    references = []
    if arguments.reference:
        references = read_reference(
            Path(arguments.reference).expanduser(),
            arguments.column,
            arguments.unit,
            arguments.time_column,
        )
    files = record_files(arguments.paths) if arguments.sweep is None else [_sweep(arguments)]
    print(*write_calibration(files, references, arguments.shift_hours, out), sep='\n')


def _sweep(arguments: argparse.Namespace) -> Path:
    from mmsustain.meters.discovery import build_meters
    from mmsustain.tracking.sweep import check_wall, cpu_work, run_sweep

    seconds, meters = positive('--sweep', arguments.sweep), build_meters(meters_of(arguments))
    check_wall(meters or ())
    work = cpu_work()
    with suppress(ModuleNotFoundError):  # without torch only the CPU is loaded
        from mmsustain.engine.gpu_load import with_gpu_work

        work = with_gpu_work(work)
    return run_sweep(Path(arguments.paths[0]), meters, seconds, work)
