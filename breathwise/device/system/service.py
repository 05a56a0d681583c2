"""The files that make systemd services of the daemon, the dashboard and nightly retraining."""

import json
import re
import secrets
import sys
from collections.abc import Mapping
from importlib.resources import files
from pathlib import Path
from string import Template
from typing import Any

from breathwise.device.config import CONFIG_FORMAT, load_config
from breathwise.errors import InputError
from breathwise.files import write_atomically
from breathwise.messages.broker import BrokerSettings
from breathwise.models.model import STARTER
from breathwise.sensor.live.bridge import is_bridge, parse_address

USER = "breathwise"
MAIN = "main"
CONFIG_DIR = Path("/etc/breathwise")
UNIT_DIR = Path("/etc/systemd/system")
USER_FILE = Path("/etc/sysusers.d/breathwise.conf")
DASHBOARD_UNIT = "breathwise-dashboard.service"
DASHBOARD_SETTINGS = CONFIG_DIR / "dashboard.env"
IDLE_SLICE = "breathwise_idle.slice"
TOKEN_KEY = "BREATHWISE_DASHBOARD_TOKEN"
HOME_FOLDERS = ("/home", "/root")


def unit_name(name: str) -> str:
    return "breathwise.service" if name == MAIN else f"breathwise@{name}.service"


def timer_name(name: str) -> str:
    return f"breathwise-retrain@{name}.timer"


def config_path(name: str) -> Path:
    return CONFIG_DIR / f"{name}.toml"


def runs_from_home() -> bool:
    places = (Path(sys.executable), Path(sys.executable).resolve(), Path(__file__))
    return any(map(_is_in_a_home, places))


def files_in_homes(settings: Mapping[str, Any]) -> list[Path]:
    """The models, certificates and password file among `settings` that lie in someone's home folder."""
    paths = [value for value in settings.values() if isinstance(value, Path)]
    paths += [Path(model) for model in settings.get("models", ()) if model != STARTER]
    return [path for path in map(Path.absolute, paths) if _is_in_a_home(path)]


def _is_in_a_home(path: Path) -> bool:
    return any(path.is_relative_to(home) for home in HOME_FOLDERS)


def install_files(
    root: Path, name: str, settings: Mapping[str, Any], *, retrains: bool = False
) -> list[Path]:
    """Write the units and the user under `root`, and, if there are `settings`, a new configuration."""
    contents = {
        UNIT_DIR / "breathwise.service": _unit("breathwise.service", MAIN),
        UNIT_DIR / "breathwise@.service": _unit("breathwise.service"),
        UNIT_DIR / DASHBOARD_UNIT: _unit(DASHBOARD_UNIT),
        USER_FILE: f'u {USER} - "Breathwise daemon"\n',
    }
    if retrains or _under(root, UNIT_DIR / timer_name("")).exists():
        contents[UNIT_DIR / timer_name("")] = _unit("breathwise-retrain.timer")
        contents[UNIT_DIR / "breathwise-retrain@.service"] = _unit("breathwise-retrain.service")
        contents[UNIT_DIR / IDLE_SLICE] = _unit(IDLE_SLICE)
    if settings:
        if (existing := _under(root, config_path(name))).exists():
            raise InputError(
                f"{existing} exists already; edit it, or choose another --name for a second radar"
            )
        contents[config_path(name)] = _configuration(name, settings)
    for path, content in contents.items():
        _under(root, path).parent.mkdir(parents=True, exist_ok=True)
        _under(root, path).write_text(content, encoding="utf-8")
    return [_under(root, path) for path in contents]


def set_up_dashboard(root: Path, name: str, listen: str | None, *, needs_token: bool) -> list[Path]:
    """Add to the dashboard's settings what they lack: the broker of the daemon `name`, and a token."""
    path, config = _under(root, DASHBOARD_SETTINGS), _under(root, config_path(name))
    before = path.read_text(encoding="utf-8").splitlines() if path.exists() else []
    lines = [line for line in before if not (listen and line.startswith("LISTEN="))]
    keys = {line.partition("=")[0].strip() for line in lines}
    if "FLAGS" not in keys and config.exists():
        # systemd unquotes the value as it reads the file, and each word as it splits the value.
        lines.append(f"FLAGS={_quoted(' '.join(map(_quoted, _broker_flags(root, config))))}")
    if needs_token and TOKEN_KEY not in keys:
        lines.append(f"{TOKEN_KEY}={secrets.token_hex(16)}")
    if listen:
        lines.append(f"LISTEN={listen}")
    if lines == before:
        return []
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, "".join(f"{line}\n" for line in lines).encode())
    return [path]


def _broker_flags(root: Path, config: Path) -> list[str]:
    settings = load_config(config.absolute(), {}, variables={})
    flags = []
    for key in BrokerSettings.model_fields:
        value = getattr(settings, key)
        if isinstance(value, Path) and value.is_relative_to(root.absolute()):
            value = "/" / value.relative_to(root.absolute())
        if key in settings.model_fields_set or key == "broker":
            flags.append(f"--{key.replace('_', '-')}={value}")
    return flags


def _quoted(text: str) -> str:
    return text if re.fullmatch(r"[\w=:/.@-]+", text) else '"' + re.sub(r'(["\\])', r"\\\1", text) + '"'


def _under(root: Path, path: Path) -> Path:
    return root / path.relative_to("/")


def _unit(template: str, name: str = "%i") -> str:
    values = {
        "name": name,
        "user": USER,
        "config_dir": CONFIG_DIR,
        "dashboard_settings": DASHBOARD_SETTINGS,
        "python": json.dumps(sys.executable, ensure_ascii=False).replace("%", "%%"),
        "protect_home": "read-only" if runs_from_home() else "yes",
    }
    shared = {part: _filled(part, values).rstrip() for part in ("folders", "sandbox")}
    return _filled(template, values | shared)


def _filled(template: str, values: Mapping[str, object]) -> str:
    return Template((files(__package__) / f"{template}.in").read_text(encoding="utf-8")).substitute(values)


def _configuration(name: str, settings: Mapping[str, Any]) -> str:
    # A radar that has been given a name goes by it on the broker too.
    settings = settings if name == MAIN else {"device_id": name, **settings}
    if is_bridge(port := load_config(None, settings, variables={}).port):
        parse_address(port)
    absolute = {key: str(value.absolute()) for key, value in settings.items() if isinstance(value, Path)}
    models = [
        model if model == STARTER else str(Path(model).absolute()) for model in settings.get("models", ())
    ]
    values = {"format": CONFIG_FORMAT, **settings, **absolute, "models": models}
    # These values are spelled the same in TOML as in JSON.
    return "".join(f"{key} = {json.dumps(value, ensure_ascii=False)}\n" for key, value in values.items())
