"""The second opinion: any classifier that turns scaled features into class probabilities."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field

from breathwise.arrays import Floats, Ints
from breathwise.models.gate import MAX_CONFIDENCE, Calibration
from breathwise.models.record import Record
from breathwise.models.scaling import Scaling

# A forest's tied votes differ in their last bits between scikit-learn and ONNX; they must stay tied.
TIE_TOLERANCE = 1e-5


class AssistantSettings(Record):
    """`class_weights` multiply the probabilities, which undoes uneven class sizes where that is wanted."""

    name: str
    scaling: Scaling
    class_weights: tuple[Annotated[float, Field(gt=0)], ...]
    calibration: Calibration


@dataclass(frozen=True)
class Assistant:
    settings: AssistantSettings
    classify: Callable[[Floats], Floats]

    def probabilities(self, rows: Floats) -> Floats:
        return self.classify(self.settings.scaling.apply(rows))

    def answer(self, rows: Floats) -> tuple[Ints, Floats]:
        """Each row's class, and the chance that it is right."""
        label, log_odds = choose(self.probabilities(rows), self.settings.class_weights)
        return label, self.settings.calibration.chance(log_odds)


def choose(probabilities: Floats, class_weights: tuple[float, ...]) -> tuple[Ints, Floats]:
    """The likeliest class after weighting, the first on a tie, and its log odds."""
    weighted = probabilities * np.array(class_weights)
    best = weighted.max(axis=1)
    label = (weighted >= best[:, np.newaxis] * (1 - TIE_TOLERANCE)).argmax(axis=1)
    share = np.minimum(best / weighted.sum(axis=1), MAX_CONFIDENCE)
    return label, np.log(share / (1 - share))
