"""Wall meters on the loopback address, answering as their specifications say."""

import base64
import hashlib
import json
import re
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

PASSWORD = 's3cr&t-w0rd'
_BASIC = 'Basic ' + base64.b64encode(f'admin:{PASSWORD}'.encode()).decode()


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        server, url = self.server, urlsplit(self.path)
        self.query = {key: values[0] for key, values in parse_qs(url.query).items()}
        self.body = json.loads(self.rfile.read(int(self.headers.get('Content-Length', 0))) or '{}')
        server.paths.append(url.path)
        time.sleep(server.delay_s)
        status, reply, headers = server.broken or self.answer(url.path, server.watts())
        data = reply if isinstance(reply, bytes) else json.dumps(reply).encode()
        with suppress(OSError):
            self.send_response(status)
            for header in {**headers, 'Content-Length': len(data)}.items():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(data)

    do_POST = do_GET

    def answer(self, path, watts):
        authorization, older = self.headers.get('Authorization', ''), self.server.older
        if path.startswith('/redfish'):
            replies = {
                '': {'Members': [{'@odata.id': '/redfish/v1/Chassis/1U'}]},
                '/1U/Power': older and {'PowerControl': [{'PowerConsumedWatts': watts}]},
                '/1U/EnvironmentMetrics': not older and {'PowerWatts': {'Reading': watts}},
            }
            reply = replies.get(path[len('/redfish/v1/Chassis') :])
            return 401 if authorization != _BASIC else 200 if reply else 404, reply, {}
        if path == '/rpc/Switch.GetStatus' and self.query == {'id': '0'}:
            if self.digest_is_right(authorization):
                return 200, {'id': 0, 'apower': watts, 'aenergy': {'total': 6.5}}, {}
            challenge = 'Digest qop="auth", realm="shelly", nonce="60dc59c6", algorithm=SHA-256'
            return 401, {}, {'WWW-Authenticate': challenge}
        if path == '/cm':
            if self.query != {'cmnd': 'Status 10', 'user': 'admin', 'password': PASSWORD}:
                return 401, {'WARNING': 'Need user=<username>&password=<password>'}, {}
            power = [watts / 2] * 2 if older else watts
            return 200, {'StatusSNS': {'ENERGY': {'Total': 1.2, 'Power': power}}}, {}
        if path == '/api/v1/query' and authorization == _BASIC:
            result = [{'metric': {}, 'value': [1.7e9, str(watts)]}]
            return (
                200,
                {'status': 'success', 'data': {'resultType': 'vector', 'result': result}},
                {},
            )
        if path == ('/LogIn' if older else '/logIn'):
            right = self.body.get('UserName') == 'admin' and self.body['Password'] == PASSWORD
            return 200, {'Result': right}, {'Set-Cookie': 'SESSION=1'} if right else {}
        if path == '/getSeriesNow':
            series = 'ACTIVE_POWER' if older else 'Active_Power'
            if self.headers.get('Cookie') != 'SESSION=1':
                return 401, {}, {}
            if self.body != {'Analyzer': 'AB12', 'Series': [series]}:
                return 400, {}, {}
            return 200, {'Time': 1.7e12, series: [watts - 1, 1, None]}, {}
        return 405, {}, {}

    def digest_is_right(self, authorization):
        def sha(*parts):
            return hashlib.sha256(':'.join(parts).encode()).hexdigest()

        said = dict(re.findall(r'(\w+)="?([^",]*)', authorization))
        secret, request = sha('admin', 'shelly', PASSWORD), sha('GET', self.path)
        return said and said['response'] == sha(
            secret, '60dc59c6', said['nc'], said['cnonce'], 'auth', request
        )


@contextmanager
def wall_server(watts=lambda: 400.0, tls=None):
    server = ThreadingHTTPServer(('127.0.0.1', 0), Handler)
    server.block_on_close = False
    server.watts, server.delay_s, server.broken, server.older = watts, 0, None, False
    server.paths = []
    if tls:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
    server.url = f'http{"s" * bool(tls)}://127.0.0.1:{server.server_port}'
    threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
    try:
        yield server
    finally:
        server.shutdown()
        server.server_close()
