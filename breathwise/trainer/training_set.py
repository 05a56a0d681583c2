"""The rows as a rule learner gets them. Sample weights become repeats, which every learner understands."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from breathwise.arrays import Bools, Floats, Ints
from breathwise.errors import InputError

# Fractions are scaled up until the lightest row counts once, but to at most this many repeats on average.
MAX_MEAN_REPEATS = 4
# Whole weights are followed exactly up to this many rows in all.
MAX_EXACT_ROWS = 32_768


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """Checked rows (NaN where missing), labels coded from 0, and each feature's range and kind.

    Terms span the ranges evenly. Where they are to follow the data, the rows come straightened.
    """

    rows: Floats
    labels: Ints
    n_classes: int
    ranges: tuple[tuple[float, float], ...]
    is_nominal: Bools

    @property
    def class_counts(self) -> tuple[int, ...]:
        return tuple(np.bincount(self.labels, minlength=self.n_classes).tolist())

    @property
    def nominal(self) -> frozenset[int]:
        return frozenset(np.flatnonzero(self.is_nominal).tolist())

    def only(self, chosen: Ints | Bools) -> "TrainingSet":
        return replace(self, rows=self.rows[chosen], labels=self.labels[chosen])


def checked_weights(sample_weight: ArrayLike | None, n_rows: int) -> Floats:
    weights = np.ones(n_rows) if sample_weight is None else np.asarray(sample_weight, dtype=float)
    if weights.shape != (n_rows,):
        raise InputError(
            f"sample_weight needs one number for each of the {n_rows} rows, not shape {weights.shape}"
        )
    if not np.all(np.isfinite(weights) & (weights >= 0)):
        raise InputError("sample_weight must be finite and not negative")
    if not weights.any():
        raise InputError("every sample_weight is zero, which leaves nothing to learn from")
    return weights


def distinct_rows(rows: Floats, targets: NDArray[Any], weights: Floats) -> tuple[Ints, Floats]:
    """One of each set of equal rows, sorted, with the set's weight: the same however the rows were listed."""
    columns = [*rows.T, np.unique(targets, return_inverse=True)[1]]
    order = np.lexsort(columns)
    order = order[weights[order] > 0]
    is_first = np.arange(len(order)) == 0
    for column in columns:
        earlier, later = column[order[:-1]], column[order[1:]]
        is_first[1:] |= (earlier != later) & ~(np.isnan(earlier) & np.isnan(later))
    return order[is_first], np.add.reduceat(weights[order], np.flatnonzero(is_first))


def repeats(weights: Floats, targets: NDArray[Any]) -> Ints:
    """How often to take each row. A class with any weight keeps a row."""
    n_roomy = MAX_MEAN_REPEATS * np.count_nonzero(weights)
    total = weights.sum()
    n_wanted = max(total, min(total / weights[weights > 0].min(), n_roomy))
    scale = min(n_wanted, max(n_roomy, MAX_EXACT_ROWS)) / total
    counts = np.zeros(len(weights), dtype=np.intp)
    for target in np.unique(targets[weights > 0]):
        members = np.flatnonzero((targets == target) & (weights > 0))
        # Rounding the running sum spreads the fractions over the rows instead of losing them.
        running = np.floor(weights[members].cumsum() * scale + 0.5)
        running[-1] = max(running[-1], 1)
        counts[members] = np.diff(running, prepend=0)
    return counts
