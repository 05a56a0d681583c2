"""The daemon's settings, from a TOML file, variables and flags of the same names."""

import datetime
import json
import logging
import os
import tomllib
from collections.abc import Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, Field, ValidationError, field_validator

from breathwise.errors import InputError, describe_invalid, require_format
from breathwise.features import FeatureSettings
from breathwise.messages.broker import BrokerSettings
from breathwise.messages.names import DeviceId, Name
from breathwise.messages.signing import parse_public_text
from breathwise.models.model import STARTER
from breathwise.readings.steady import DEFAULT_HOLD_S
from breathwise.sensor.protocols import AUTO, known_kind
from breathwise.storage.folder import default_data_dir

log = logging.getLogger(__name__)

CONFIG_FORMAT = 1
VARIABLE_PREFIX = "BREATHWISE_"
PATH_KEYS = ("data_dir", "password_file", "ca_file", "cert_file", "key_file", "kit_key_file", "alive_file")
LIST_KEYS = ("models", "trusted_keys")
TABLE_KEYS = ("labels", "features")


class DaemonConfig(BrokerSettings):
    """docs/configuration.md describes each setting."""

    port: str = Field(min_length=1)
    sensor: Annotated[str, AfterValidator(known_kind)] = AUTO
    baud: int | None = Field(default=None, gt=0, le=4_000_000)
    wait_for_port: bool = False
    kit_key_file: Path | None = None
    device_id: DeviceId = "breathwise"
    """Unless it is set, the daemon puts its data folder's own id in its place."""
    data_dir: Path = Field(default_factory=default_data_dir)
    alive_file: Path | None = None
    models: tuple[str, ...] = ()
    person: Name | None = None
    log_sessions: bool = True
    sessions_max_mb: float = Field(default=2000, ge=1, allow_inf_nan=False)
    outbox_max_readings: int = Field(default=100_000, ge=1)
    confirm_readings: bool = True
    history: bool = True
    history_max_mb: float = Field(default=200, ge=1, allow_inf_nan=False)
    retrain_at: datetime.time | None = None
    event_hold_s: float = Field(default=DEFAULT_HOLD_S, ge=0, le=3600)
    home_assistant: bool = True
    home_assistant_period_s: float = Field(default=60, ge=0, le=3600)
    discovery_prefix: str = Field(default="homeassistant", pattern=r"^[\w-]+(/[\w-]+)*$")
    birth_topic: str = Field(default="homeassistant/status", pattern=r"^[^+#\x00]+$")
    trusted_keys: tuple[str, ...] = ()
    labels: dict[Name, tuple[Name, ...]] = Field(default_factory=dict)
    features: FeatureSettings = FeatureSettings()

    @field_validator("trusted_keys")
    @classmethod
    def _are_public_keys(cls, keys: tuple[str, ...]) -> tuple[str, ...]:
        for key in keys:
            parse_public_text(key)
        return keys


def load_config(
    path: Path | None, flags: Mapping[str, Any], variables: Mapping[str, str] = os.environ
) -> DaemonConfig:
    """Flags win over variables, and variables over the file. Paths in the file start from its folder."""
    from_variables = {key: value for key, value in _read_variables(variables).items() if key not in flags}
    settings = {**(_read_file(path) if path else {}), **from_variables, **flags}
    if "port" not in settings:
        raise InputError("no port is set; give --port or BREATHWISE_PORT; `breathwise probe` finds it")
    try:
        return DaemonConfig.model_validate(settings)
    except ValidationError as error:
        wrong_keys = {str(problem["loc"][0]) for problem in error.errors() if problem["loc"]}
        sources = [_variable_for(key) for key in sorted(wrong_keys & from_variables.keys())]
        if path and not (sources and wrong_keys <= from_variables.keys()):
            sources.append(str(path))
        place = f" with {', '.join(sources)}" if sources else ""
        raise InputError(f"wrong setting{place}: {describe_invalid(error)}") from error


def _variable_for(key: str) -> str:
    return VARIABLE_PREFIX + key.upper()


def _read_variables(variables: Mapping[str, str]) -> dict[str, Any]:
    """An empty variable counts as unset, since that is how a compose file passes on one that is."""
    key_by_variable = {_variable_for(key): key for key in DaemonConfig.model_fields}
    for unknown in variables.keys() - key_by_variable.keys():
        # Others with the prefix hold secrets or serve other commands, so only a near miss is a mistake.
        if unknown.startswith(VARIABLE_PREFIX):
            key = unknown.removeprefix(VARIABLE_PREFIX).lower()
            for meant in get_close_matches(key, DaemonConfig.model_fields, n=1, cutoff=0.85):
                log.warning(
                    "%s is no setting, and is ignored; did you mean %s?", unknown, _variable_for(meant)
                )
    return {
        key: _parse_variable(key, text)
        for variable, key in key_by_variable.items()
        if (text := variables.get(variable, "").strip())
    }


def _parse_variable(key: str, text: str) -> object:
    """Numbers and switches stay text, which pydantic converts."""
    if key in PATH_KEYS:
        return Path(text).expanduser()
    if key in LIST_KEYS and not text.startswith("["):
        return [each.strip() for each in text.split(",") if each.strip()]
    if key in LIST_KEYS + TABLE_KEYS:
        try:
            return json.loads(text)
        except ValueError as error:
            raise InputError(f"{_variable_for(key)} is not valid JSON: {error}") from error
    return text


def _read_file(path: Path) -> dict[str, Any]:
    try:
        settings = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise InputError(f"{path} is not valid UTF-8 TOML: {error}") from error
    require_format(settings.pop("format", CONFIG_FORMAT), CONFIG_FORMAT, path)

    def beside_file(value: object) -> object:
        return str(path.parent / Path(value).expanduser()) if isinstance(value, str) else value

    for key in settings.keys() & PATH_KEYS:
        settings[key] = beside_file(settings[key])
    if isinstance(settings.get("models"), list):
        settings["models"] = [
            model if model == STARTER else beside_file(model) for model in settings["models"]
        ]
    return settings
