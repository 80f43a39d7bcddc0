"""A Shelly plug or relay, second generation or later."""

from __future__ import annotations

from typing import Any

from requests.auth import HTTPDigestAuth

from mmsustain.meters.wall import HttpMeter


class ShellyMeter(HttpMeter):
    """Reads Switch.GetStatus.

    Args:
        switch: the outlet's id.
    """

    def __init__(self, url: str, *, switch: int = 0, **common: Any) -> None:
        super().__init__(url, **common)
        self.switch = switch
        self._digest: HTTPDigestAuth | None = None

    def address(self) -> str:
        return f'{self.url}#{self.switch}'

    def read_w(self) -> float:
        if self.password_env and not self._digest:
            self._digest = HTTPDigestAuth(self.user or 'admin', self.password)
        query = {'id': self.switch}
        return self.request('/rpc/Switch.GetStatus', params=query, auth=self._digest)['apower']
