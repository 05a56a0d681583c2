"""Options that several commands share."""

from __future__ import annotations

import logging
import math
import os
import re
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from breathwise.errors import InputError, describe_invalid

if TYPE_CHECKING:
    from breathwise.messages.broker import BrokerSettings

Callback = Callable[..., Any]
EXISTING_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
FOLDER = click.Path(file_okay=False, path_type=Path)
BROKER_KEYS = ("broker", "username", "password_file", "ca_file", "cert_file", "key_file", "topic_prefix")
SECONDS_PER_UNIT = {"s": 1, "sec": 1, "m": 60, "min": 60, "h": 3600}


class NumberRange(click.FloatRange):
    """Click's own range lets "nan" through, since it is neither too low nor too high."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        number: float = super().convert(value, param, ctx)
        if math.isnan(number):
            self.fail(f"{value!r} is not a number.", param, ctx)
        return number


POSITIVE = NumberRange(min=0, min_open=True)


class NewFile(click.Path):
    """A file to write. One that cannot be written is refused at once, not after the work."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Path:
        path = Path(str(super().convert(value, param, ctx)))
        if not path.parent.is_dir():
            raise InputError(f"cannot write {path}: there is no folder {path.parent}; create it first")
        if path.exists() and not path.is_file():
            raise InputError(f"cannot write {path}: it is no ordinary file; choose another name")
        if not os.access(path.parent, os.W_OK):
            raise InputError(f"cannot write {path}: its folder is read-only for you; choose another")
        return path


NEW_FILE = NewFile(dir_okay=False)


class SensorKind(click.Choice[str]):
    """The choices of `--sensor`, looked up only when needed so that `breathwise --help` loads no NumPy."""

    def __init__(self, *, may_detect: bool = False) -> None:
        self.case_sensitive, self._may_detect = False, may_detect

    @property
    def choices(self) -> tuple[str, ...]:  # type: ignore[override]
        from breathwise.sensor.protocols import AUTO, DECODERS

        return (*DECODERS, AUTO) if self._may_detect else tuple(DECODERS)


def combine(*options: Callable[[Callback], Callback]) -> Callable[[Callback], Callback]:
    def decorate(callback: Callback) -> Callback:
        for option in reversed(options):
            callback = option(callback)
        return callback

    return decorate


def _broker_flag(key: str, **attributes: Any) -> Callable[[Callback], Callback]:
    return click.option(f"--{key.replace('_', '-')}", envvar=f"BREATHWISE_{key.upper()}", **attributes)


broker_flags = combine(
    _broker_flag(
        "broker",
        metavar="URL",
        help="mqtt://HOST:PORT, or mqtts:// for TLS.  [default: mqtt://localhost:1883]",
    ),
    _broker_flag("username", help="The user at the broker."),
    _broker_flag("password_file", type=EXISTING_FILE, help="Holds the password; or set BREATHWISE_PASSWORD."),
    _broker_flag("ca_file", type=EXISTING_FILE, help="The authority that signed the broker's certificate."),
    _broker_flag("cert_file", type=EXISTING_FILE, help="A client certificate."),
    _broker_flag("key_file", type=EXISTING_FILE, help="The client certificate's private key."),
    _broker_flag("topic_prefix", metavar="TOPIC", help="Begins every topic.  [default: breathwise]"),
)


# Each is named as its key in the configuration file, where the defaults live.
daemon_flags = combine(
    click.option(
        "--port", help="A serial port, which `breathwise probe` finds, esphome://HOST or socket://HOST:PORT."
    ),
    click.option(
        "--kit-key-file", type=EXISTING_FILE, help="Holds the kit's key; or set BREATHWISE_KIT_KEY."
    ),
    click.option("--sensor", type=SensorKind(may_detect=True), help="[default: auto]"),
    click.option("--baud", type=int, help="[default: what the sensor speaks]"),
    click.option("--device-id", metavar="ID", help="Names the device in topics.  [default: its own]"),
    click.option("--model", "models", metavar="FILE", multiple=True, help="One per task, or `starter`."),
    click.option("--person", metavar="NAME", help="Who is in front of the radar."),
    click.option("--log-sessions/--no-log-sessions", default=None, help="Keep raw samples.  [default: on]"),
    click.option("--sessions-max-mb", type=float, help="The size cap on sessions.  [default: 2000]"),
    click.option("--home-assistant/--no-home-assistant", default=None, help="Send discovery.  [default: on]"),
    click.option("--trusted-key", "trusted_keys", metavar="HEX", multiple=True, help="May deploy models."),
)


def given_flags(flags: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in flags.items() if value is not None and value != ()}


def broker_options(callback: Callback) -> Callback:
    """Add the broker's flags, and pass them to the command as one `broker: BrokerSettings`."""

    @wraps(callback)
    def with_settings(**arguments: Any) -> Any:
        given = given_flags({key: arguments.pop(key) for key in BROKER_KEYS})
        return callback(broker=_broker_settings(given), **arguments)

    return broker_flags(with_settings)


def _broker_settings(given: dict[str, Any]) -> BrokerSettings:
    from pydantic import ValidationError

    from breathwise.messages.broker import BrokerSettings

    try:
        return BrokerSettings(**given)
    except ValidationError as error:
        raise InputError(describe_invalid(error)) from error


def _split_columns(_context: click.Context, _option: click.Parameter, text: str | None) -> list[str] | None:
    return None if text is None else [column.strip() for column in text.split(",")]


# Passes `rate_hz: float | None` and `columns: list[str] | None`.
recording_options = combine(
    click.option(
        "--rate",
        "rate_hz",
        type=POSITIVE,
        metavar="HZ",
        help="Samples a second, for a file without a time column.",
    ),
    click.option(
        "--columns",
        callback=_split_columns,
        metavar="LIST",
        help="Names, or numbers from 1: TIME,VALUE or TIME,I,Q. With --rate, leave out TIME.",
    ),
)

device_option = click.option(
    "--device", "--device-id", "device", metavar="ID", help="Needed only where several devices are online."
)


class Duration(click.ParamType[float]):
    """Seconds, typed with a unit so that `5` cannot be taken for minutes."""

    name = "duration"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        match = re.fullmatch(r"(\d+(?:\.\d+)?) *([a-z]+)", str(value).strip().lower())
        if match is None or match[2] not in SECONDS_PER_UNIT:
            self.fail(f"{value!r} is no duration; write it like 90s, 5m or 1.5h", param, ctx)
        return float(match[1]) * SECONDS_PER_UNIT[match[2]]


def log_to_stderr() -> None:
    from breathwise.logs import RepeatLimiter

    handler = logging.StreamHandler()
    handler.addFilter(RepeatLimiter())
    logging.basicConfig(level=logging.WARNING, format="%(levelname)s %(message)s", handlers=[handler])
    logging.getLogger("breathwise").setLevel(logging.INFO)
