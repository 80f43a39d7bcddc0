"""`--meter`, which `doctor` and `calibrate` share."""

from __future__ import annotations

import argparse
from typing import Any

from mmsustain.errors import UserError


def add_meter_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        '--meter',
        nargs='+',
        action='append',
        metavar=('TYPE', 'KEY=VALUE'),
        help='an entry of meters=[...], such as: ShellyMeter url=http://plug.local',
    )


def meters_of(arguments: argparse.Namespace) -> list[dict[str, Any]] | None:
    meters = []
    for kind, *settings in arguments.meter or ():
        if not all('=' in setting for setting in settings):
            raise UserError('--meter takes a type and then KEY=VALUE pairs')
        pairs = (setting.split('=', 1) for setting in settings)
        meters.append({'type': kind, **{key: _value(key, text) for key, text in pairs}})
    return meters or None


def _value(key: str, text: str) -> Any:
    if key in ('watts', 'watts_per_cpu', 'period_s') and text.replace('.', '', 1).isdigit():
        return float(text)
    return text
