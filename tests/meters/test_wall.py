import logging
import os
import ssl
import subprocess
import threading
import time
from contextlib import suppress

import pytest

from mmsustain import FixedPowerMeter, IpmiMeter, RedfishMeter, track
from mmsustain.meters.discovery import build_meters
from mmsustain.meters.wall import WallError
from tests.simulator.servers import PASSWORD, wall_server

KINDS = {
    'RedfishMeter': {},
    'ShellyMeter': {},
    'TasmotaMeter': {},
    'PrometheusMeter': {'query': 'pdu_watts{host="{node}"}'},
    'OpenZmeter': {'analyzer': 'AB12'},
}


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv('METER_PASSWORD', PASSWORD)
    with wall_server() as running:
        yield running


def entry(server, kind='TasmotaMeter', **more):
    login = {'user': 'admin', 'password_env': 'METER_PASSWORD', 'period_s': 0.05}
    return {'type': kind, 'url': server.url, **login, **KINDS[kind], **more}


def read_w(config):
    return build_meters([config])[0].open()[0].read().power_w


def wait_for(condition):
    deadline_s = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < deadline_s
        time.sleep(0.01)


@pytest.mark.parametrize('older', [False, True])
@pytest.mark.parametrize('kind', KINDS)
def test_each_protocol(server, kind, older):
    server.older = older
    assert read_w(entry(server, kind)) == 400


@pytest.mark.parametrize('kind', KINDS)
def test_a_wrong_password_or_reply_is_a_failed_read(server, monkeypatch, kind):
    for reply in (b'<html>', b'{}', b'[]', b'null', b'1' * 2**21):
        server.broken = (200, reply, {})
        with pytest.raises(WallError):
            read_w(entry(server, kind))
    server.broken = None
    for server.watts in (lambda: 0, lambda: float('nan')):
        with pytest.raises(WallError):
            read_w(entry(server, kind))
    monkeypatch.setenv('METER_PASSWORD', 'wrong')
    with pytest.raises(WallError):
        read_w(entry(server, kind))


def test_absurd_readings_are_failed_reads(server):
    replies = iter([300, 65535, 300, 9000, 300, True, 3e7, 20, 500, 500])
    server.watts = lambda: next(replies)
    read, believed = build_meters([entry(server)])[0].open()[0].read, []
    for _ in range(10):
        with suppress(WallError):
            believed.append(read().power_w)
    assert believed == [300, 300, 300, 20, 500]


def test_a_wall_below_its_devices_gives_way_to_them(server, driver, tmp_path, capsys, report):
    driver.plug(2000)
    with track(tmp_path, meters=[entry(server), dict(type='NvmlMeter', gpus='visible')]):
        time.sleep(2.5)
    assert capsys.readouterr().err.count('under half') == 1
    row = report(tmp_path)['runs'][0]
    assert (row['basis'], row['total_kwh']) == (
        'modelled',
        pytest.approx(row['kwh_by_kind']['gpu'], rel=0.02),
    )


def test_a_redirect_is_not_followed(server):
    server.broken = (302, b'', {'Location': f'{server.url}/elsewhere'})
    with pytest.raises(WallError, match='302'):
        read_w(entry(server))
    assert server.paths == ['/cm']


def test_tls_is_verified(tmp_path, monkeypatch):
    monkeypatch.setenv('METER_PASSWORD', PASSWORD)
    key, certificate = tmp_path / 'key.pem', tmp_path / 'certificate.pem'
    request = 'req -x509 -newkey rsa:2048 -nodes -subj /CN=bmc -addext subjectAltName=IP:127.0.0.1'
    files = ['-keyout', key, '-out', certificate]
    subprocess.run(['openssl', *request.split(), *files], check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    with wall_server(tls=tls) as server:
        with pytest.raises(WallError, match='ca_file'):
            read_w(entry(server, 'RedfishMeter'))
        assert not server.paths
        assert read_w(entry(server, 'RedfishMeter', ca_file=str(certificate))) == 400


@pytest.mark.parametrize(('state', 'watts'), [('activated', 412), ('deactivated', None)])
def test_ipmi_keeps_its_password_off_the_command_line(tmp_path, monkeypatch, state, watts):
    tool = tmp_path / 'ipmitool'
    tool.write_text(
        f'#!/bin/sh\necho "$* $IPMI_PASSWORD" > {tmp_path}/called\n'
        'echo "    Instantaneous power reading:                   412 Watts"\n'
        f'echo "    Power reading state is:                   {state}"\n'
    )
    tool.chmod(0o755)
    monkeypatch.setenv('PATH', str(tmp_path), prepend=os.pathsep)
    monkeypatch.setenv('BMC', 'word')
    meter = IpmiMeter(host='127.0.0.1', user='admin', password_env='BMC')
    if watts:
        assert meter.open()[0].read().power_w == watts
    else:
        with pytest.raises(WallError, match='deactivated'):
            meter.read_w()
    called = (tmp_path / 'called').read_text()
    assert called == '-I lanplus -H 127.0.0.1 -U admin -E dcmi power reading word\n'


def test_the_wall_replaces_the_devices_which_stay_as_its_breakdown(server, tmp_path, report):
    meters = [entry(server), entry(server, 'RedfishMeter'), FixedPowerMeter(300)]
    with track(tmp_path, meters=meters) as run:
        wait_for(lambda: server.paths.count('/cm') > 10)
        run.log({'mIoU': 50})
    row = report(tmp_path)['runs'][0]
    kwh = row['seconds'] / 3.6e6
    assert (row['basis'], row['total_kwh']) == ('measured', pytest.approx(400 * kwh, rel=0.03))
    expected = {'TasmotaMeter': 400 * kwh, 'RedfishMeter': 400 * kwh, 'sensors': 300 * kwh}
    assert row['kwh_by_meter'] == pytest.approx(expected, rel=0.03)


def test_training_never_waits_for_a_slow_meter(server, tmp_path):
    answer = threading.Event()
    server.watts = lambda: answer.wait(60) and 400.0
    with track(tmp_path, meters=[entry(server), FixedPowerMeter(300)], interval=1) as run:
        wait_for(lambda: server.paths)
        with run.phase('val'):
            assert 'sustain/FMS' in run.log({'mIoU': 50})
    assert server.paths == ['/cm']  # the first request is still unanswered
    assert run.basis == 'modelled'
    answer.set()


def test_the_devices_stand_in_for_a_meter_that_starts_late(server, tmp_path, report):
    server.broken = (503, b'', {})
    with track(tmp_path, meters=[entry(server), FixedPowerMeter(100)]):
        began_s = time.monotonic()
        time.sleep(1)
        server.broken, away_s = None, time.monotonic() - began_s
        time.sleep(1)
    row = report(tmp_path)['runs'][0]
    expected_j = 100 * away_s + 400 * (row['seconds'] - away_s)
    assert (row['basis'], row['total_kwh'] * 3.6e6) == ('mixed', pytest.approx(expected_j, rel=0.2))


def test_the_password_reaches_no_log_and_no_record(server, tmp_path, caplog, capsys):
    caplog.set_level(logging.DEBUG)
    with track(tmp_path, meters=[entry(server)], config={'api_key': PASSWORD}) as run:
        wait_for(lambda: len(server.paths) > 1)
        server.broken = (500, PASSWORD.encode(), {})
        wait_for(lambda: run.basis == 'mixed')
    assert 's3cr' not in caplog.text + capsys.readouterr().err + run.record_path.read_text()


@pytest.mark.parametrize(
    'wrong',
    [{'password': PASSWORD}, {'password_env': PASSWORD}, {'url': f'http://a:{PASSWORD}@127.0.0.1'}],
)
def test_a_password_in_the_config_is_refused_unseen(server, wrong):
    with pytest.raises(ValueError, match='password_env') as refusal:
        build_meters([entry(server, **wrong)])
    assert 's3cr' not in str(refusal.value)


def test_each_node_has_its_own(monkeypatch):
    monkeypatch.setattr('socket.gethostname', lambda: 'gpu7.cluster')
    assert RedfishMeter('https://{node}-bmc').address() == 'https://gpu7-bmc'
    assert not RedfishMeter('https://bmc', node='gpu8').open()
    assert RedfishMeter('https://bmc', node='gpu7').open()


def test_doctor_shows_a_live_reading_from_each_meter(server, driver, command):
    driver.plug(250)
    login = ['user=admin', 'password_env=METER_PASSWORD']
    status, output, _ = command('doctor', '--meter', 'ShellyMeter', f'url={server.url}', *login)
    readings = {line.split()[0]: float(line.split()[1]) for line in output.splitlines()[:2]}
    assert (status, readings) == (0, {'wall': pytest.approx(400), 'gpu': pytest.approx(250, 0.2)})
