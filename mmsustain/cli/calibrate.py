"""`mmsustain calibrate`."""

from __future__ import annotations

import argparse
from contextlib import suppress
from pathlib import Path

from mmsustain.cli.meter_arguments import add_meter_argument, meters_of
from mmsustain.errors import UserError, positive

_MOST_ERROR = 0.05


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
    import numpy as np

    from mmsustain.record.reader import read_record
    from mmsustain.record.tally import Correction
    from mmsustain.report.alignment import common_hardware, windows_of
    from mmsustain.report.reference import read_reference
    from mmsustain.report.sources import record_files
    from mmsustain.tracking.calibration import Calibration, describe
    from mmsustain.tracking.fit import fit_line, held_out_errors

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
    records = [read_record(file) for file in files]
    hardware = common_hardware(records)
    windows = windows_of(records, references, arguments.shift_hours)
    line, errors = fit_line(windows), np.abs(held_out_errors(windows))
    if errors.mean() > _MOST_ERROR:
        raise UserError(
            f'the fit is off by {errors.mean():.1%} on held-out data, too much to use; record for '
            'longer with the node to itself, and check that the two clocks agree to a second'
        )
    Calibration(line, hardware, float(errors.mean())).save(out)
    print(
        f'wall = {line.gain:.4f} x sensors + {line.idle_w:.1f} W x time, for {describe(hardware)}',
        f'fitted on {windows.seconds.sum():.0f} s of {len(set(windows.run))} run(s), where the '
        f'sensors alone are off by {windows.error(Correction(1, 0)):+.1%}',
        f'held-out error: {errors.mean():.2%} on average and {errors.max():.2%} at worst, over '
        f'{len(errors)} parts left out in turn',
        f"wrote {out}; use it as calibration='{out}', or --calibration in the report",
        sep='\n',
    )


def _sweep(arguments: argparse.Namespace) -> Path:
    from mmsustain.meters.discovery import build_meters, is_wall
    from mmsustain.tracking.sweep import cpu_work, run_sweep

    seconds, meters = positive('--sweep', arguments.sweep), build_meters(meters_of(arguments))
    if not any(map(is_wall, meters or ())):
        raise UserError('--sweep needs a wall meter, such as --meter ShellyMeter url=http://plug')
    for meter in filter(is_wall, meters or ()):
        try:
            for sensor in meter.open():
                sensor.read()
        except Exception as error:
            raise UserError(f'{type(meter).__name__} gives no reading: {error}') from error
    work = cpu_work()
    with suppress(ModuleNotFoundError):  # without torch only the CPU is loaded
        from mmsustain.engine.gpu_load import with_gpu_work

        work = with_gpu_work(work)
    return run_sweep(Path(arguments.paths[0]), meters, seconds, work)
