"""Writes a fitted voting classifier, or rules alone, as a model file."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from pydantic import ValidationError
from sklearn.base import BaseEstimator
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from breathwise.arrays import Floats
from breathwise.errors import InputError, describe_invalid
from breathwise.models import Feature, Model, archive
from breathwise.models.familiarity import Familiarity
from breathwise.models.manifest import Manifest, TrainedOn
from breathwise.models.rule_codec import pack_rules
from breathwise.models.vectors import MAX_VECTORS, TOLERANCE, Vectors, answers
from breathwise.models.voter import Voter
from breathwise.trainer.assistants.to_onnx import assistant_to_onnx
from breathwise.trainer.rule_classifier import RuleClassifier
from breathwise.trainer.voting import ConfidenceVotingClassifier

# Test vectors hold at most about this many numbers, however wide the table.
MAX_VECTOR_CELLS = 20_000
N_CANDIDATE_VECTORS = 8 * MAX_VECTORS
# A nudge, as a share of each range, far larger than any difference between processors.
NUDGE = 1e-5
# The very ends of a range are somebody's measurements.
EDGE = 0.01


def export_model(
    voting: BaseEstimator,
    *,
    task: str,
    features: Sequence[Feature] | None = None,
    trained_on: TrainedOn = "recorded",
    feature_settings: Mapping[str, Any] | None = None,
    feature_version: int | None = None,
    sessions: Sequence[str] = (),
    fingerprints: Sequence[str] = (),
    scores: Mapping[str, Any] | None = None,
    person: str | None = None,
    familiarity: Familiarity | None = None,
    max_confidence: float = 1.0,
    spans: Mapping[str, Sequence[tuple[float, float]]] | None = None,
    activities: Sequence[str] | None = None,
) -> bytes:
    """The model file's content, checked by loading it.

    `voting` is a fitted voting classifier or rule learner, or a search or pipeline that holds just that.
    `features` describes the columns, in order; by default they are named as they were fitted.
    """
    voting = _unwrapped(voting)
    voter = voting.voter_
    features = voting.describe_features() if features is None else features
    if len(features) != voting.n_features_in_:
        raise InputError(
            f"features describes {len(features)} columns, but the model has {voting.n_features_in_}"
        )
    try:
        manifest = Manifest(
            task=task,
            person=person,
            classes=tuple(map(str, voting.classes_)),
            features=features,
            feature_settings=feature_settings,
            feature_version=feature_version,
            trained_on=trained_on,
            sessions=sessions,
            fingerprints=fingerprints,
            scores=scores,
            familiarity=familiarity,
            max_confidence=max_confidence,
            spans=spans,
            activities=activities,
            assist_share=getattr(voting, "assist_share", 0.0),
            gate=voter.gate,
            assistant=voter.assistant.settings if voter.assistant else None,
            assistant_check=getattr(voting, "assistant_check_", None),
        )
    except ValidationError as error:
        raise InputError(f"the model cannot be written: {describe_invalid(error)}") from error
    _check_columns(voting, manifest.features)
    parts = {
        archive.MANIFEST: manifest.model_dump_json(indent=1).encode(),
        archive.RULES: pack_rules(voter.rules),
        archive.VECTORS: Vectors.answered_by(voter, _invent_rows(voter, features)).model_dump_json().encode(),
    }
    if voter.assistant is not None:
        n_inputs = len(voter.assistant.settings.scaling.columns)
        parts[archive.ASSISTANT] = assistant_to_onnx(voting.assistant_, n_inputs)
    content = archive.pack_parts(parts)
    if len(content) > archive.MAX_MODEL_BYTES or any(
        len(parts[n]) > archive.MAX_PART_BYTES[n] for n in parts
    ):
        raise InputError(
            "the model is too large for a device to load; choose a smaller assistant, the network"
        )
    return Model.from_bytes(content, "the exported model").content


def _unwrapped(estimator: Any) -> Any:
    if isinstance(estimator, ConfidenceVotingClassifier | RuleClassifier):
        check_is_fitted(estimator, "voter_")
        return estimator
    if isinstance(estimator, FrozenEstimator):
        return _unwrapped(estimator.estimator)
    if isinstance(estimator, Pipeline):
        if steps := [name for name, step in estimator.steps[:-1] if step not in (None, "passthrough")]:
            raise InputError(
                f"a model file cannot hold the pipeline's steps before its rules ({', '.join(steps)}). "
                "Rules need no scaling, imputing or encoding, so fit them on the columns as they are; or "
                "export pipeline[-1], and give the model transformed rows"
            )
        return _unwrapped(estimator[-1])
    if hasattr(estimator, "best_estimator_"):
        return _unwrapped(estimator.best_estimator_)
    raise InputError(
        f"a {type(estimator).__name__} cannot be exported; pass a fitted voting classifier or rule learner"
    )


def _check_columns(estimator: Any, features: Sequence[Feature]) -> None:
    """A model that misnamed a column or a category would answer wrongly without a word."""
    is_named = hasattr(estimator, "feature_names_in_")
    categories = getattr(estimator, "rules_", estimator).categories_
    for index, (given, fitted) in enumerate(zip(features, estimator.describe_features(), strict=True)):
        if is_named and given.name != fitted.name:
            raise InputError(
                f"features calls column {index} {given.name!r}, but it was fitted as {fitted.name!r}; list "
                "the fitted names in their order, and put other wording in `words`"
            )
        if (given.values is None) != (fitted.values is None):
            raise InputError(
                f"feature {given.name!r} must have `values` if it is among the rules' nominal_features, and "
                "none if it is not"
            )
        if index in categories and given.values != fitted.values:
            raise InputError(
                f"feature {given.name!r} was fitted with the values {fitted.values}, in that order"
            )


def _invent_rows(voter: Voter, features: Sequence[Feature]) -> Floats:
    """Random rows, so nobody's own, half of them near a rule, and none so near a boundary as to be fickle."""
    random = np.random.default_rng(0)
    rules = voter.rules.rules
    places = random.random((N_CANDIDATE_VECTORS, len(features)))
    for row, rule in zip(places[::2], rules, strict=False):
        for term in rule.conditions:
            steps = random.uniform(term.start - 0.4, term.end + 0.4)
            row[term.feature] = np.clip(steps / term.n_steps, EDGE, 1 - EDGE)
    lows, highs = np.array(voter.rules.ranges).T
    is_nominal = np.array([feature.values is not None for feature in features])
    rows: Floats = np.vectorize(voter.rules.value_at)(np.arange(len(features)), places)
    rows[:, is_nominal] = rows[:, is_nominal].round()
    nudges = NUDGE * (highs - lows) * ~is_nominal * random.choice([-1, 1], rows.shape)
    wobble = np.abs(answers(voter, rows + nudges) - answers(voter, rows - nudges)).max(axis=1)
    steadiest_first = np.argsort(wobble > TOLERANCE, kind="stable")
    return rows[steadiest_first[: np.clip(MAX_VECTOR_CELLS // len(features), 1, MAX_VECTORS)]]
