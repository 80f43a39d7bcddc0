"""A plug that runs Tasmota."""

from __future__ import annotations

from urllib.parse import quote, urlencode

from mmsustain.meters.wall import HttpMeter, WallError


class TasmotaMeter(HttpMeter):
    """Reads `Status 10`. The channels of a device that has several are summed."""

    def read_w(self) -> float:
        query = {'cmnd': 'Status 10'}
        if self.password_env:
            query.update(user=self.user or 'admin', password=self.password)
        reply = self.request('/cm', params=urlencode(query, quote_via=quote))
        if 'WARNING' in reply:
            raise WallError('it wants a login; check user and password_env')
        power = reply['StatusSNS']['ENERGY']['Power']
        return sum(power) if isinstance(power, list) else power
