"""What a command did: the `result` of its `ack`."""

from typing import Self

from breathwise.messages.part import Part


class ChangeNote(Part):
    """A change of labels, of a baseline, of a model or of the chosen person, which `undo` can take back."""

    id: int
    time: str
    person: str | None
    """Whose data it changed."""
    text: str
    """All that it did, in words that complete "Undo ..."."""
    from_time: str | None
    to_time: str | None
    """The span of signal that it concerns, if any."""
    is_undone: bool


class Done(Part):
    summary: str
    """What happened, in a sentence for whoever asked."""
    change: ChangeNote | None = None
    """The change that was made, undone or redone."""

    @classmethod
    def of(cls, *sentences: str) -> Self:
        return cls(summary=" ".join(filter(None, sentences)))


class ModelInForce(Done):
    """Of `deploy`, `rollback` and `revert`."""

    task: str
    person: str | None
    model: str | None
    """The id of the model that now answers for that person."""


class StoredLabel(Part):
    """A label as a session holds it."""

    task: str
    label: str
    person: str | None
    from_time: str
    to_time: str | None
    """Null while it runs."""
    labelled_s: float
    """The seconds of signal under it; gaps do not count."""
    measured_s: float | None = None
    """Of those, the seconds in which breathing was measured. Null where the session does not say."""


class Labelled(Done):
    """Of `label`, `relabel` and `wrong`: the span that was really covered. A stop names what it ended."""

    task: str
    label: str | None
    """Null where labels were removed."""
    person: str | None
    from_s: float
    to_s: float | None
    """Null while it runs. Both are in the `t_s` of the run that logged the signal."""
    from_time: str
    to_time: str | None
    labelled_s: float
    measured_s: float | None = None


class LoggedSpan(Part):
    """Signal that is still stored, and so can be labelled."""

    person: str | None
    from_time: str
    to_time: str


class LabelList(Part):
    """Of `labels`, oldest first."""

    labels: list[StoredLabel]
    logged: list[LoggedSpan]
    is_whole: bool
    """False if older ones were left out for size; ask for a shorter span."""


class DeviceClock(Part):
    """Of `clock`."""

    clock_s: float
    """The device's monotonic clock, in which a command's `deadline_s` is given."""
