import re
import shlex
import shutil
import subprocess

import pytest
from click.testing import CliRunner

from breathwise.cli import main
from breathwise.device.config import load_config

UNITS = "etc/systemd/system"


def install(root, *flags, status=0):
    result = CliRunner().invoke(main, ["service", "install", "--root", str(root), *flags])
    assert result.exit_code == status, result.output
    return result


def unit(root, name):
    return dict(re.findall(r"^(\w+)=(.*)$", (root / UNITS / name).read_text(), re.MULTILINE))


def test_the_configuration_holds_the_flags_as_text_and_is_never_overwritten(tmp_path):
    flags = ("--name", "sofa", "--port", "/dev/serial/by-id/a b", "--person", 'O"Hara \\ 😀')
    assert "enable --now breathwise@sofa.service" in install(tmp_path, *flags).stdout
    config = load_config(tmp_path / "etc/breathwise/sofa.toml", {})
    assert (config.device_id, config.port, config.person) == ("sofa", "/dev/serial/by-id/a b", 'O"Hara \\ 😀')
    assert "exists already" in install(tmp_path, *flags, status=2).stderr


def test_a_broker_in_the_environment_does_not_stop_an_upgrade(tmp_path, monkeypatch):
    monkeypatch.setenv("BREATHWISE_BROKER", "mqtt://localhost:1884")
    install(tmp_path, "--port", "/dev/ttyUSB0")
    install(tmp_path)
    assert load_config(tmp_path / "etc/breathwise/main.toml", {}).broker == "mqtt://localhost:1884"


def test_a_model_or_a_secret_that_the_service_cannot_reach_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("BREATHWISE_PASSWORD", "s3cret")
    flags = ("--port", "/dev/ttyUSB0", "--model", "/home/ada/me.bwm", "--model", "/etc/breathwise/music.bwm")
    warnings = install(tmp_path, *flags).stderr
    assert "move /home/ada/me.bwm to /etc/breathwise" in warnings
    assert "music.bwm" not in warnings and "set password_file" in warnings


def test_a_bridge_is_a_port_and_a_wrong_address_writes_nothing(tmp_path):
    assert "socket://HOST:PORT" in install(tmp_path, "--port", "socket://kit.local", status=2).stderr
    assert not list(tmp_path.iterdir())
    install(tmp_path, "--port", "socket://kit.local:6638")
    assert load_config(tmp_path / "etc/breathwise/main.toml", {}).port == "socket://kit.local:6638"
    assert "AF_INET AF_INET6" in unit(tmp_path, "breathwise.service")["RestrictAddressFamilies"]


def test_the_timer_is_added_on_request_kept_up_to_date_and_retrains_the_daemons_folder(tmp_path):
    install(tmp_path)
    assert not list(tmp_path.rglob("*retrain*"))
    assert "breathwise-retrain@sofa.timer" in install(tmp_path, "--name", "sofa", "--retrain-nightly").stdout
    (tmp_path / UNITS / "breathwise-retrain@.service").write_text("outdated")
    install(tmp_path)
    daemon, retraining = (unit(tmp_path, f"breathwise{part}@.service") for part in ("", "-retrain"))
    folder = re.search(r"--data-dir (\S+)", daemon["ExecStart"])[1]
    assert retraining["ExecStart"].endswith(f"-m breathwise retrain {folder} --install")
    assert all(daemon[key] == retraining[key] for key in ("User", "StateDirectory", "CacheDirectory"))
    # A dash would put the slice inside another, of ordinary weight.
    assert "-" not in retraining["Slice"] and unit(tmp_path, retraining["Slice"])["CPUWeight"] == "idle"


def test_the_dashboard_gets_the_daemons_broker_and_a_lasting_private_token(tmp_path):
    path = tmp_path / "etc/breathwise/dashboard.env"
    flags = ["--broker=mqtt://hub:1884", '--username=a "b" \\', "--topic-prefix=home/air"]
    install(tmp_path, "--port", "/dev/ttyUSB0", *flags)
    (line,) = path.read_text().splitlines()
    (value,) = shlex.split(line.removeprefix("FLAGS="))
    assert shlex.split(value) == flags

    install(tmp_path, "--dashboard-listen", "0.0.0.0:8421")
    first = path.read_text()
    assert re.search(r"^BREATHWISE_DASHBOARD_TOKEN=\w{32}$", first, re.MULTILINE)
    install(tmp_path, "--dashboard-listen", "0.0.0.0:9000")
    assert path.read_text() == first.replace(":8421", ":9000")
    assert path.stat().st_mode & 0o077 == 0


def test_an_upgrade_finds_the_password_file_that_a_configuration_names(tmp_path):
    (folder := tmp_path / "etc/breathwise").mkdir(parents=True)
    (folder / "main.toml").write_text('port = "/dev/ttyUSB0"\nusername = "pi"\npassword_file = "secret"\n')
    install(tmp_path)
    assert "--password-file=/etc/breathwise/secret" in (folder / "dashboard.env").read_text()


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="systemd is not installed")
def test_systemd_accepts_every_unit_without_a_word(tmp_path):
    install(tmp_path, "--retrain-nightly")
    units = list((tmp_path / UNITS).iterdir())
    verified = subprocess.run(["systemd-analyze", "verify", *units], capture_output=True, text=True)
    assert (len(units), verified.returncode, verified.stdout + verified.stderr) == (6, 0, "")
