"""Test vectors: invented rows with the trainer's answers, which a loaded model must give again."""

from typing import Annotated, Self

import numpy as np
from pydantic import Field

from breathwise.arrays import Floats
from breathwise.models.archive import Record
from breathwise.models.voter import Voter

MAX_VECTORS = 32
# Wide enough for float32 sums taken in another order, as on another processor.
TOLERANCE = 1e-3

Matrix = Annotated[list[list[float]], Field(min_length=1, max_length=MAX_VECTORS)]


class Vectors(Record):
    rows: Matrix
    answers: Matrix

    @classmethod
    def answered_by(cls, voter: Voter, rows: Floats) -> Self:
        return cls(rows=rows.tolist(), answers=answers(voter, rows).round(5).tolist())

    def check(self, voter: Voter) -> None:
        """Raises ValueError unless `voter` gives the stored answers."""
        if any(len(row) != len(voter.rules.ranges) for row in self.rows):
            raise ValueError("its test vectors do not match its features")
        with np.errstate(all="ignore"):
            found, stored = answers(voter, np.array(self.rows)), np.array(self.answers)
        if found.shape != stored.shape or not np.allclose(found, stored, rtol=0, atol=TOLERANCE):
            raise ValueError("it does not give the answers stored with its test vectors")


def answers(voter: Voter, rows: Floats) -> Floats:
    """Per row: class, confidence, deciding rule, the rules' strength and the assistant's probabilities."""
    columns: list[Floats] = []
    if voter.assistant is not None:
        columns.append(voter.assistant.probabilities(rows))
        if np.shape(columns[0]) != (len(rows), len(voter.rules.class_counts)):
            raise ValueError("the assistant does not give one probability for each class")
    decisions = voter.decide(rows)
    strength = voter.rules.decide(rows).strength
    return np.column_stack([decisions.label, decisions.confidence, decisions.rule, strength, *columns])
