"""What a device publishes. Every key is always sent, null where unknown; consumers ignore unknown keys."""

from typing import Any, Literal

from pydantic import Field

from breathwise.messages.part import Part, Report
from breathwise.messages.results import ChangeNote
from breathwise.messages.retraining import RetrainingNote
from breathwise.status import Activity, Status


class TaskPrediction(Part):
    """One model's answer."""

    label: str | None
    reason: str | None
    """Why there is no label."""
    confidence: float | None = Field(ge=0, le=1)
    """The estimated chance that the label is right, whoever decided."""
    decided_by: Literal["rules", "assistant"] | None
    rule_id: int | None
    rule: str | None
    model: str
    trained_on: Literal["recorded", "simulated"]
    steady: str | None = None
    """The state to display and act on: `label` after smoothing and hysteresis. Events follow it."""


class Reading(Report):
    """Sent on `reading` and `state`, and printed by `analyze --json`."""

    device: str | None
    run: str
    seq: int
    time: str | None
    """The window's end in UTC; null only for a file that holds no date."""
    clock_synced: bool | None
    t_s: float
    person: str | None
    baseline: str
    """`learning` or `ready`."""
    status: str = Field(examples=list(Status))
    """Take an unknown status as no measurement."""
    rate_bpm: float | None
    quality: float | None
    features: dict[str, float | None]
    module: dict[str, Any] | None
    """What a radar module reports by itself. Breathwise has not checked it."""
    predictions: dict[str, TaskPrediction]
    activity: str | None = Field(default=None, examples=list(Activity))
    """What the person is doing; null where that is not known."""
    level: int | None = Field(default=None, ge=0, le=100)
    """How activated quiet breathing is. 50 is the usual of that person's quiet waking hours."""
    learning_left_s: float | None = None
    """While the baseline is `learning`: about how much more quiet breathing it needs."""


class Event(Report):
    """Sent on `event` when a task's `steady` state has changed. A null label means unknown."""

    device: str | None
    run: str
    seq: int
    """The reading that confirmed the change."""
    time: str | None
    person: str | None
    task: str
    label: str | None
    previous: str | None
    prediction: TaskPrediction
    activity: str | None = None
    """`talking`, `asleep` or `exercise`, where that is why there is no label."""


class LoadedModel(Part):
    id: str
    classes: list[str]
    trained_on: Literal["recorded", "simulated"]
    deployed: bool
    person: str | None
    """Whose own it is; null for a general model."""
    retrained: bool
    """Installed by retraining on the device, so `revert` can take it back."""
    verdict: str | None
    score: float | None
    """Balanced accuracy on what was held out in training."""
    guess_score: float | None


class Notice(Part):
    """Something that the device did by itself, and that its owner should know of."""

    time: str
    text: str


class Health(Report):
    """Retained on `health`; sent each minute and after each change."""

    device: str
    time: str | None
    run: str
    version: str
    uptime_s: float
    peak_memory_mb: float
    step_s: float
    """Seconds of signal between readings."""
    sensor: dict[str, Any]
    counters: dict[str, int]
    models: dict[str, LoadedModel]
    """By task, those in force for the current person."""
    accepts_deployments: bool
    paused: bool
    logging: Literal["on", "off", "full", "failing"]
    """`full`: labelled sessions fill the size cap. `failing`: the disk refuses writes."""
    person: str | None
    people: list[str]
    labels: dict[str, str]
    """The label now being recorded, by task."""
    label_choices: dict[str, list[str]]
    protocols: list[str]
    labels_since: dict[str, str]
    """When each of `labels` began."""
    undo: str | None
    """What `undo` would take back."""
    redo: str | None
    changes: list[ChangeNote]
    """The newest few of each person, oldest first."""
    is_set_up_checked: bool
    """Whether the check of the set-up has ever passed."""
    problems: dict[str, str]
    """What is wrong now, by kind, each a sentence with its remedy."""
    notices: list[Notice]
    """The newest few of this run, oldest first."""
    general_models: dict[str, LoadedModel]
    """By task, for whoever has none of their own."""
    people_models: dict[str, dict[str, LoadedModel]]
    """By person and task."""
    retrainer: Literal["idle", "running", "missing"]
    """`missing`: the `train` extra is not installed on the device."""
    retraining: list[RetrainingNote]


class Pace(Part):
    """The pace that a block sets, at the moment of the report."""

    rate_bpm: float
    """It eases down from the person's own rate to `target_bpm`."""
    target_bpm: float
    breaths: float
    """Breaths since the block began. An inhale begins at each whole number."""
    inhale_share: float
    is_kept: bool | None
    """Whether the newest measured rate is the pace; null until a whole window has been paced."""


class Question(Part):
    """What a protocol asks after a block. It waits for the `answer` command."""

    text: str
    answers: list[str]


class ExerciseResult(Part):
    """What came of paced breathing."""

    followed: float | None
    """The share of the exercise in which the pace was kept."""
    pace_bpm: float
    rate_bpm: float | None
    """The median rate that was measured while the pace was set."""
    rate_before_bpm: float | None
    rate_after_bpm: float | None
    level_before: int | None
    level_after: int | None
    """Of free breathing, once the windows hold no paced breath."""


class Finding(Part):
    """One thing that the check of the set-up has tried. If it failed, `text` says what to change."""

    passed: bool
    text: str


class SetUpResult(Part):
    passed: bool
    findings: list[Finding]
    report: str
    """All of it as text for a bug report, with no name or address in it."""


class GuideProgress(Report):
    """Sent on `guide` about once a second while a protocol runs, and once when it ends."""

    protocol: str
    phase: Literal["checking", "running", "finished", "stopped"]
    """`checking` waits for a breathing signal before the first block."""
    prompt: str
    block: int
    """Counts from 1; 0 while checking."""
    n_blocks: int
    block_left_s: float | None
    total_left_s: float
    status: str
    """The newest reading's status, as a live check of the signal."""
    error: str | None
    kept_s: dict[str, dict[str, float]] = {}
    """The seconds of signal that are stored with a label so far, by task and label."""
    summary: str | None = None
    """Once it is over: what came of it."""
    kind: Literal["recording", "exercise", "check"] = "recording"
    t_s: float | None = None
    """The sample time of this report, by which a display can tell how fast the pace runs on its own clock."""
    pace: Pace | None = None
    question: Question | None = None
    exercise: ExerciseResult | None = None
    """Once a protocol with a pace is over."""
    set_up: SetUpResult | None = None
    """Once the check of the set-up is over."""
    change: ChangeNote | None = None
    """Once it is over: what it has changed."""


class ConditionDegree(Part):
    text: str
    degree: float


class RuleDegrees(Part):
    rule_id: int
    conditions: list[ConditionDegree]


class DiagnosticsReport(Report):
    """Sent on `diagnostics` while someone asks. It may change between releases."""

    end_s: float
    waveform_hz: float
    waveform: list[float]
    rates_bpm: list[float]
    scores: list[float]
    average_breath: list[float]
    rules: dict[str, RuleDegrees]
    """By task, where a rule decided the newest reading."""


class Ack(Report):
    """Sent on `ack` for each command. `id` is null if the command had none that could be read."""

    id: str | None
    ok: bool
    error: str | None
    result: dict[str, Any] | None = None
    """What the command did, or null."""
