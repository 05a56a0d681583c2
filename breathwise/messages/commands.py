"""What a device can be told, on `cmd/<name>`. A command acts once, whatever becomes of its `id` later."""

from typing import Annotated, ClassVar, Self
from uuid import uuid4

from pydantic import BaseModel, ConfigDict, Field, StringConstraints, ValidationError, model_validator

from breathwise.errors import InputError, describe_invalid
from breathwise.messages.names import Name
from breathwise.messages.protocol import Protocol

DEFAULT_TASK = "arousal"
DIAGNOSTICS_LEASE_S = 30
MAX_COMMAND_BYTES = 128 * 1024
MAX_LOOK_BACK_S = 24 * 3600
MAX_BASELINE_S = 1800

CommandId = Annotated[str, StringConstraints(min_length=1, max_length=64)]


class Command(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", use_attribute_docstrings=True)
    name: ClassVar[str]

    id: CommandId

    @classmethod
    def new(cls, **fields: object) -> Self:
        """A command with a fresh id, from fields that a user gave."""
        try:
            return cls.model_validate({"id": uuid4().hex, **fields})
        except ValidationError as error:
            raise InputError(describe_invalid(error)) from error


class SetLabel(Command):
    """Label from now until the task's next label, or a span that has passed."""

    name = "label"
    task: Name = DEFAULT_TASK
    label: Name | None
    """Null ends the label being recorded."""
    person: Name | None = None
    last_s: float | None = Field(default=None, gt=0, le=MAX_LOOK_BACK_S)
    """The length of a span that has passed."""
    ago_s: float = Field(default=0, ge=0, le=MAX_LOOK_BACK_S)
    """How long ago that span ended."""

    @model_validator(mode="after")
    def _span_is_complete(self) -> Self:
        if self.last_s is None and self.ago_s:
            raise ValueError("ago_s needs last_s")
        if self.last_s is not None and self.label is None:
            raise ValueError("last_s needs a label")
        return self


class Undo(Command):
    """Take back the newest label of this run."""

    name = "undo"


class SetPerson(Command):
    """Say who is in front of the radar; null for nobody in particular."""

    name = "person"
    person: Name | None


class MarkBaseline(Command):
    """Take the breathing of the last `last_s` seconds as this person's rest."""

    name = "baseline"
    last_s: float = Field(default=120, gt=0, le=MAX_BASELINE_S)


class Pause(Command):
    """Stop measuring and logging until `resume`, across restarts too."""

    name = "pause"
    paused: bool = True
    """False resumes, for switches that have a single command topic."""


class Resume(Command):
    """Measure and log again."""

    name = "resume"


class Guide(Command):
    """Start a protocol, given whole or by its built-in name; null stops the one that runs."""

    name = "guide"
    protocol: Protocol | str | None
    person: Name | None = None


class AskDiagnostics(Command):
    """Publish `diagnostics` for the next 30 seconds."""

    name = "diagnostics"


class SignedCommand(Command):
    run: str = Field(max_length=64)
    """From the device's `health`. It ties the signature to one run, so that it cannot be replayed later."""
    signature: str = Field(max_length=128)
    """Ed25519, in Base64."""


class Deploy(SignedCommand):
    """Run this model from now on, in place of any other for its task."""

    name = "deploy"
    model: str = Field(repr=False)
    """The model file, in Base64."""


class RollBack(SignedCommand):
    """Return to the model that the task had before its last deployment."""

    name = "rollback"
    task: Name


COMMANDS: dict[str, type[Command]] = {
    kind.name: kind
    for kind in (
        SetLabel,
        Undo,
        SetPerson,
        MarkBaseline,
        Pause,
        Resume,
        Guide,
        AskDiagnostics,
        Deploy,
        RollBack,
    )
}
