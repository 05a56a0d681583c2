"""Items, the (feature, level) pairs that rules are made of, laid out over the training rows."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from breathwise.arrays import Bools, Floats, Ints
from breathwise.errors import InputError
from breathwise.models.rule_table import Condition
from breathwise.trainer.training_set import TrainingSet

MAX_CONDITIONS = 3
# Item 0 holds on every row. Short rules are padded with it, so that every rule is a product of three.
ALWAYS = 0
# A cell is 8 bytes: a membership, or a sum for a pair of items, of which each class keeps a table.
MAX_ITEMS = 3000
MAX_CELLS = 100_000_000
# Item sets times rows. Summing so many takes seconds, and screening them can take minutes.
MAX_WORK = 1e10


class RulePool(NamedTuple):
    """Per rule: three items, the class that it speaks for, and its confidence."""

    items: Ints
    labels: Ints
    weights: Floats


class Items:
    """The items of every granularity in `choices` (choices by features), with the rows sorted by class.

    A nominal feature, or one with no more whole values than levels asked for, gets one crisp item per value.
    A feature with a single value gets none.
    """

    def __init__(self, training: TrainingSet, choices: Ints) -> None:
        order = np.argsort(training.labels, kind="stable")
        self.labels = training.labels[order]
        self.class_starts = np.concatenate([[0], np.cumsum(training.class_counts)])
        self._lows, self._highs = np.array(training.ranges).T
        self._rows = np.clip(training.rows[order], self._lows, self._highs)
        self._n_values = _count_values(training)
        self._is_nominal = training.is_nominal
        self._n_levels = self.level_counts(choices)
        self._refuse_too_many()
        self.conditions = [
            Condition(feature, level, n_levels)
            for feature, counts in enumerate(self._n_levels.T.tolist())
            for n_levels in sorted(set(counts) - {1})
            for level in range(n_levels)
        ]
        self.conditions.insert(ALWAYS, Condition(feature=-1, level=0, n_levels=0))
        table = np.array([condition[:3] for condition in self.conditions], dtype=np.intp)
        self.features, _, self._granularities = table.T.copy()

    def level_counts(self, asked: Ints) -> Ints:
        """How many levels each feature really gets when so many are asked for."""
        is_crisp = self._is_nominal | (self._n_values <= asked)
        return np.where(is_crisp, self._n_values, asked).astype(np.intp)

    def in_partition(self, level_counts: Ints) -> Ints:
        """The items of one granularity per feature, by feature and then by level."""
        return np.flatnonzero(self._granularities == level_counts[self.features])

    @cached_property
    def is_tunable(self) -> Bools:
        is_fuzzy: Bools = self._granularities != self._n_values[self.features]
        is_fuzzy[ALWAYS] = False
        return is_fuzzy

    def offsets(self, item: int) -> Floats:
        """Each row's signed distance from the item's peak, in steps. A missing value is infinitely far."""
        if item == ALWAYS:
            return np.zeros(len(self._rows))
        feature, level, n_levels = self.conditions[item][:3]
        low, high = self._lows[feature], self._highs[feature]
        steps = (self._rows[:, feature] - low) * (n_levels - 1) / (high - low)
        return np.where(np.isnan(steps), np.inf, steps - level)

    @cached_property
    def memberships(self) -> Floats:
        """Items by rows."""
        memberships = np.empty((len(self.conditions), len(self._rows)))
        for item, degrees in enumerate(memberships):
            np.maximum(1 - np.abs(self.offsets(item)), 0, out=degrees)
        return memberships

    def _refuse_too_many(self) -> None:
        n_rows, n_features = self._rows.shape
        n_items = sum(sum(set(counts) - {1}) for counts in self._n_levels.T.tolist())
        if n_items > MAX_ITEMS:
            raise InputError(
                f"the table is too wide for FARC-HD: its {n_features} features have {n_items} levels in all, "
                f"and the limit is {MAX_ITEMS}; keep about {n_features * MAX_ITEMS // n_items} features or "
                "fewer, or use HEFCA rules"
            )
        n_cells = n_items * (n_rows + n_items * len(self.class_starts))
        if n_cells > MAX_CELLS or n_items**2 / 2 * n_rows > MAX_WORK:
            raise InputError(
                f"the table is too large for FARC-HD: {n_rows:,} rows of {n_features} features would take "
                "too much memory or time; keep fewer rows, features or classes, or use HEFCA rules"
            )


def _count_values(training: TrainingSet) -> Floats:
    """How many values each feature can take: infinitely many, unless they are whole or all alike."""
    lows, highs = np.array(training.ranges).T
    is_whole = np.all(np.nan_to_num(np.vstack([training.rows, lows, highs])) % 1 == 0, axis=0)
    return np.where(is_whole | (lows == highs), highs - lows + 1, np.inf)
