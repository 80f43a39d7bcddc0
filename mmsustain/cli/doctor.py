"""`mmsustain doctor`."""

from __future__ import annotations

import argparse

from mmsustain.cli.meter_arguments import add_meter_argument, meters_of

add_arguments = add_meter_argument


def run(arguments: argparse.Namespace) -> None:
    from mmsustain.meters.discovery import build_meters
    from mmsustain.tracking.doctor import examine

    for line in examine(build_meters(meters_of(arguments))):
        print(line)
