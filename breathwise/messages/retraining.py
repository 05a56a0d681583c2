"""What the last retraining of a person's task decided, and the one piece of advice on what to record."""

from collections.abc import Mapping
from typing import Literal, Self

from pydantic import Field

from breathwise.messages.part import Part

# Holding one out leaves two to learn from.
MIN_SPANS_PER_LABEL = 3
# A model that always says "calm" is wrong in three spans of one recording, and luck beats it there one time
# in eight. With the six of two recordings, a clear lead is more than luck.
WANTED_SPANS_PER_LABEL = 6
TRAINING_ADVICE = (
    "A new model takes two guided recordings, best on different days, "
    f"or {WANTED_SPANS_PER_LABEL} labelled spans of each state."
)

Outcome = Literal["better", "not better", "too little data", "not trained"]
HEADLINES = {
    "better": "A better model was found",
    "not better": "No better model was found",
    "too little data": "Too little data to tell",
    "not trained": "Nothing was trained",
}


def what_to_record(n_spans: Mapping[str, int], span_length: str = "2 minutes") -> str:
    """What to record next, given how many measured spans each label has."""
    wanted = [
        f"{WANTED_SPANS_PER_LABEL - count} more of {label!r}"
        for label, count in n_spans.items()
        if count < WANTED_SPANS_PER_LABEL
    ]
    if len(n_spans) < 2:
        wanted.append(f"{WANTED_SPANS_PER_LABEL} of {'another state' if n_spans else 'each of two states'}")
    if not wanted:
        return "One more guided recording, on another day, may settle it."
    return f"{TRAINING_ADVICE} Still wanted, each of about {span_length}: {', '.join(wanted)}."


class RetrainingNote(Part):
    """The outcome of a retraining. Its scores were measured on this person's own labelled spans."""

    person: str | None
    task: str
    time: str
    outcome: Outcome
    # Stored notes of 0.2.0 have no headline and no `current`.
    headline: str = Field(default_factory=lambda fields: HEADLINES.get(fields.get("outcome", ""), ""))
    """The outcome in a few words, without a full stop."""
    summary: str
    """The decision's reason, in a sentence or two."""
    advice: str | None
    """What to record next."""
    current: str | None = None
    """The id of the model that was in force, and that `current_score` is of."""
    candidate: str | None
    """The id of the model that was offered to the device, if one was."""
    candidate_score: float | None
    current_score: float | None
    """Balanced accuracies on spans that neither model was trained on."""
    guess_score: float | None
    labelled_s: dict[str, float]
    """By label, the labelled time in which breathing was measured."""

    def score_of(self, model_id: str) -> float | None:
        """That model's balanced accuracy on this person, if this retraining measured it."""
        return {self.current: self.current_score, self.candidate: self.candidate_score}.get(model_id)

    def with_nothing_new(self, time: str) -> Self:
        """The answer to a request to train again on the same labels. The scores and the advice still hold."""
        words = {
            "outcome": "not trained",
            "headline": "Nothing new to train on",
            "summary": "No label has changed since the last training, so it would find the same.",
        }
        return self.model_copy(update={"time": time, **words})
