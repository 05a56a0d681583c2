"""Distribution-optimally-balanced stratified cross-validation (Moreno-Torres, Sáez and Herrera, 2012)."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import ArrayLike
from sklearn.model_selection import BaseCrossValidator
from sklearn.utils import check_random_state, check_X_y
from sklearn.utils.multiclass import check_classification_targets

from breathwise.arrays import Floats, Ints
from breathwise.errors import InputError

# Four standard deviations span nearly all values, so a numeric feature adds at most about 1 to a distance.
SPAN_SDS = 4
MISSING_DISTANCE = 1.0


class DOBSCV(BaseCrossValidator):
    """Stratified folds that also share out each neighbourhood, so that all folds have the same distribution.

    A random row and its nearest unassigned neighbours of the same class go to one fold each. Scores therefore
    vary less between folds, but near-copies are split on purpose: never use it on overlapping windows.

    Parameters
    ----------
    n_splits : int
    random_state : int, RandomState or None
    nominal_features : sequence of int or None
        Columns of category codes. Two categories are as far apart as their class distributions.
    """

    def __init__(
        self,
        n_splits: int = 5,
        *,
        random_state: int | np.random.RandomState | None = None,
        nominal_features: Sequence[int] | None = None,
    ) -> None:
        if not isinstance(n_splits, int | np.integer) or n_splits < 2:
            raise InputError(f"n_splits must be a whole number of at least 2, not {n_splits!r}")
        self.n_splits: int = n_splits
        self.random_state = random_state
        self.nominal_features = nominal_features

    def get_n_splits(self, X: object = None, y: object = None, groups: object = None) -> int:
        return self.n_splits

    def _iter_test_indices(self, X: ArrayLike, y: ArrayLike, groups: object = None) -> Iterator[Ints]:
        rows, targets = check_X_y(X, y, dtype=np.float64, ensure_all_finite="allow-nan", estimator="DOBSCV")
        check_classification_targets(targets)
        labels = np.unique(targets, return_inverse=True)[1]
        if np.bincount(labels).max() < self.n_splits:
            raise InputError(f"no class has the {self.n_splits} rows that the folds need; use fewer folds")
        metric = _Metric(rows, labels, () if self.nominal_features is None else self.nominal_features)
        random = check_random_state(self.random_state)
        folds = np.empty(len(rows), dtype=np.intp)
        for label in range(labels.max() + 1):
            left = random.permutation(np.flatnonzero(labels == label))
            while len(left):
                nearest = 1 + metric.distances(left[0], left[1:]).argsort(kind="stable")[: self.n_splits - 1]
                group = np.append(0, nearest)
                folds[left[group]] = np.arange(len(group))
                left = random.permutation(np.delete(left, group))
        return (np.flatnonzero(folds == fold) for fold in range(self.n_splits))


class _Metric:
    """The heterogeneous value difference metric of Wilson and Martinez, squared."""

    def __init__(self, rows: Floats, labels: Ints, nominal_features: Sequence[int]) -> None:
        numeric = np.ma.masked_invalid(np.delete(rows, list(nominal_features), axis=1))
        self._numeric = numeric.data / (SPAN_SDS * np.ma.masked_equal(numeric.std(axis=0), 0).filled(1))
        self._nominal = [_class_shares(rows[:, feature], labels) for feature in nominal_features]

    def distances(self, row: int, others: Ints) -> Floats:
        terms = [(self._numeric[others] - self._numeric[row]) ** 2]
        terms += [((shares[others] - shares[row]) ** 2).sum(axis=1) for shares in self._nominal]
        distances: Floats = np.nan_to_num(np.column_stack(terms), nan=MISSING_DISTANCE).sum(axis=1)
        return distances


def _class_shares(codes: Floats, labels: Ints) -> Floats:
    """For each row, how the rows of its category divide among the classes; NaN where it has none."""
    categories = np.unique(codes, return_inverse=True)[1]
    counts = np.zeros((categories.max() + 1, labels.max() + 1))
    np.add.at(counts, (categories, labels), 1)
    shares = counts / counts.sum(axis=1, keepdims=True)
    return np.where(np.isnan(codes)[:, np.newaxis], np.nan, shares[categories])
