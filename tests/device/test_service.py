import shutil
import subprocess

import pytest

from breathwise.device.config import load_config
from tests.support.processes import breathwise


def test_the_configuration_holds_the_flags_as_text_and_is_never_overwritten(tmp_path):
    flags = [
        "--root",
        tmp_path,
        "--name",
        "sofa",
        "--port",
        "/dev/serial/by-id/a b",
        "--person",
        'O"Hara \\ 😀',
    ]
    assert "enable --now breathwise@sofa.service" in breathwise("service", "install", *flags).stdout
    config = load_config(tmp_path / "etc/breathwise/sofa.toml", {})
    assert (config.device_id, config.port, config.person) == ("sofa", "/dev/serial/by-id/a b", 'O"Hara \\ 😀')
    assert "exists already" in breathwise("service", "install", *flags, status=2).stderr


def test_a_broker_in_the_environment_does_not_stop_an_upgrade(tmp_path, monkeypatch):
    monkeypatch.setenv("BREATHWISE_BROKER", "mqtt://localhost:1884")
    breathwise("service", "install", "--root", tmp_path, "--port", "/dev/ttyUSB0")
    breathwise("service", "install", "--root", tmp_path)
    assert load_config(tmp_path / "etc/breathwise/main.toml", {}).broker == "mqtt://localhost:1884"


def test_a_model_that_the_service_cannot_reach_is_named(tmp_path):
    flags = ("--port", "/dev/ttyUSB0", "--model", "/home/ada/me.bwm", "--model", "/etc/breathwise/music.bwm")
    warnings = breathwise("service", "install", "--root", tmp_path, *flags).stderr
    assert "move /home/ada/me.bwm to /etc/breathwise" in warnings
    assert "music.bwm" not in warnings


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="systemd is not installed")
def test_systemd_accepts_both_units_without_a_word(tmp_path):
    breathwise("service", "install", "--root", tmp_path)
    units = [tmp_path / "etc/systemd/system" / name for name in ("breathwise.service", "breathwise@.service")]
    verified = subprocess.run(["systemd-analyze", "verify", *units], capture_output=True, text=True)
    assert (verified.returncode, verified.stdout + verified.stderr) == (0, "")
