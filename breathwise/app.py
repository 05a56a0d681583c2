"""Runs the daemon and the dashboard as a Home Assistant app, with what the Supervisor provides."""

import json
import os
import pwd
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.error import HTTPError
from urllib.request import ProxyHandler, Request, build_opener

from breathwise.errors import InputError

TOKEN_VARIABLE = "SUPERVISOR_TOKEN"
SUPERVISOR_TIMEOUT_S = 30.0


def run_app(folder: Path, supervisor_url: str, user: str | None) -> int:
    """Run both programs until either ends or the app is stopped, and give the exit status."""
    data_dir = folder / "breathwise"
    settings = radar_settings(json.loads((folder / "options.json").read_bytes()))
    settings |= broker_settings(supervisor_url, os.environ.pop(TOKEN_VARIABLE, ""))
    settings |= {"data_dir": str(data_dir), "models": "starter", "wait_for_port": "true"}
    os.environ.update({f"BREATHWISE_{key.upper()}": value for key, value in settings.items()})
    if user:
        _give_up_root(user, data_dir, Path(settings["port"]))
    return _run_together(["run"], ["dashboard"])


def radar_settings(options: Mapping[str, Any]) -> dict[str, str]:
    """The app's options bear the names of the daemon's settings, but for the two that name the radar."""
    settings = {"retrain_at": ""} | {key: str(value) for key, value in options.items() if value is not None}
    serial_port, kit_host = settings.pop("serial_port", ""), settings.pop("kit_host", "").strip()
    if bool(serial_port) == bool(kit_host):
        raise InputError(
            "on the app's Configuration tab, show the unused options and set either serial_port, "
            "or kit_host with kit_key"
        )
    return settings | {"port": serial_port or f"esphome://{kit_host.removeprefix('esphome://')}"}


def broker_settings(supervisor_url: str, token: str) -> dict[str, str]:
    request = Request(f"{supervisor_url}/services/mqtt", headers={"Authorization": f"Bearer {token}"})
    try:
        # The token must not pass through a proxy that the environment names.
        with build_opener(ProxyHandler({})).open(request, timeout=SUPERVISOR_TIMEOUT_S) as answer:
            service = json.load(answer)["data"]
    except HTTPError as error:
        raise InputError(
            f"the Supervisor names no MQTT broker (status {error.code}); "
            "install and start the Mosquitto broker app, then start this one again"
        ) from error
    except OSError as error:
        raise InputError(f"the Supervisor at {supervisor_url} does not answer: {error}") from error
    return {
        "broker": f"{'mqtts' if service.get('ssl') else 'mqtt'}://{service['host']}:{service['port']}",
        "username": service.get("username") or "",
        "password": service.get("password") or "",
    }


def _give_up_root(user: str, data_dir: Path, port: Path) -> None:
    account = pwd.getpwnam(user)
    data_dir.mkdir(mode=0o700, exist_ok=True)
    # Restoring one of Home Assistant's backups may give the files to root.
    for path in (data_dir, *data_dir.rglob("*")):
        os.chown(path, account.pw_uid, account.pw_gid, follow_symlinks=False)
    data_dir.parent.chmod(0o711)
    # The host numbers the serial port's group, and may do so differently from the image.
    os.setgroups([port.stat().st_gid] if port.exists() else [])
    os.setgid(account.pw_gid)
    os.setuid(account.pw_uid)
    os.environ["HOME"] = account.pw_dir


def _run_together(*commands: Sequence[str]) -> int:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    children = [subprocess.Popen([sys.executable, "-m", "breathwise", *command]) for command in commands]
    status = 0
    with suppress(KeyboardInterrupt):
        status = os.waitstatus_to_exitcode(os.wait()[1]) or 1
    for child in children:
        child.terminate()
    for child in children:
        child.wait()
    return status
