"""Labelled rows of features, with whose they are and where they came from."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from breathwise.arrays import Floats, Ints
from breathwise.features import FeatureSettings
from breathwise.models import Feature
from breathwise.trainer.data.fingerprints import Source
from breathwise.trainer.data.labels import Texts
from breathwise.trainer.data.windows import Windows

Unit = Literal["people", "sessions", "spans", "groups", "rows"]
Progress = Callable[[str], object]

UNNAMED = "(unnamed)"


@dataclass(frozen=True, eq=False)
class Examples:
    """What a learner is given: rows of the chosen features, from recordings or from feature tables.

    `groupings` says, coarsest first, which rows belong together; the finest are taken as independent.
    `unmeasured` counts by (person, label) the labelled windows that gave no row, as when the person moved.
    `settings` is None for a feature table. `notes` holds what a reader of the scores should know.
    `places` are columns that say where each row came from. Recordings also give the same rows as
    `windows`, with every feature of the catalogue.
    """

    task: str
    features: tuple[Feature, ...]
    rows: Floats
    labels: Texts
    groupings: Mapping[Unit, Texts]
    sources: tuple[Source, ...]
    row_noun: Literal["windows", "spans", "rows"]
    settings: FeatureSettings | None = None
    ranges: tuple[tuple[float, float], ...] | None = None
    unmeasured: Mapping[tuple[str, str], int] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    places: Mapping[str, NDArray[Any]] = field(default_factory=dict)
    windows: Windows | None = None

    @cached_property
    def classes(self) -> tuple[str, ...]:
        return tuple(np.unique(self.labels).tolist())

    @property
    def simulated(self) -> bool:
        """Any simulated source is enough, so that a mixture never passes as recorded."""
        return any(source.simulated for source in self.sources)

    @property
    def owners(self) -> Texts:
        """Each row's person, or its group in a table."""
        nobody = np.full(len(self.labels), UNNAMED)
        return self.groupings.get("people", self.groupings.get("groups", nobody))

    @cached_property
    def spans(self) -> Ints:
        """Each row's finest group, coded from 0."""
        return self.codes(list(self.groupings)[-1])

    def take(self, rows: Ints) -> "Examples":
        """Just what a fit needs of these rows, since it may be sent to another machine."""
        return replace(
            self,
            rows=self.rows[rows],
            labels=self.labels[rows],
            groupings={unit: names[rows] for unit, names in self.groupings.items()},
            windows=None if self.windows is None else replace(self.windows.take(rows), sources=()),
            sources=(),
            places={},
        )

    def codes(self, unit: Unit) -> Ints:
        return np.unique(self.groupings[unit], return_inverse=True)[1]

    def counts(self) -> Counter[tuple[str, str]]:
        """Rows by (owner, label)."""
        return Counter(zip(self.owners.tolist(), self.labels.tolist(), strict=True))

    def n_per_class(self, groups: Ints) -> dict[str, int]:
        """In how many of `groups` each class occurs."""
        return {label: len(np.unique(groups[self.labels == label])) for label in self.classes}
