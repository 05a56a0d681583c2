"""Where each message goes: `breathwise/<device>/<leaf>`."""

from typing import NamedTuple

from pydantic import TypeAdapter, ValidationError

from breathwise.errors import InputError, describe_invalid
from breathwise.messages.names import DeviceId

ROOT = "breathwise"
COMMAND_PREFIX = "cmd/"
ONLINE = b"online"
OFFLINE = b"offline"

_DEVICE_ID: TypeAdapter[str] = TypeAdapter(DeviceId)


class Address(NamedTuple):
    device: str
    leaf: str


def topic(device: str | None, leaf: str) -> str:
    """The topic of one device, or for None the filter that matches every device."""
    try:
        return f"{ROOT}/{'+' if device is None else _DEVICE_ID.validate_python(device)}/{leaf}"
    except ValidationError as error:
        raise InputError(f"device {device!r}: {describe_invalid(error)}") from error


def address_of(received_topic: str) -> Address:
    """Split a topic that matched a filter made by `topic`."""
    _, device, leaf = received_topic.split("/", 2)
    return Address(device, leaf)
