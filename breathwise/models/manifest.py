"""What a model file says about itself."""

from typing import Annotated, Literal, Self

from pydantic import ConfigDict, Field, JsonValue, model_validator

from breathwise.models.archive import Record
from breathwise.models.assistant import AssistantSettings
from breathwise.models.familiarity import Familiarity, unproven_confidence
from breathwise.models.gate import Gate
from breathwise.status import Activity

MODEL_FORMAT = 2
MAX_CLASSES = 255

Name = Annotated[str, Field(min_length=1)]
TrainedOn = Literal["recorded", "simulated"]


class RatioWords(Record):
    """Clauses for a ratio to the person's rest. `{}` takes a degree: "much" from a ratio of `much` on."""

    model_config = ConfigDict(from_attributes=True)

    lower: Name
    same: Name
    higher: Name
    much: Annotated[float, Field(gt=1)]


class Feature(Record):
    """One input of a model.

    `words` stand for it in rules. A nominal feature lists its `values` in the order of their codes.
    """

    name: Name
    words: Name
    unit: str = ""
    values: tuple[str, ...] | None = None
    versus_rest: RatioWords | None = None


class MethodScore(Record):
    accuracy: float | None
    balanced_accuracy: float | None
    kappa: float | None


class Scores(Record):
    """Cross-validated scores by method (majority, rules, assistant, voting), and what was `held_out`."""

    held_out: str
    methods: dict[str, MethodScore]
    verdict: str | None = None


class AssistantCheck(Record):
    """How the rules and the assistant did on the held-out rows of which the rules were unsure."""

    n_rows: int
    rules_accuracy: float
    assistant_accuracy: float
    harmful: bool


class Manifest(Record):
    """A model file's description of itself.

    `feature_settings` and `feature_version` are None for a model that was trained on a feature table.

    `sessions` holds the ids of the training sessions, and `fingerprints` hashes that identify their copies.
    `person` is whom the model was trained for, or None for a general model. `spans` gives, by session, the
    (start_s, end_s) that it learned from; None stands for all of `sessions`. Breathing outside `familiarity`
    gets no label, and `max_confidence` is lowered for a model that has not beaten guessing.
    """

    format: int = MODEL_FORMAT
    task: Name
    person: Name | None = None
    classes: Annotated[tuple[Name, ...], Field(min_length=2, max_length=MAX_CLASSES)]
    features: Annotated[tuple[Feature, ...], Field(min_length=1)]
    feature_settings: dict[str, JsonValue] | None
    feature_version: int | None
    trained_on: TrainedOn
    sessions: tuple[str, ...]
    fingerprints: tuple[str, ...] = ()
    scores: Scores | None
    assist_share: Annotated[float, Field(ge=0, le=1)]
    gate: Gate
    assistant: AssistantSettings | None
    assistant_check: AssistantCheck | None
    familiarity: Familiarity | None = None
    max_confidence: Annotated[float, Field(gt=0, le=1)] = 1.0
    spans: dict[str, tuple[tuple[float, float], ...]] | None = None
    activities: tuple[str, ...] | None = None
    """What people were doing in the training windows. None if the model is older, or from a table."""

    def answers_during(self, activity: str | None) -> bool:
        """Whether the model gives labels in this activity. It does where the activity is not known."""
        if not activity:
            return True
        if self.activities is None:
            # A model that lists none is older than the recognition of sleep and of exercises.
            return activity in (Activity.QUIET, Activity.TALKING)
        return activity in self.activities

    @property
    def beats_guessing(self) -> bool:
        return self.scores is not None and (self.scores.verdict or "").startswith("Better than guessing")

    @property
    def highest_confidence(self) -> float:
        """Files older than `max_confidence` have only their verdict to go by."""
        if self.scores is not None and self.scores.verdict and not self.beats_guessing:
            return min(self.max_confidence, unproven_confidence(len(self.classes)))
        return self.max_confidence

    @property
    def feature_names(self) -> tuple[str, ...]:
        return tuple(feature.name for feature in self.features)

    @property
    def nominal_features(self) -> frozenset[int]:
        return frozenset(column for column, feature in enumerate(self.features) if feature.values is not None)

    @model_validator(mode="after")
    def _parts_agree(self) -> Self:
        for kind, names in (("class", self.classes), ("feature", self.feature_names)):
            if len(set(names)) < len(names):
                raise ValueError(f"a {kind} is named twice")
        if self.assistant is not None:
            if len(self.assistant.class_weights) != len(self.classes):
                raise ValueError("the assistant needs one weight for each class")
            if max(self.assistant.scaling.columns, default=0) >= len(self.features):
                raise ValueError("the assistant reads a feature that the model lacks")
        return self
