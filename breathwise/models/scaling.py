"""Features as every assistant takes them. Training and the daemon share this code, so both see equal bits."""

from collections.abc import Callable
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
    column is missing.
    """

    numeric: tuple[Column, ...]
    means: tuple[float, ...]
    deviations: tuple[Annotated[float, Field(gt=0)], ...]
    indicators: tuple[tuple[Column, Code | None], ...]

    @model_validator(mode="after")
    def _one_of_each_per_column(self) -> Self:
        if not len(self.numeric) == len(self.means) == len(self.deviations):
            raise ValueError("needs one mean and one deviation for each numeric column")
        return self

    @property
    def columns(self) -> tuple[int, ...]:
        """The feature behind each input of the assistant."""
        return (*self.numeric, *(column for column, _ in self.indicators))

    @cached_property
    def apply(self) -> Callable[[Floats], Floats]:
        return _Scaler(self)


class _Scaler:
    """A `Scaling` laid out for NumPy."""

    def __init__(self, scaling: Scaling) -> None:
        self.columns = np.array(scaling.columns, dtype=np.intp)
        self.means, self.deviations = np.array(scaling.means), np.array(scaling.deviations)
        self.reach = MAX_DEVIATIONS * self.deviations
        self.codes = np.array([code for _, code in scaling.indicators], dtype=float)

    def __call__(self, rows: Floats) -> Floats:
        inputs = rows[:, self.columns]
        numbers, flags = inputs[:, : len(self.means)], inputs[:, len(self.means) :]
        standardised = np.minimum(np.maximum(numbers - self.means, -self.reach), self.reach) / self.deviations
        numbers[:] = np.where(np.isnan(numbers), 0, standardised)
        flags[:] = np.where(np.isnan(self.codes), np.isnan(flags), flags == self.codes)
        return np.ascontiguousarray(inputs, dtype=np.float32)
