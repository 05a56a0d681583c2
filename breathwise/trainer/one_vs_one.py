"""One rule base for each pair of classes, joined into one table whose rules name their rival."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np
from joblib import Parallel, delayed
from sklearn.base import clone
from sklearn.utils import check_random_state

from breathwise.errors import InputError
from breathwise.models.rule_table import RuleTable
from breathwise.trainer.rule_classifier import RuleClassifier
from breathwise.trainer.training_set import TrainingSet

# 1,225 pairs. A label column with more values than this is seldom a column of classes.
MAX_CLASSES = 50


class PairwiseRuleClassifier(RuleClassifier):
    """Subclasses supply `_pair_learner`, and take the parameters named here."""

    n_jobs: int | None
    progress: Callable[[int, int], object] | None
    random_state: int | np.random.RandomState | None

    def _pair_learner(self) -> RuleClassifier:
        raise NotImplementedError

    def _learn(self, training: TrainingSet) -> RuleTable:
        if training.n_classes > MAX_CLASSES:
            raise InputError(
                f"one-vs-one rules take {MAX_CLASSES} classes at most, and the labels hold "
                f"{training.n_classes}; check the label column, merge classes, or use plain rules"
            )
        pairs = list(combinations(range(training.n_classes), 2))
        seeds = check_random_state(self.random_state).randint(1 << 31, size=len(pairs)).tolist()
        fits = (
            delayed(_fit_pair)(self._learner_for(seed), training, pair)
            for pair, seed in zip(pairs, seeds, strict=True)
        )
        tables = []
        for table in Parallel(self.n_jobs, return_as="generator")(fits):
            tables.append(table)
            if self.progress is not None:
                self.progress(len(tables), len(pairs))
        rules = tuple(
            rule._replace(label=pair[rule.label], rival=pair[1 - rule.label])
            for pair, table in zip(pairs, tables, strict=True)
            for rule in table.rules
        )
        return RuleTable(rules, training.ranges, training.class_counts, tables[0].combine)

    def _learner_for(self, seed: int) -> RuleClassifier:
        learner: RuleClassifier = clone(self._pair_learner()).set_params(random_state=seed)
        return learner


class OneVsOneRuleClassifier(PairwiseRuleClassifier):
    """Fits a copy of any rule learner to each pair of classes. The least dominated class wins.

    Parameters
    ----------
    rules : RuleClassifier
        The learner. Its seed, nominal features and ranges come from this wrapper.
    n_jobs : int or None
        How many pairs joblib fits at once; -1 uses every core. The result does not depend on it.
    progress : callable or None
        Called with the pairs done and their total.
    random_state : int, RandomState or None
    nominal_features, feature_ranges
        See `RuleClassifier`.
    """

    def __init__(
        self,
        rules: RuleClassifier,
        n_jobs: int | None = None,
        *,
        progress: Callable[[int, int], object] | None = None,
        random_state: int | np.random.RandomState | None = None,
        nominal_features: Sequence[int] | None = None,
        feature_ranges: Sequence[tuple[float, float]] | None = None,
    ) -> None:
        self.rules = rules
        self.n_jobs = n_jobs
        self.progress = progress
        self.random_state = random_state
        self.nominal_features = nominal_features
        self.feature_ranges = feature_ranges

    def _terms(self) -> str:
        return self._pair_learner()._terms()

    def _pair_learner(self) -> RuleClassifier:
        if not isinstance(self.rules, RuleClassifier):
            raise InputError(f"rules must be a rule learner such as HEFCAClassifier(), not {self.rules!r}")
        if self.rules.nominal_features is not None or self.rules.feature_ranges is not None:
            raise InputError(
                "give nominal_features and feature_ranges to OneVsOneRuleClassifier, not to the learner in it"
            )
        return self.rules


def _fit_pair(learner: RuleClassifier, training: TrainingSet, pair: tuple[int, int]) -> RuleTable:
    """Learn the rules of one pair of classes.

    All pairs share the terms, so that a word such as "high" means the same throughout a model.
    """
    both = training.only(np.isin(training.labels, pair))
    return learner._learn(replace(both, labels=np.searchsorted(pair, both.labels), n_classes=2))
