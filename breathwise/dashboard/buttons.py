"""The commands that the page has buttons for. It can send no others."""

from typing import Any, Literal

from pydantic import BaseModel, ValidationError

from breathwise.errors import InputError, describe_invalid
from breathwise.messages.commands import (
    Command,
    Guide,
    MarkBaseline,
    Pause,
    Resume,
    SetLabel,
    SetPerson,
    Undo,
)
from breathwise.messages.protocol import Protocol

BUTTONS = {kind.name: kind for kind in (SetPerson, SetLabel, Undo, MarkBaseline, Guide, Pause, Resume)}
FieldName = Literal["task", "label", "last_s", "person", "protocol"]


class _Press(BaseModel):
    device: str
    command: str
    fields: dict[FieldName, Any]


def read_press(body: bytes) -> tuple[str, Command]:
    """The device and the command that a request's body names."""
    try:
        press = _Press.model_validate_json(body)
    except ValidationError as error:
        raise InputError(describe_invalid(error)) from error
    if press.command not in BUTTONS:
        raise InputError(f"the dashboard sends only these commands: {', '.join(BUTTONS)}")
    command = BUTTONS[press.command].new(**press.fields)
    if isinstance(command, Guide) and isinstance(command.protocol, Protocol):
        raise InputError("the dashboard starts protocols by name; send your own with: breathwise guide FILE")
    return press.device, command
