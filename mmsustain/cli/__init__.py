"""The `mmsustain` command. Each subcommand is a module with `add_arguments` and `run`."""

from __future__ import annotations

import argparse
import io
import os
import sys
from importlib import import_module
from typing import NoReturn, Sequence

from mmsustain import __version__
from mmsustain.errors import UserError

_COMMANDS = {
    'train': 'train any OpenMMLab config, with its energy measured',
    'test': 'test a checkpoint, with joules per sample',
    'report': 'compare runs by what their performance cost in energy',
    'demo': 'train small models and compare them',
    'doctor': 'show what this machine can measure',
    'calibrate': 'fit the sensors to a wall meter',
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f'{self.prog}: error: {message} (see --help)\n')


def main(argv: Sequence[str] | None = None) -> int:
    argv = sys.argv[1:] if argv is None else argv
    parser = _Parser(prog='mmsustain', description='What your accuracy costs in energy.')
    parser.add_argument('--version', action='version', version=f'mmsustain {__version__}')
    subparsers = parser.add_subparsers(dest='command', required=True)
    chosen = argv[0] if argv else None
    for name, summary in _COMMANDS.items():
        subparser = subparsers.add_parser(name, help=summary, description=summary)
        if name == chosen:
            command = import_module(f'mmsustain.cli.{name}')
            command.add_arguments(subparser)
            subparser.set_defaults(words=list(argv[1:]))
    arguments = parser.parse_args(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):  # a run's name may be outside the locale
        sys.stdout.reconfigure(errors='backslashreplace')
    try:
        return command.run(arguments) or 0
    except UserError as error:
        print(f'mmsustain {chosen}: error:', *str(error).splitlines(), file=sys.stderr)
        return 2
    except BrokenPipeError:  # `| head`; without this Python fails again when it flushes at exit
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except KeyboardInterrupt:
        return 130
