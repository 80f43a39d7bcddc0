import ctypes
import json
import os

import pytest
from hypothesis import settings

from mmsustain.cli import main
from tests.simulator import driver as simulated

settings.register_profile('quick', derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile('quick')
os.environ.setdefault('OMP_NUM_THREADS', '1')
os.environ['CUDA_VISIBLE_DEVICES'] = ''  # the tests' only cards are simulated


@pytest.fixture(scope='session')
def driver_library(tmp_path_factory):
    folder = tmp_path_factory.mktemp('driver')
    simulated.build(folder, 'libcuda.so.1')  # hides a real one from torch in child processes
    return simulated.build(folder)


@pytest.fixture
def driver(driver_library, tmp_path, monkeypatch):
    """A simulated driver with no cards yet, under the real pynvml here and in child processes."""
    import pynvml

    monkeypatch.setenv('SIMULATED_DRIVER', str(tmp_path / 'driver.state'))
    monkeypatch.setenv('LD_LIBRARY_PATH', str(driver_library.parent), prepend=os.pathsep)
    monkeypatch.delenv('CUDA_VISIBLE_DEVICES', raising=False)
    monkeypatch.setattr(pynvml, 'nvmlLib', ctypes.CDLL(str(driver_library)))
    return simulated.create(tmp_path / 'driver.state')


@pytest.fixture
def command(capsys):
    """Runs `mmsustain ...` in this process, and gives its status, output and errors."""

    def run(*arguments):
        capsys.readouterr()
        try:
            status = main([str(argument) for argument in arguments])
        except SystemExit as stop:
            status = stop.code
        return (status, *capsys.readouterr())

    return run


@pytest.fixture
def report(command):
    def run(*arguments):
        status, output, errors = command('report', *arguments, '--json')
        assert status == 0, errors
        return json.loads(output)

    return run


@pytest.fixture
def refused(command):
    """Gives the one line that a command fails with."""

    def run(*arguments):
        status, _, errors = command(*arguments)
        assert status == 2
        assert errors.count('\n') == 1, errors
        return errors

    return run
