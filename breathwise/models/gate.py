"""How sure the rules are of a row, and whether that is sure enough for them to decide it."""

from typing import Literal, TypeVar

import numpy as np

from breathwise.arrays import Floats
from breathwise.models.archive import Record
from breathwise.models.rule_table import NO_RULE, RowVerdict, Verdicts

# No training set is large enough to back a claim of certainty.
MAX_CONFIDENCE = 0.99

GateKind = Literal["fitted", "strength"]
Values = TypeVar("Values", float, Floats)


class Calibration(Record):
    """A logistic curve from a score to the chance that the answer is right."""

    slope: float
    intercept: float

    def chance(self, scores: Floats | float) -> Floats:
        # The logistic function, written with tanh so that no score can overflow it.
        chance: Floats = 0.5 + 0.5 * np.tanh(0.5 * (self.slope * scores + self.intercept))
        return np.minimum(chance, MAX_CONFIDENCE)


class Gate(Record):
    """Scores a row by its weighted `evidence` plus its rule's offset. Rules decide from `threshold` up."""

    kind: GateKind
    weights: tuple[float, float, float]
    rule_offsets: tuple[float, ...]
    threshold: float
    calibration: Calibration

    def scores(self, verdicts: Verdicts) -> Floats:
        """Each row's score. Minus infinity where no rule fires."""
        # The extra last offset is the one that NO_RULE indexes.
        offsets = np.array((*self.rule_offsets, -np.inf))[verdicts.rule]
        scores: Floats = offsets + self._weigh(verdicts.strength, verdicts.rival_strength)
        return scores

    def score_one(self, verdict: RowVerdict) -> float:
        if verdict.rule == NO_RULE:
            return -np.inf
        return self.rule_offsets[verdict.rule] + self._weigh(verdict.strength, verdict.rival_strength)

    def _weigh(self, strength: Values, rival_strength: Values) -> Values:
        own, rival, lead = evidence(strength, rival_strength)
        weighed: Values = self.weights[0] * own + self.weights[1] * rival + self.weights[2] * lead
        return weighed


def evidence(strength: Values, rival_strength: Values) -> tuple[Values, Values, Values]:
    """The winner's strength, its closest rival's, and the winner's lead as a share of both."""
    return (
        strength,
        rival_strength,
        (strength - rival_strength) / (strength + rival_strength + (strength == 0)),
    )
