"""What a device can be told, on `cmd/<name>`. A command acts once, whatever becomes of its `id` later."""

from typing import Annotated, ClassVar, Self
from uuid import uuid4

from pydantic import (
    AwareDatetime,
    BaseModel,
    ConfigDict,
    Field,
    StringConstraints,
    ValidationError,
    model_validator,
)

from breathwise.errors import InputError, describe_invalid
from breathwise.messages.names import Name
from breathwise.messages.protocol import MAX_PACE_BPM, MIN_PACE_BPM, Protocol

USUAL_TASK = "arousal"
DEFAULT_LABELS = ("calm", "stressed")
DIAGNOSTICS_LEASE_S = 30
MAX_COMMAND_BYTES = 128 * 1024
MAX_LOOK_BACK_S = 24 * 3600
MAX_BASELINE_S = 1800

CommandId = Annotated[str, StringConstraints(min_length=1, max_length=64)]
# Every command by the name in its topic. Defining one adds it.
COMMANDS: dict[str, type["Command"]] = {}


class Command(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", use_attribute_docstrings=True)
    name: ClassVar[str]
    is_question: ClassVar[bool] = False
    """It changes nothing that is stored."""
    is_stepwise: ClassVar[bool] = False
    """Each one goes a step further, so the same again at once is no double press."""
    patience_s: ClassVar[float] = 15.0
    """How long our own senders wait, and so how long a command without `deadline_s` may wait."""

    id: CommandId
    deadline_s: float | None = Field(default=None, allow_inf_nan=False)
    """When the sender gives up, on the clock that `clock` tells. A command that comes later is refused."""

    @classmethod
    def __pydantic_init_subclass__(cls, **options: object) -> None:
        if "name" in vars(cls):
            COMMANDS[cls.name] = cls

    @classmethod
    def new(cls, **fields: object) -> Self:
        """A command with a fresh id, from fields that a user gave."""
        try:
            return cls.model_validate({"id": uuid4().hex, **fields})
        except ValidationError as error:
            raise InputError(describe_invalid(error)) from error

    def asks_the_same_as(self, other: "Command") -> bool:
        envelope = {"id", "deadline_s"}
        return self.name == other.name and self.model_dump(exclude=envelope) == other.model_dump(
            exclude=envelope
        )

    def to_bytes(self) -> bytes:
        """Only the fields that were given, which are also those that a signature covers."""
        return self.model_dump_json(exclude_unset=True).encode()


class SetLabel(Command):
    """Label from now until the task's next label, or a span that has passed."""

    name = "label"
    task: Name = USUAL_TASK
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


class JournalCommand(Command):
    is_stepwise = True
    change: int | None = Field(default=None, ge=1, lt=2**63)
    """Its id. Null for the newest change that someone asked for in the data of `person`."""
    person: Name | None = None
    """Null for the current person."""


class Undo(JournalCommand):
    """Take back a change, also one from before a restart."""

    name = "undo"


class Redo(JournalCommand):
    """Make again what `undo` took back."""

    name = "redo"


class ClockSpan(Command):
    from_time: AwareDatetime
    to_time: AwareDatetime
    person: Name | None = None
    """Null for anyone."""
    unnamed: bool = False
    """Only the signal that was logged with no person chosen."""

    @model_validator(mode="after")
    def _runs_forward(self) -> Self:
        if self.to_time <= self.from_time:
            raise ValueError("the span must end after it starts")
        return self


class ListLabels(ClockSpan):
    """List the stored labels that reach into a span, and the signal that is stored of it."""

    name = "labels"
    is_question = True


class Relabel(ClockSpan):
    """Add, change or remove labels by clock time, in any session, for one person at a time."""

    name = "relabel"
    task: Name = USUAL_TASK
    label: Name | None
    """Null removes the task's labels from the span."""
    is_correction: bool = False
    """The span was chosen because the model was wrong there, so it must not be used to judge that model."""


class MarkWrong(Command):
    """The steady state is wrong: label its episode, or the newest half hour of it, with what was true."""

    name = "wrong"
    task: Name = USUAL_TASK
    label: Name | None = None
    """Null for the other of a model's two classes."""


class AskClock(Command):
    """Tell the clock in which `deadline_s` is given."""

    name = "clock"
    is_question = True


class Retrain(Command):
    """Retrain on the device's own labels, and install each model that is better."""

    name = "retrain"


class Revert(Command):
    """Take back a model that retraining installed."""

    name = "revert"
    is_stepwise = True
    task: Name = USUAL_TASK
    person: Name | None = None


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
    participant: int | None = Field(default=None, ge=0)
    """Sets the order of counterbalanced blocks. Null for the number that ends the person's name."""


class Answer(Command):
    """Answer the question that a protocol asks after a block."""

    name = "answer"
    answer: Name


class Breathe(Command):
    """Start a paced breathing exercise. It runs as a protocol, so `guide` reports and stops it."""

    name = "breathe"
    rate_bpm: float = Field(default=6, ge=MIN_PACE_BPM, le=MAX_PACE_BPM)
    for_s: float = Field(default=300, ge=60, le=3600)


class CheckSetUp(Command):
    """Start the check of the set-up: a minute at a known pace, then an empty room. It runs as a protocol."""

    name = "check"


class AskDiagnostics(Command):
    """Publish `diagnostics` for the next 30 seconds."""

    name = "diagnostics"
    is_question = True


class SignedCommand(Command):
    # A Pi checks a large model in seconds; the rest is for slow links.
    patience_s = 60.0
    is_stepwise = True
    run: str = Field(max_length=64)
    """From the device's `health`. It ties the signature to one run, so that it cannot be replayed later."""
    signature: str = Field(max_length=128)
    """Ed25519, in Base64."""


class Deploy(SignedCommand):
    """Run this model from now on, in place of any other for its task and person."""

    name = "deploy"
    model: str = Field(repr=False)
    """The model file, in Base64."""


class RollBack(SignedCommand):
    """Return to the model that the task had before its last deployment."""

    name = "rollback"
    task: Name
    person: Name | None = None
    """Null for the general model."""
