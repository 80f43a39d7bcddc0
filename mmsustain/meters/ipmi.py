"""A server's own power supply readings, through `ipmitool dcmi power reading`."""

from __future__ import annotations

import os
import re
import shutil
import socket
import subprocess
from typing import Any

from mmsustain.meters.base import MeterUnavailable, Sensor
from mmsustain.meters.wall import TIMEOUT_S, WallError, WallMeter, here


class IpmiMeter(WallMeter):
    """Asks the node's own BMC, which needs access to /dev/ipmi0, or one on the network.

    Args:
        host: the BMC's address; `{node}` stands for each node's short host name.
    """

    def __init__(self, *, host: str | None = None, **common: Any) -> None:
        super().__init__(**common)
        self.host = host and here(host)

    def address(self) -> str:
        return self.host or socket.gethostname()

    def open(self) -> list[Sensor]:
        sensors = super().open()
        if sensors and not shutil.which('ipmitool'):
            raise MeterUnavailable('IpmiMeter needs ipmitool; run `sudo apt install ipmitool`')
        return sensors

    def read_w(self) -> float:
        # -E takes the password from the environment, out of sight of `ps`.
        login = ['-I', 'lanplus', '-H', self.host, '-U', self.user or '', '-E'] if self.host else []
        try:
            reply = subprocess.run(
                ['ipmitool', *login, 'dcmi', 'power', 'reading'],
                env={**os.environ, 'IPMI_PASSWORD': self.password},
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                timeout=TIMEOUT_S,
            )
        except subprocess.TimeoutExpired:
            raise WallError(f'ipmitool took over {TIMEOUT_S:g} s') from None
        watts = re.search(r'Instantaneous power reading:\s+(\d+) Watts', reply.stdout)
        if not watts:
            raise WallError('ipmitool failed; check host, user and password_env, or /dev/ipmi0')
        if 'deactivated' in reply.stdout:
            raise WallError('power reading is deactivated; switch it on in the BMC')
        return float(watts[1])
