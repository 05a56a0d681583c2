"""Where each message goes: `<prefix>/<device>/<leaf>`."""

from dataclasses import dataclass
from typing import Annotated, NamedTuple

from pydantic import AfterValidator, StringConstraints, TypeAdapter, ValidationError

from breathwise.errors import InputError, describe_invalid
from breathwise.messages.names import DeviceId

DEFAULT_PREFIX = "breathwise"
COMMAND_PREFIX = "cmd/"
ONLINE = b"online"
OFFLINE = b"offline"

_DEVICE_ID: TypeAdapter[str] = TypeAdapter(DeviceId)


def _plain_levels(prefix: str) -> str:
    if not all(prefix.split("/")):
        raise ValueError("must be one or more levels like home/breathing, with no / at either end")
    if not prefix.isprintable() or "+" in prefix or "#" in prefix or prefix.startswith("$"):
        raise ValueError("must not hold + # or invisible characters, or begin with $")
    return prefix


TopicPrefix = Annotated[
    str, StringConstraints(strip_whitespace=True, max_length=200), AfterValidator(_plain_levels)
]


class TopicAddress(NamedTuple):
    device: str
    leaf: str


@dataclass(frozen=True)
class Topics:
    """The topics under one prefix, which may have several levels."""

    prefix: str = DEFAULT_PREFIX

    def of(self, device: str | None, leaf: str) -> str:
        """Return the topic of one device, or for None the filter that matches every device."""
        try:
            return f"{self.prefix}/{'+' if device is None else _DEVICE_ID.validate_python(device)}/{leaf}"
        except ValidationError as error:
            raise InputError(f"device {device!r}: {describe_invalid(error)}") from error

    def address(self, received_topic: str) -> TopicAddress:
        """Split a topic that matched a filter made by `of`."""
        device, _, leaf = received_topic.removeprefix(f"{self.prefix}/").partition("/")
        return TopicAddress(device, leaf)
