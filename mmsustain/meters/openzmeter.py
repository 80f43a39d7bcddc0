"""openZmeter, the KEI paper's reference meter."""

from __future__ import annotations

from typing import Any

from mmsustain.meters.wall import HttpMeter, WallError


class OpenZmeter(HttpMeter):
    """Reads the active power of the latest block, summed over the phases.

    Args:
        analyzer: the meter's serial, as its web page shows it.
    """

    def __init__(self, url: str, *, analyzer: str, **common: Any) -> None:
        super().__init__(url, **common)
        self.analyzer = analyzer
        # Firmwares spell these differently. The spelling that works moves to the front.
        self._logins = ['/logIn', '/LogIn']
        self._series = ['Active_Power', 'ACTIVE_POWER']

    def address(self) -> str:
        return f'{self.url}#{self.analyzer}'

    def read_w(self) -> float:
        try:
            return self._active_power_w()
        except WallError as error:
            if error.status not in (401, 403):
                raise
        self._log_in()
        return self._active_power_w()

    def _active_power_w(self, retry: bool = True) -> float:
        body = {'Analyzer': self.analyzer, 'Series': self._series[:1]}
        try:
            block = self.request('/getSeriesNow', 'POST', json=body)
        except WallError as error:
            if error.status != 400 or not retry:
                raise
            self._series.reverse()
            return self._active_power_w(retry=False)
        power = {key.lower(): value for key, value in block.items()}['active_power']
        return sum(w for w in power if w is not None) if isinstance(power, list) else power

    def _log_in(self, retry: bool = True) -> None:
        names = dict.fromkeys(('User', 'UserName', 'Username'), self.user or 'admin')
        try:
            reply = self.request(self._logins[0], 'POST', json={**names, 'Password': self.password})
        except WallError as error:
            if error.status not in (404, 405) or not retry:
                raise
            self._logins.reverse()
            return self._log_in(retry=False)
        if isinstance(reply, dict) and reply.get('Result') is False:
            raise WallError('the login was refused; check user and password_env')
