"""The commands that the page has buttons for. It can send no others."""

import math
from typing import Any, NamedTuple
from uuid import uuid4

from pydantic import BaseModel, Field, ValidationError

from breathwise.errors import InputError, describe_invalid
from breathwise.messages import commands
from breathwise.messages.commands import Command
from breathwise.messages.history import AskHistory
from breathwise.messages.names import MAX_NAME_LENGTH
from breathwise.messages.protocol import Protocol

BUTTONS: dict[str, type[Command]] = {
    kind.name: kind
    for kind in (
        commands.SetPerson,
        commands.SetLabel,
        commands.ListLabels,
        commands.Relabel,
        commands.MarkWrong,
        commands.Undo,
        commands.Redo,
        commands.MarkBaseline,
        commands.Guide,
        commands.Answer,
        commands.Breathe,
        commands.CheckSetUp,
        commands.Pause,
        commands.Resume,
        commands.Retrain,
        commands.Revert,
        AskHistory,
    )
}
# What the page calls the fields that people fill in.
FIELD_WORDS = {"person": "the name", "label": "the label", "from_time": "the start", "to_time": "the end"}
COMPLAINTS = {
    "string_too_short": "must not be empty",
    "string_too_long": f"must not be longer than {MAX_NAME_LENGTH} characters",
}


class _Request(BaseModel):
    device: str
    command: str
    fields: dict[str, Any]
    deadline_s: float = Field(default=math.inf, allow_inf_nan=False)


class Press(NamedTuple):
    device: str
    command: Command
    deadline_s: float
    """When the page gives up, on the server's monotonic clock."""


def read_press(body: bytes) -> Press:
    try:
        request = _Request.model_validate_json(body)
    except ValidationError as error:
        raise InputError(describe_invalid(error)) from error
    if request.command not in BUTTONS:
        raise InputError(f"the dashboard sends only these commands: {', '.join(BUTTONS)}")
    try:
        command = BUTTONS[request.command].model_validate({"id": uuid4().hex, **request.fields})
    except ValidationError as error:
        raise InputError(f"not sent: {_in_plain_words(error)}") from error
    if isinstance(command, commands.Guide) and isinstance(command.protocol, Protocol):
        raise InputError("the dashboard starts protocols by name; send your own with: breathwise guide FILE")
    return Press(request.device, command, request.deadline_s)


def _in_plain_words(error: ValidationError) -> str:
    """The first fault, as someone who filled in the page would say it."""
    problem = error.errors()[0]
    is_our_own_rule = problem["type"] == "value_error"
    complaint = str(problem["ctx"]["error"]) if is_our_own_rule else COMPLAINTS.get(problem["type"])
    subjects = [FIELD_WORDS.get(str(field), f"“{field}”") for field in problem["loc"][:1]]
    return " ".join([*subjects, complaint or "is not valid"])
