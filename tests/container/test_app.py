"""The Home Assistant app's start-up, against a stand-in Supervisor."""

import json
import os
import subprocess
from itertools import islice
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import urlopen

import pytest
import yaml

from breathwise import InputError, __version__
from breathwise.app import broker_settings, radar_settings
from breathwise.device import DaemonConfig
from tests.dashboard.ingress import PATH, SUPERVISOR, Ingress
from tests.support.broker import MOSQUITTO, Broker
from tests.support.processes import Background, emulator
from tests.support.supervisor import TOKEN, supervisor
from tests.support.waiting import free_port, is_listening, wait_until

ROOT = Path(__file__).parents[2]


@pytest.mark.skipif(not MOSQUITTO, reason="needs Mosquitto")
def test_it_takes_the_broker_from_the_supervisor_and_serves_only_its_ingress(tmp_path, start):
    subprocess.run(["mosquitto_passwd", "-b", "-c", tmp_path / "users", "apps", "s3cret"], check=True)
    broker = start(Broker(tmp_path, f"password_file {tmp_path / 'users'}\n"))
    api = start(
        supervisor({"host": "127.0.0.1", "port": broker.port, "username": "apps", "password": "s3cret"})
    )
    start(emulator(tmp_path / "radar", "--state", "calm", speed=20))
    (tmp_path / "options.json").write_text(
        json.dumps({"serial_port": str(tmp_path / "radar"), "device_id": "desk"})
    )
    port = free_port()
    flags = ("--supervisor", api, "--listen", f"127.0.0.1:{port}", "--ingress-from", SUPERVISOR)
    app = start(Background("app", "--folder", tmp_path, *flags, env=os.environ | {"SUPERVISOR_TOKEN": TOKEN}))
    try:
        wait_until(lambda: is_listening(port), lambda: app.log)
        with urlopen(start(Ingress(port)).url + f"{PATH[1:]}/events?device=desk") as stream:
            assert any(b'"rate_bpm":1' in line for line in islice(stream, 200))
        with pytest.raises(HTTPError, match="403"):
            urlopen(f"http://127.0.0.1:{port}/")
    finally:
        assert app.stop() == 0
    assert not is_listening(port)
    assert "s3cret" not in app.log + app.output
    assert list((tmp_path / "breathwise" / "sessions").iterdir())


def test_what_the_owner_has_left_out_is_named():
    with supervisor(None) as api, pytest.raises(InputError, match="install and start the Mosquitto"):
        broker_settings(api, TOKEN)
    for options in ({}, {"serial_port": "/dev/ttyUSB0", "kit_host": "radar.local"}):
        with pytest.raises(InputError, match="either serial_port"):
            radar_settings(options)
    assert radar_settings({"kit_host": "radar.local"})["port"] == "esphome://radar.local"


def test_the_apps_description_is_of_this_release_and_offers_only_real_settings():
    described = yaml.safe_load((ROOT / "config.yaml").read_text())
    assert described["version"] == __version__
    assert described["schema"].keys() - DaemonConfig.model_fields.keys() == {
        "serial_port",
        "kit_host",
        "kit_key",
    }
    assert "ports" not in described and "host_network" not in described
