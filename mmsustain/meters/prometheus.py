"""Whatever meter a Prometheus server already scrapes, such as a rack's PDU."""

from __future__ import annotations

from typing import Any

from mmsustain.meters.wall import HttpMeter, WallError, here


class PrometheusMeter(HttpMeter):
    """Runs an instant query. A password with no user is sent as a bearer token.

    Args:
        query: PromQL that gives one value in watts; `{node}` stands for the short host name.
    """

    def __init__(self, url: str, *, query: str, **common: Any) -> None:
        super().__init__(url, **common)
        self.query = here(query)

    def address(self) -> str:
        return f'{self.url}#{self.query}'

    def read_w(self) -> float:
        login: dict[str, Any] = {}
        if self.user:
            login['auth'] = (self.user.encode(), self.password.encode())
        elif self.password_env:
            login['headers'] = {'Authorization': f'Bearer {self.password}'}
        data = self.request('/api/v1/query', params={'query': self.query}, **login)['data']
        if data['resultType'] == 'scalar':
            return float(data['result'][1])
        if len(data['result']) != 1:
            raise WallError(f'the query gives {len(data["result"])} series; make it give one')
        return float(data['result'][0]['value'][1])
