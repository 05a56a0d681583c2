"""Features as every assistant takes them. Training and the daemon share this code, so both see equal bits."""

from functools import cached_property
from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from breathwise.arrays import Floats, Ints
from breathwise.models.record import Record

# Far beyond any training row, and far below what would overflow a network.
MAX_DEVIATIONS = 1000.0

Column = Annotated[int, Field(ge=0)]


class Scaling(Record):
    """Standardised `numeric` columns, zero where missing, then a 0 or 1 for each of the `indicators`.

    An indicator (column, code) tells whether a nominal column holds that code; (column, None), whether the
    column is missing.
    """

    numeric: tuple[Column, ...]
    means: tuple[float, ...]
    deviations: tuple[Annotated[float, Field(gt=0)], ...]
    indicators: tuple[tuple[Column, int | None], ...]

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
    def _arrays(self) -> tuple[Ints, Floats, Floats, Floats]:
        codes = np.array([code for _, code in self.indicators], dtype=float)
        return np.array(self.columns, dtype=np.intp), np.array(self.means), np.array(self.deviations), codes

    def apply(self, rows: Floats) -> Floats:
        columns, means, deviations, codes = self._arrays
        inputs = rows[:, columns]
        numbers, flags = inputs[:, : len(means)], inputs[:, len(means) :]
        reach = MAX_DEVIATIONS * deviations
        standardised = np.minimum(np.maximum(numbers - means, -reach), reach) / deviations
        numbers[:] = np.where(np.isnan(numbers), 0, standardised)
        flags[:] = np.where(np.isnan(codes), np.isnan(flags), flags == codes)
        return np.ascontiguousarray(inputs, dtype=np.float32)
