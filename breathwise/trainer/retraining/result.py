"""What a retraining decided."""

from typing import Self

from pydantic import BaseModel

from breathwise.messages.retraining import HEADLINES, Outcome, RetrainingNote

RESULT_FORMAT = 1


class Result(BaseModel):
    """What `retrain --json` prints. The scores are of `n_spans` spans that neither model was trained on.

    `current` and `candidate` are model ids; a candidate is built only where it is better. `p` is the chance
    of so large a lead by luck. `usable_s` is, by label, the labelled time in which breathing was measured.
    """

    format: int = RESULT_FORMAT
    outcome: Outcome
    headline: str
    task: str
    person: str | None
    summary: str
    advice: str
    current: str | None
    candidate: str | None = None
    candidate_score: float | None = None
    current_score: float | None = None
    guess_score: float | None = None
    p: float | None = None
    n_spans: int = 0
    usable_s: dict[str, float] = {}
    notes: list[str] = []

    @classmethod
    def not_trained(cls, person: str | None, task: str, reason: str, advice: str = "") -> Self:
        """The outcome of a retraining that could not begin, or that failed."""
        return cls(
            outcome="not trained",
            headline=HEADLINES["not trained"],
            task=task,
            person=person,
            summary=reason,
            advice=advice,
            current=None,
        )

    def as_note(self, time: str) -> RetrainingNote:
        shared = self.model_dump(include=set(RetrainingNote.model_fields))
        return RetrainingNote(**shared | {"advice": self.advice or None}, time=time, labelled_s=self.usable_s)
