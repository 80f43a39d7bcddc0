"""A server's own power supply readings, through its BMC's Redfish service."""

from __future__ import annotations

from contextlib import suppress
from typing import Any
from urllib.parse import quote

from mmsustain.meters.wall import HttpMeter, WallError

_CHASSIS = '/redfish/v1/Chassis'


class RedfishMeter(HttpMeter):
    """Reads EnvironmentMetrics, or the older Power schema.

    Args:
        chassis: its id; needed only where the BMC lists several.
    """

    def __init__(self, url: str, *, chassis: str | None = None, **common: Any) -> None:
        super().__init__(url, **common)
        self.chassis = chassis
        self._only_chassis = ''
        self._older_schema = False

    def address(self) -> str:
        return f'{self.url}#{self.chassis}' if self.chassis else self.url

    def read_w(self) -> float:
        path = f'{_CHASSIS}/{quote(str(self.chassis or self._find_chassis()), safe="")}'
        if not self._older_schema:
            try:
                with suppress(KeyError, TypeError):
                    watts = self._get(f'{path}/EnvironmentMetrics')['PowerWatts']['Reading']
                    if watts is not None:
                        return watts
            except WallError as error:
                if error.status not in (400, 404, 405, 501):
                    raise
        watts = self._get(f'{path}/Power')['PowerControl'][0]['PowerConsumedWatts']
        self._older_schema = True
        return watts

    def _find_chassis(self) -> str:
        if not self._only_chassis:
            members = self._get(_CHASSIS)['Members']
            ids = [member['@odata.id'].rstrip('/').rpartition('/')[2] for member in members]
            if len(ids) != 1:
                raise WallError(f'set chassis= to one of {", ".join(ids)}')
            self._only_chassis = ids[0]
        return self._only_chassis

    def _get(self, path: str) -> Any:
        return self.request(path, auth=self.user and (self.user.encode(), self.password.encode()))
