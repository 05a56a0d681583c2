"""Features as every assistant takes them. Training and the daemon share this code, so both see equal bits."""

from functools import cached_property
from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from breathwise.arrays import Floats
from breathwise.models.record import Record
from breathwise.models.rule_table import MAX_LEVELS

# Far beyond any training row, and far below what would overflow a network.
MAX_DEVIATIONS = 1000.0

Column = Annotated[int, Field(ge=0)]
Code = Annotated[int, Field(ge=0, lt=MAX_LEVELS)]


class Scaling(Record):
    """Standardised `numeric` columns, zero where missing, then a 0 or 1 for each of the `indicators`.

    An indicator (column, code) tells whether a nominal column holds that code; (column, None), whether the
    column is missing. `limits` is empty, or has for each numeric column the (low, high) to clip it to.
    """

    numeric: tuple[Column, ...]
    means: tuple[float, ...]
    deviations: tuple[Annotated[float, Field(gt=0)], ...]
    indicators: tuple[tuple[Column, Code | None], ...]
    limits: tuple[tuple[float, float], ...] = ()

    @model_validator(mode="after")
    def _one_of_each_per_column(self) -> Self:
        if not len(self.numeric) == len(self.means) == len(self.deviations):
            raise ValueError("needs one mean and one deviation for each numeric column")
        if len(self.limits) not in (0, len(self.numeric)):
            raise ValueError("needs limits for every numeric column, or for none")
        return self

    @property
    def columns(self) -> tuple[int, ...]:
        """The feature behind each input of the assistant."""
        return (*self.numeric, *(column for column, _ in self.indicators))

    @cached_property
    def apply(self) -> "Scaler":
        return Scaler(self)


class Scaler:
    """A `Scaling` laid out for NumPy."""

    def __init__(self, scaling: Scaling) -> None:
        self.columns = np.array(scaling.columns, dtype=np.intp)
        self.means, self.deviations = np.array(scaling.means), np.array(scaling.deviations)
        self.lows, self.highs = -MAX_DEVIATIONS * self.deviations, MAX_DEVIATIONS * self.deviations
        if scaling.limits:
            self.lows, self.highs = (np.array(scaling.limits).T - self.means).clip(self.lows, self.highs)
        self.codes = np.array([code for _, code in scaling.indicators], dtype=float)

    def __call__(self, rows: Floats) -> Floats:
        inputs = rows[:, self.columns].astype(float, copy=False)
        numbers, flags = inputs[:, : len(self.means)], inputs[:, len(self.means) :]
        numbers -= self.means
        np.minimum(np.maximum(numbers, self.lows, out=numbers), self.highs, out=numbers)
        numbers /= self.deviations
        numbers[np.isnan(numbers)] = 0
        flags[:] = np.where(np.isnan(self.codes), np.isnan(flags), flags == self.codes)
        return np.ascontiguousarray(inputs, dtype=np.float32)
