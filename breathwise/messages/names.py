"""What a device, person, task or label may be called."""

from typing import Annotated

from pydantic import AfterValidator, StringConstraints

MAX_NAME_LENGTH = 64
TOPIC_SYNTAX = "/+#"


def _printable(name: str) -> str:
    if not name.isprintable():
        raise ValueError("must not hold line breaks or other control characters")
    return name


def _one_topic_level(name: str) -> str:
    if any(character in name for character in TOPIC_SYNTAX):
        raise ValueError("must not hold / + or #, which have a meaning in MQTT topics")
    return name


Name = Annotated[
    str,
    StringConstraints(strip_whitespace=True, min_length=1, max_length=MAX_NAME_LENGTH),
    AfterValidator(_printable),
]
DeviceId = Annotated[Name, AfterValidator(_one_topic_level)]
