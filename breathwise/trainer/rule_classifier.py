"""What all rule learners share: scikit-learn's contract around a `RuleTable`."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Literal, Self, get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from breathwise.arrays import Bools, Floats, Ints
from breathwise.errors import InputError
from breathwise.models import Feature
from breathwise.models.explanation import rule_lines
from breathwise.models.rule_table import MAX_LEVELS, RuleTable, Straightener, Verdicts
from breathwise.models.voter import Voter
from breathwise.models.wording import Wording
from breathwise.trainer.estimator_input import (
    column_indices,
    column_names,
    find_categories,
    new_rows,
    training_rows,
)
from breathwise.trainer.gate_fit import fit_gate
from breathwise.trainer.knots import follow_data
from breathwise.trainer.missing_codes import MissingCodeWarning, missing_code_notes
from breathwise.trainer.training_set import TrainingSet, checked_weights, distinct_rows, repeats

Terms = Literal["data", "even"]
# Classes for which no rule speaks share this much of a vote, by their sizes.
UNSPOKEN_VOTE = 0.02
# Keeps the decided class the likeliest, whatever the rounding.
MIN_LEAD = 1e-6


class RuleClassifier(ClassifierMixin, BaseEstimator):
    """Subclasses supply `_learn`, and take `nominal_features` and `feature_ranges` as parameters.

    `terms="data"` places terms where a column's values lie, and "even" between its ends, as the papers do.
    `nominal_features` lists, by position or name, the columns that hold category codes 0, 1, 2 and so on; a
    data frame's categorical and text columns need no listing. `feature_ranges` gives a (low, high) per column
    within which its terms lie. Prediction runs the very table that is exported, so a model file cannot
    disagree with its estimator.
    """

    nominal_features: Sequence[int | str] | None
    feature_ranges: Sequence[tuple[float, float]] | None

    def _learn(self, training: TrainingSet) -> RuleTable:
        raise NotImplementedError

    def _terms(self) -> str:
        return getattr(self, "terms", "even")

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """A weight of 2 is the same as giving the row twice."""
        if self._terms() not in get_args(Terms):
            raise InputError(f"terms must be 'data' or 'even', not {self._terms()!r}")
        self.categories_ = find_categories(X, self.nominal_features)
        rows, targets = training_rows(self, X, y, self.categories_)
        is_nominal = np.zeros(rows.shape[1], dtype=bool)
        listed = () if self.nominal_features is None else self.nominal_features
        is_nominal[[*self.categories_, *column_indices(self, listed)]] = True
        for note in missing_code_notes(rows, column_names(self)):
            warnings.warn(note, MissingCodeWarning, stacklevel=2)

        if self._terms() == "data" or sample_weight is not None:
            distinct, weights = distinct_rows(rows, targets, checked_weights(sample_weight, len(rows)))
            taken = distinct.repeat(repeats(weights, targets[distinct]))
            rows, targets = rows[taken], targets[taken]
        self.classes_, labels = np.unique(targets, return_inverse=True)
        if len(self.classes_) < 2:
            raise InputError("rules need at least two classes to tell apart, but the rows hold one class")
        training = TrainingSet(rows, labels, len(self.classes_), self._ranges(rows, is_nominal), is_nominal)

        knots: tuple[tuple[float, ...], ...] = ()
        if self._terms() == "data":
            ranges, knots = follow_data(training, keep_ranges=self.feature_ranges is not None)
            training = replace(training, rows=Straightener(ranges, knots)(rows), ranges=ranges)
        self.rule_table_ = replace(self._learn(training), nominal=training.nominal, knots=knots)
        gate = fit_gate("fitted", self.rule_table_, rows, labels, np.ones(len(rows)))
        self.voter_ = Voter(self.rule_table_, gate, None)
        return self

    def verdicts(self, X: ArrayLike) -> Verdicts:
        """Each row's class index, deciding rule and votes; -1 marks a row on which no rule fires."""
        rows = self._checked(X)
        return self.rule_table_.decide(rows)

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """The rules' class, or the largest training class where none fires."""
        rows = self._checked(X)
        predicted: NDArray[Any] = self.classes_[self.voter_.decide(rows).label]
        return predicted

    def predict_proba(self, X: ArrayLike) -> Floats:
        """Fitted to how often the rules were right on the training rows, so hopeful where those are few."""
        rows = self._checked(X)
        decisions = self.voter_.decide(rows)
        return class_chances(decisions.label, decisions.confidence, rule_support(self.rule_table_, rows))

    def rules_as_text(self, feature_names: Sequence[str] | None = None) -> str:
        """The numbered rules, as `breathwise explain` prints them. Names default to the fitted columns'."""
        wording = self._wording(feature_names)
        return "\n".join(rule_lines(self.rule_table_, wording))

    def rules_as_table(self, feature_names: Sequence[str] | None = None) -> list[dict[str, Any]]:
        """A record for each condition of each rule, ready for `pandas.DataFrame`.

        A numeric condition holds at least half from `low` to `high`, which are infinite at an open end.
        """
        wording, features, classes = (
            self._wording(feature_names),
            self.describe_features(feature_names),
            self.classes_.tolist(),
        )
        records = []
        for number, rule in enumerate(self.rule_table_.rules, start=1):
            for term in rule.conditions:
                feature = features[term.feature]
                low, high = (None, None) if feature.values else wording.bounds(term)
                records.append(
                    {
                        "rule": number,
                        "class": classes[rule.label],
                        "rival": None if rule.rival is None else classes[rule.rival],
                        "weight": rule.weight,
                        "feature": feature.name,
                        "low": low,
                        "high": high,
                        "category": feature.values[term.level] if feature.values else None,
                        "condition": wording.condition(term),
                    }
                )
        return records

    def describe_features(self, feature_names: Sequence[str] | None = None) -> list[Feature]:
        """The fitted columns, as `export_model` takes them. A code without a text stands for itself."""
        check_is_fitted(self, "voter_")
        names = column_names(self) if feature_names is None else list(map(str, feature_names))
        if len(names) != self.n_features_in_:
            raise InputError(f"feature_names has {len(names)} names for {self.n_features_in_} columns")
        table = self.rule_table_
        values = {index: tuple(map(str, range(int(table.ranges[index][1]) + 1))) for index in table.nominal}
        values |= self.categories_
        return [Feature(name=name, words=name, values=values.get(index)) for index, name in enumerate(names)]

    def _wording(self, feature_names: Sequence[str] | None) -> Wording:
        features = self.describe_features(feature_names)
        return Wording(self.rule_table_, features, list(map(str, self.classes_)))

    def _checked(self, X: ArrayLike) -> Floats:
        check_is_fitted(self, "voter_")
        return new_rows(self, X, self.categories_)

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


def rule_support(table: RuleTable, rows: Floats) -> Floats:
    """Each class's votes, as rows by classes, none of them zero."""
    class_shares = np.array(table.class_counts) / sum(table.class_counts)
    support: Floats = table.class_votes(rows) + UNSPOKEN_VOTE * class_shares
    return support


def class_chances(label: Ints, confidence: Floats, support: Floats) -> Floats:
    """A chance for every class.

    `label` gets its confidence, or without one its share of the support; the others share the rest.
    """
    each_row = np.arange(len(label))
    others = np.maximum(support, np.finfo(np.float32).tiny, dtype=float)
    own_share = others[each_row, label] / others.sum(axis=1)
    others[each_row, label] = 0
    others /= others.sum(axis=1, keepdims=True)
    closest = others.max(axis=1)
    own = np.maximum(np.where(confidence > 0, confidence, own_share), closest / (1 + closest) + MIN_LEAD)
    chances: Floats = others * (1 - own)[:, np.newaxis]
    chances[each_row, label] = own
    return chances
