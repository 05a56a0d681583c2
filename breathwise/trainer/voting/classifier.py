"""Readable rules decide where they are sure, and an assistant decides the rest."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any, Self, get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.frozen import FrozenEstimator
from sklearn.utils import check_consistent_length, check_random_state
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.validation import check_is_fitted

from breathwise.arrays import Bools, Floats, Ints
from breathwise.errors import InputError
from breathwise.models import Feature
from breathwise.models.assistant import Assistant, AssistantSettings, choose
from breathwise.models.gate import Gate, GateKind
from breathwise.models.rule_table import RuleTable
from breathwise.models.voter import Decisions, Voter
from breathwise.trainer.estimator_input import new_rows, training_rows
from breathwise.trainer.gate_fit import AT_ITS_WORD, calibrate, fit_gate, threshold_for
from breathwise.trainer.missing_codes import MissingCodeWarning
from breathwise.trainer.rule_classifier import RuleClassifier, class_chances, rule_support
from breathwise.trainer.training_set import checked_weights, distinct_rows, repeats
from breathwise.trainer.voting.held_out import (
    HeldOut,
    check_assistant,
    inner_folds,
    row_worth,
    training_share,
)
from breathwise.trainer.voting.scaling_fit import fit_scaling

# On this many independent rows a rule base scores nearly as it will on new ones, and is not fitted again.
ROWS_TOO_MANY_TO_MEMORISE = 20_000
MAX_SEED = 2**31 - 1


@dataclass(frozen=True, eq=False)
class _Examples:
    rows: Floats
    targets: NDArray[Any]
    labels: Ints
    weights: Floats

    def where(self, chosen: Bools) -> "_Examples":
        return _Examples(self.rows[chosen], self.targets[chosen], self.labels[chosen], self.weights[chosen])


class ConfidenceVotingClassifier(ClassifierMixin, BaseEstimator):
    """Confidence-based voting, with a threshold that is fixed from the training rows alone.

    rules: one of the rule learners. One that is fitted already goes in a `FrozenEstimator`.
    assistant: any classifier with `predict_proba`, or None. It is given standardised features, with nominal
        and missing values encoded, and stray values clipped unless the rules have even terms.
    assist_share: the share of new rows to hand to the assistant.
    gate: "fitted" scores a row by a logistic fit of whether the rules are right; "strength" by the winner's
        strength, as in the paper.
    balanced: let every class count the same in answers and confidences, however few its rows.
    drop_harmful_assistant: let the rules decide alone if the assistant does worse on held-out rows.
    random_state: seeds the held-out rows, and `rules` and `assistant` where they have no seed of their own.

    Fitted, it has `rules_`, `assistant_`, `assistant_check_`, and `voter_`, which is what a model file holds.
    """

    def __init__(
        self,
        rules: RuleClassifier | FrozenEstimator,
        assistant: BaseEstimator | None,
        assist_share: float = 0.25,
        *,
        gate: GateKind = "fitted",
        balanced: bool = False,
        drop_harmful_assistant: bool = True,
        random_state: int | None = None,
    ) -> None:
        self.rules = rules
        self.assistant = assistant
        self.assist_share = assist_share
        self.gate = gate
        self.balanced = balanced
        self.drop_harmful_assistant = drop_harmful_assistant
        self.random_state = random_state

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        groups: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Rows of one of the `groups`, such as a person's overlapping windows, are held out together.

        A weight of 2 is the same as giving the row twice.
        """
        self._check_parameters()
        check_consistent_length(X, groups)
        self._seed = int(check_random_state(self.random_state).randint(MAX_SEED))
        weighted = {} if sample_weight is None else {"sample_weight": sample_weight}
        self.rules_ = self._fresh(self.rules).fit(X, y, **weighted)
        rows, targets = training_rows(self, X, y, self.rules_.categories_)
        weights = checked_weights(sample_weight, len(rows))
        kept: Ints = np.flatnonzero(weights)
        kept, weights = distinct_rows(rows, targets, weights) if groups is None else (kept, weights[kept])
        copies = repeats(weights, targets[kept])
        kept, copies = kept[copies > 0], copies[copies > 0]
        groups = None if groups is None else np.asarray(groups)[kept]
        # Copies of a row are held out together.
        folds = inner_folds(np.unique(targets[kept], return_inverse=True)[1], groups, self._seed)
        rows, targets = rows[kept.repeat(copies)], targets[kept.repeat(copies)]
        groups = None if groups is None else groups.repeat(copies)

        self.classes_, labels = np.unique(targets, return_inverse=True)
        class_weights = compute_class_weight(
            "balanced" if self.balanced else None, classes=self.classes_, y=targets
        )
        self._class_weights = tuple(class_weights.tolist())
        examples = _Examples(rows, targets, labels, class_weights[labels] * row_worth(labels, groups))

        self._check_rules()
        table = self.rules_.rule_table_
        gate = fit_gate(self.gate, table, rows, labels, examples.weights)
        self.assistant_, self._assistant = self._fit_assistant(examples)
        held_out = self._hold_out(examples, [held.repeat(copies) for held in folds], groups is not None, gate)

        share = training_share(held_out, self.assist_share)
        fired = held_out.where(np.isfinite(held_out.score))
        settled = {
            "threshold": threshold_for(gate.scores(table.decide(rows)), share),
            "calibration": calibrate(fired.score, fired.rules_right, fired.weight, self.gate),
        }
        unsure = held_out.where(held_out.rank <= share)
        self.voter_ = Voter(table, gate.model_copy(update=settled), self._judge_assistant(unsure))
        return self

    def decide(self, X: ArrayLike) -> Decisions:
        """Just what the exported model does with these rows. Labels are indices into `classes_`."""
        rows = self._checked(X)
        return self.voter_.decide(rows)

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """The likeliest class of every row, even where the exported model would say "unknown"."""
        label = self.decide(X).label
        predicted: NDArray[Any] = self.classes_[label]
        return predicted

    def predict_proba(self, X: ArrayLike) -> Floats:
        """The decided class has the confidence of `decide`. Whoever decided shares out the rest."""
        rows = self._checked(X)
        decisions, assistant = self.voter_.decide(rows), self.voter_.assistant
        support, unsure = rule_support(self.voter_.rules, rows), ~decisions.by_rules
        if assistant is not None and unsure.any():
            support[unsure] = assistant.probabilities(rows[unsure]) * np.array(self._class_weights)
        return class_chances(decisions.label, decisions.confidence, support)

    def rules_as_text(self, feature_names: Sequence[str] | None = None) -> str:
        """See `RuleClassifier`, for this and the next two."""
        return self._fitted_rules().rules_as_text(self._names(feature_names))

    def rules_as_table(self, feature_names: Sequence[str] | None = None) -> list[dict[str, Any]]:
        return self._fitted_rules().rules_as_table(self._names(feature_names))

    def describe_features(self, feature_names: Sequence[str] | None = None) -> list[Feature]:
        return self._fitted_rules().describe_features(self._names(feature_names))

    def decided_by_rules(self, X: ArrayLike) -> Bools:
        return self.decide(X).by_rules

    def gate_scores(self, X: ArrayLike) -> Floats:
        """How sure the rules are of each row; minus infinity where none fires."""
        rows = self._checked(X)
        return self.voter_.gate.scores(self.voter_.rules.decide(rows))

    def assistant_predict(self, X: ArrayLike) -> NDArray[Any]:
        """The assistant's class for every row, even if it was found harmful and dropped."""
        rows = self._checked(X)
        if self._assistant is None:
            raise InputError("this classifier was fitted without an assistant")
        predicted: NDArray[Any] = self.classes_[self._assistant.answer(rows)[0]]
        return predicted

    def _names(self, given: Sequence[str] | None) -> Sequence[str] | None:
        return getattr(self, "feature_names_in_", None) if given is None else given

    def _fitted_rules(self) -> RuleClassifier:
        check_is_fitted(self, "voter_")
        rules: RuleClassifier = self.rules_
        return rules

    def _checked(self, X: ArrayLike) -> Floats:
        check_is_fitted(self, "voter_")
        return new_rows(self, X, self.rules_.categories_)

    def _check_parameters(self) -> None:
        if not hasattr(self.rules, "verdicts"):
            raise InputError("rules must be one of Breathwise's rule learners, such as HEFCAClassifier()")
        if self.assistant is not None and not hasattr(self.assistant, "predict_proba"):
            raise InputError("assistant must be a classifier with predict_proba, or None")
        if isinstance(self.assistant, FrozenEstimator):
            raise InputError(
                "assistant cannot be frozen: it must learn from the features as voting scales them"
            )
        if not (isinstance(self.assist_share, Real) and 0 <= self.assist_share <= 1):
            raise InputError(f"assist_share must be between 0 and 1, not {self.assist_share!r}")
        if self.gate not in get_args(GateKind):
            raise InputError(f"gate must be 'fitted' or 'strength', not {self.gate!r}")

    def _fresh(self, estimator: BaseEstimator) -> Any:
        copy = clone(estimator)
        if isinstance(copy, FrozenEstimator):
            return copy
        parameters = copy.get_params()
        unseeded = [name for name in parameters if name.endswith("random_state") and parameters[name] is None]
        return copy.set_params(**dict.fromkeys(unseeded, self._seed))

    def _check_rules(self) -> None:
        rules, names = self.rules_, getattr(self, "feature_names_in_", None)
        is_named_alike = names is None or np.array_equal(getattr(rules, "feature_names_in_", names), names)
        has_same_columns = is_named_alike and rules.n_features_in_ == self.n_features_in_
        if not (has_same_columns and np.array_equal(rules.classes_, self.classes_)):
            raise InputError("the frozen rules were fitted on other classes or features than these rows hold")

    def _refit_rules(self, examples: _Examples) -> RuleTable:
        rules = self._fresh(self.rules)
        if hasattr(self, "feature_names_in_") or self.rules_.categories_:  # these rows are no longer a frame
            rules.set_params(nominal_features=sorted(self.rules_.rule_table_.nominal))
        with warnings.catch_warnings(action="ignore", category=MissingCodeWarning):
            table: RuleTable = rules.fit(examples.rows, examples.targets).rule_table_
        return table

    def _fit_assistant(self, examples: _Examples) -> tuple[Any, Assistant | None]:
        if self.assistant is None:
            return None, None
        table = self.rules_.rule_table_
        scaling = fit_scaling(examples.rows, table.nominal, robust=bool(table.knots))
        estimator = self._fresh(self.assistant).fit(scaling.apply(examples.rows), examples.labels)
        settings = AssistantSettings(
            name=type(estimator).__name__,
            scaling=scaling,
            class_weights=self._class_weights,
            calibration=AT_ITS_WORD,
        )
        return estimator, Assistant(settings, estimator.predict_proba)

    def _hold_out(self, examples: _Examples, folds: list[Bools], is_grouped: bool, gate: Gate) -> HeldOut:
        table = self.rules_.rule_table_
        refit_rules = not isinstance(self.rules, FrozenEstimator) and (
            is_grouped or len(examples.rows) < ROWS_TOO_MANY_TO_MEMORISE
        )
        trials = []
        for held in folds:
            seen = examples.where(~held)
            if refit_rules:
                table = self._refit_rules(seen)
                gate = fit_gate(self.gate, table, seen.rows, seen.labels, seen.weights)
            _, assistant = self._fit_assistant(seen)
            trials.append(
                _trial(table, gate, assistant, seen if refit_rules else examples, examples.where(held))
            )
        if not trials:  # one row of each class: nothing can be held out, and the priors speak
            return _trial(table, gate, self._assistant, examples, examples)
        return HeldOut._make(map(np.concatenate, zip(*trials, strict=True)))

    def _judge_assistant(self, unsure: HeldOut) -> Assistant | None:
        self.assistant_check_ = None if self._assistant is None else check_assistant(unsure)
        harmful = self.assistant_check_ is not None and self.assistant_check_.harmful
        if self._assistant is None or (harmful and self.drop_harmful_assistant):
            return None
        calibration = calibrate(unsure.assistant_log_odds, unsure.assistant_right, unsure.weight)
        settings = self._assistant.settings.model_copy(update={"calibration": calibration})
        return Assistant(settings, self._assistant.classify)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


def _trial(
    table: RuleTable, gate: Gate, assistant: Assistant | None, seen: _Examples, held: _Examples
) -> HeldOut:
    verdicts = table.decide(held.rows)
    scores = gate.scores(verdicts)
    seen_scores = np.sort(gate.scores(table.decide(seen.rows)))
    ranks = np.searchsorted(seen_scores, scores, side="right") / len(seen_scores)
    label, log_odds = verdicts.label, np.zeros_like(scores)
    if assistant is not None:
        label, log_odds = choose(assistant.probabilities(held.rows), assistant.settings.class_weights)
    return HeldOut(held.weights, scores, ranks, verdicts.label == held.labels, log_odds, label == held.labels)
