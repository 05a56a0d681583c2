"""What a model cannot know: breathing unlike any that it was trained on, and whether it beats guessing."""

import math
from collections.abc import Mapping, Sequence
from typing import Annotated

import numpy as np
from pydantic import Field

from breathwise.arrays import Bools, Floats
from breathwise.models.archive import Record

# How far from a guess towards certainty a model may go that has not been shown to beat guessing.
UNPROVEN_SHARE = 0.2


def unproven_confidence(n_classes: int) -> float:
    chance = 1 / n_classes
    return chance + UNPROVEN_SHARE * (1 - chance)


class Usual(Record):
    """Where one feature lay in the training windows of one class."""

    name: str
    words: str
    mean: float
    spread: Annotated[float, Field(gt=0)]


class Familiarity(Record):
    """A window is familiar if it lies within `limit` of some class, as a Euclidean distance in spreads.

    It may describe features that the rules do not use: a stranger shows in those too.
    """

    classes: Annotated[tuple[tuple[Usual, ...], ...], Field(min_length=1)]
    limit: Annotated[float, Field(gt=0)]

    def distance(self, features: Mapping[str, float | None]) -> float:
        """The distance to the nearest class. A feature that was not measured counts as usual."""
        return min(_length(_offsets(usuals, features)) for usuals in self.classes)

    def as_matrices(self, names: Sequence[str]) -> tuple[Floats, Floats]:
        """The means and the spreads, as classes by the named features. NaN where one is not described."""
        means, spreads = np.full((2, len(self.classes), len(names)), np.nan)
        for row, usuals in enumerate(self.classes):
            for usual in (each for each in usuals if each.name in names):
                column = names.index(usual.name)
                means[row, column], spreads[row, column] = usual.mean, usual.spread
        return means, spreads

    def are_familiar(self, rows: Floats, names: Sequence[str]) -> Bools:
        """Judge a matrix with the named columns. Features that it lacks count as usual."""
        means, spreads = self.as_matrices(names)
        with np.errstate(over="ignore"):
            squares = np.nansum(((rows[:, np.newaxis] - means) / spreads) ** 2, axis=2)
        return np.asarray(squares.min(axis=1) <= self.limit**2)

    def objection(self, features: Mapping[str, float | None]) -> str | None:
        """Why the model should not answer, or None."""
        if any(_length(_offsets(usuals, features)) <= self.limit for usuals in self.classes):
            return None
        nearest = min((_offsets(usuals, features) for usuals in self.classes), key=_length)
        offset, words = max(nearest, key=lambda each: abs(each[0]))
        return (
            f"unlike the breathing that this model was trained on ({words} is "
            f"{'higher' if offset > 0 else 'lower'}); it may be someone else, or two people"
        )


def _offsets(usuals: tuple[Usual, ...], features: Mapping[str, float | None]) -> list[tuple[float, str]]:
    return [
        ((value - usual.mean) / usual.spread, usual.words)
        for usual in usuals
        if (value := features.get(usual.name)) is not None and not math.isnan(value)
    ]


def _length(offsets: list[tuple[float, str]]) -> float:
    return math.hypot(*[offset for offset, _ in offsets])
