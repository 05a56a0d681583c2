"""What all rule learners share: scikit-learn's contract around a `RuleTable`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from breathwise.arrays import Bools, Floats, Ints
from breathwise.errors import InputError
from breathwise.models.rule_table import MAX_LEVELS, NO_RULE, RuleTable, Verdicts


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """Checked rows (NaN where missing), labels coded from 0, and each feature's range and kind."""

    rows: Floats
    labels: Ints
    n_classes: int
    ranges: tuple[tuple[float, float], ...]
    is_nominal: Bools

    @property
    def class_counts(self) -> tuple[int, ...]:
        return tuple(np.bincount(self.labels, minlength=self.n_classes).tolist())


class RuleClassifier(ClassifierMixin, BaseEstimator):
    """Subclasses supply `_learn`, and take `nominal_features` and `feature_ranges` as parameters.

    `nominal_features` lists the columns that hold category codes 0, 1, 2 and so on. `feature_ranges` gives a
    (low, high) per column; without it they come from the training rows. Prediction runs the very table that
    is exported, so a model file cannot disagree with its estimator.
    """

    nominal_features: Sequence[int] | None
    feature_ranges: Sequence[tuple[float, float]] | None

    def _learn(self, training: TrainingSet) -> RuleTable:
        raise NotImplementedError

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        rows, targets = validate_data(self, X, y, dtype=np.float64, ensure_all_finite="allow-nan")
        check_classification_targets(targets)
        self.classes_, labels = np.unique(targets, return_inverse=True)
        if len(self.classes_) < 2:
            raise InputError("rules need at least two classes to tell apart, but the rows hold one class")
        is_nominal = np.zeros(rows.shape[1], dtype=bool)
        if self.nominal_features is not None:
            is_nominal[list(self.nominal_features)] = True
        ranges = self._ranges(rows, is_nominal)
        table = self._learn(TrainingSet(rows, labels, len(self.classes_), ranges, is_nominal))
        self.rule_table_ = replace(table, nominal=frozenset(np.flatnonzero(is_nominal).tolist()))
        return self

    def verdicts(self, X: ArrayLike) -> Verdicts:
        """Each row's class index, deciding rule and votes; -1 marks a row on which no rule fires."""
        check_is_fitted(self)
        rows = validate_data(self, X, dtype=np.float64, ensure_all_finite="allow-nan", reset=False)
        return self.rule_table_.decide(rows)

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """The rules' class, or the largest training class where none fires."""
        label = self.verdicts(X).label
        largest = np.argmax(self.rule_table_.class_counts)
        predicted: NDArray[Any] = self.classes_[np.where(label == NO_RULE, largest, label)]
        return predicted

    def _ranges(self, rows: Floats, is_nominal: Bools) -> tuple[tuple[float, float], ...]:
        if self.feature_ranges is None:
            bounds = np.nan_to_num(np.column_stack([np.fmin.reduce(rows), np.fmax.reduce(rows)]))
        else:
            bounds = np.array(self.feature_ranges, dtype=float)
        if bounds.shape != (rows.shape[1], 2) or not np.all(bounds[:, 0] <= bounds[:, 1]):
            raise InputError(f"feature_ranges needs a (low, high) for each of the {rows.shape[1]} features")
        codes = np.nan_to_num(rows[:, is_nominal])
        if np.any((codes < 0) | (codes % 1 != 0)) or np.any(bounds[is_nominal, 1] >= MAX_LEVELS):
            raise InputError(f"nominal features must hold whole codes from 0 to {MAX_LEVELS - 1}")
        bounds[is_nominal, 0] = 0
        return tuple((low, high) for low, high in bounds.tolist())

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags
