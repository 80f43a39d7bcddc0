"""What all wall meters share: whose they are, their password, and HTTP."""

from __future__ import annotations

import json
import logging
import math
import os
import socket
import time
from typing import Any
from urllib.parse import urlsplit

import requests

from mmsustain.errors import UserError, positive
from mmsustain.meters.base import Device, Sample, Sensor
from mmsustain.meters.poller import THREAD_NAME

TIMEOUT_S = 5.0
_MAX_REPLY_BYTES = 2**20
_NO_READING_W = (0x7FFF, 0xFFFF)  # what firmware sends for none
_MOST_WATTS, _MOST_LEAP = 2e6, 20  # a leap is believed when the next reading bears it out

# urllib3 logs each URL, and Tasmota's holds the password.
for _name in ('urllib3.connectionpool', 'urllib3.connection'):
    logging.getLogger(_name).addFilter(lambda entry: entry.threadName != THREAD_NAME)


class WallError(Exception):
    """A failed read. The message never holds a password or a URL's query."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


class WallMeter:
    """A meter of a whole node. Its power is polled and integrated.

    Args:
        node: the host name of the one node that it measures; by default every node.
        user: the account, if the meter wants one.
        password_env: the name of the environment variable that holds the password.
        period_s: seconds between reads.
    """

    def __init__(
        self,
        *,
        node: str | None = None,
        user: str | None = None,
        password_env: str | None = None,
        period_s: float = 1.0,
    ) -> None:
        self.node, self.user, self.password_env = node, user, password_env
        self.period_s = positive('period_s', period_s)
        self._last_w = math.inf
        if password_env is not None and self._is_here() and password_env not in os.environ:
            # The value is not shown: it may be the password itself, given by mistake.
            raise UserError(
                f'password_env of {type(self).__name__} must name an environment variable that '
                'is set; export the password under that name'
            )

    def address(self) -> str:
        """What tells this meter from any other. Nodes that name one meter count it once."""
        raise NotImplementedError

    def read_w(self) -> float:
        raise NotImplementedError

    def open(self) -> list[Sensor]:
        if not self._is_here():
            return []
        kind, address = type(self).__name__, self.address()
        device = Device(f'{kind} at {address}', 'wall', f'the wall at {address}', kind)
        return [Sensor(device, self._sample, self.period_s, remote=True)]

    def close(self) -> None:
        pass

    @property
    def password(self) -> str:
        return os.environ[self.password_env] if self.password_env else ''

    def _is_here(self) -> bool:
        return self.node in (None, socket.gethostname(), here('{node}'))

    def _sample(self) -> Sample:
        try:
            reply = self.read_w()
            watts = math.nan if isinstance(reply, bool) else float(reply)
        except (LookupError, TypeError, ValueError, AttributeError):
            raise WallError('its reply holds no power; check the kind of meter') from None
        if not watts > 0:  # the machine that is asking draws something
            raise WallError(f'it reports {watts:g} W; check that this node is on it')
        leap, self._last_w = watts > _MOST_LEAP * self._last_w, watts
        if leap or watts in _NO_READING_W or watts > _MOST_WATTS:
            raise WallError(f'it reports {watts:g} W, which cannot be right')
        return Sample(power_w=watts)


class HttpMeter(WallMeter):
    """A wall meter that answers JSON. TLS is always verified.

    Args:
        url: such as 'https://bmc.example.org'; `{node}` stands for each node's short host name.
        ca_file: the certificate to trust, for a meter that signs its own.
    """

    def __init__(self, url: str, *, ca_file: str | None = None, **common: Any) -> None:
        super().__init__(**common)
        parts = urlsplit(str(url))
        if '@' in parts.netloc or parts.query:
            raise UserError('url must hold no password and no query; use user= and password_env=')
        if parts.scheme not in ('http', 'https') or not parts.hostname:
            raise UserError(f'url of {type(self).__name__} must start with http:// or https://')
        if ca_file is not None and not os.path.exists(ca_file):
            raise UserError(f'ca_file {ca_file} does not exist')
        self.url = here(url).rstrip('/')
        self._session = requests.Session()
        self._session.trust_env = False  # no proxy or .netrc that was not meant for the meter
        self._session.verify = os.fspath(ca_file) if ca_file else True

    def address(self) -> str:
        return self.url

    def close(self) -> None:
        self._session.close()

    def request(self, path: str, method: str = 'GET', **options: Any) -> Any:
        deadline_s, body = time.monotonic() + TIMEOUT_S, bytearray()
        try:
            # A redirect could take the password to another host.
            with self._session.request(
                method,
                self.url + path,
                timeout=TIMEOUT_S,
                allow_redirects=False,
                stream=True,
                **options,
            ) as reply:
                if reply.status_code != 200:
                    refused = reply.status_code in (401, 403)
                    fix = 'user and password_env' if refused else 'the url'
                    raise WallError(f'HTTP {reply.status_code}; check {fix}', reply.status_code)
                for chunk in reply.iter_content(32):
                    body += chunk
                    if len(body) > _MAX_REPLY_BYTES or time.monotonic() > deadline_s:
                        raise WallError('its reply is too long or too slow')
        except requests.exceptions.SSLError:
            raise WallError('its TLS certificate is not trusted; give it as ca_file=') from None
        except requests.RequestException as error:
            raise WallError(f'{type(error).__name__}; check the url and the network') from None
        return json.loads(body)


def here(template: str) -> str:
    return template.replace('{node}', socket.gethostname().partition('.')[0])
