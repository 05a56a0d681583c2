"""A model file, loaded, checked and ready to answer."""

import hashlib
import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from importlib.resources import files
from pathlib import Path
from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import ValidationError
from pydantic_core import from_json

from breathwise.errors import InputError, describe_invalid, require_format
from breathwise.models import archive
from breathwise.models.archive import MAX_MODEL_BYTES, MEGABYTE, read_part
from breathwise.models.assistant import Assistant, OnnxGraph
from breathwise.models.frames import frame_rows, is_frame
from breathwise.models.manifest import MODEL_FORMAT, Manifest, TrainedOn
from breathwise.models.rule_codec import unpack_rules
from breathwise.models.rule_table import NO_RULE, Rule, RuleTable
from breathwise.models.vectors import Vectors
from breathwise.models.voter import Decisions, Voter
from breathwise.models.wording import Wording

STARTER = "starter"
ID_DIGITS = 8
CONFIDENCE_DECIMALS = 3
MAX_PROBLEM_CHARACTERS = 300


@dataclass(frozen=True)
class Prediction:
    """One task's answer. Without a `label`, `reason` says why; only the rules' answers name a rule."""

    label: str | None
    reason: str | None
    confidence: float | None
    decided_by: Literal["rules", "assistant"] | None
    rule_id: int | None
    rule: str | None
    model: str
    trained_on: TrainedOn


class Model:
    """A trained model. Get one from `load_model` or `Model.from_bytes`.

    `rules` maps each rule's id, from 1, to the rule.
    """

    def __init__(self, content: bytes, manifest: Manifest, voter: Voter) -> None:
        self.content = content
        self.id = hashlib.sha256(content).hexdigest()[:ID_DIGITS]
        self.manifest = manifest
        self.voter = voter
        self.rules: Mapping[int, Rule] = dict(enumerate(voter.rules.rules, start=1))
        self.wording = Wording(voter.rules, manifest.features, manifest.classes)
        self._rule_texts = [self.wording.rule(rule) for rule in voter.rules.rules]
        self._names = manifest.feature_names
        in_rules = {term.feature for rule in voter.rules.rules for term in rule.conditions}
        self._needed = list(range(len(self._names))) if voter.assistant else sorted(in_rules)

    @classmethod
    def from_bytes(cls, content: bytes, source: str) -> Self:
        """Load a model from a file's content.

        Raises InputError, naming `source`, unless the file is sound and passes its own test vectors.
        """
        if len(content) > MAX_MODEL_BYTES:
            raise InputError(
                f"{source} is larger than the {MAX_MODEL_BYTES // MEGABYTE} MB that a model may have; "
                "name a file that `breathwise train` wrote"
            )
        try:
            manifest = _read_manifest(content, source)
            return cls(content, manifest, _read_voter(content, manifest))
        except InputError:
            raise
        except ValueError as error:
            problem = describe_invalid(error) if isinstance(error, ValidationError) else str(error)
            raise InputError(
                f"{source} is damaged or is not a model file ({problem[:MAX_PROBLEM_CHARACTERS]}); "
                "copy it again, or make one with `breathwise train`"
            ) from error

    @property
    def required_columns(self) -> list[int]:
        """The columns that `decide` cannot do without. Only a model of a table has learned from gaps."""
        return [] if self.manifest.feature_settings is None else self._needed

    def predict(self, features: Mapping[str, float | None]) -> Prediction:
        """Answer for one reading's features, or say why not. A nominal feature is given as its code."""
        values = self._values(features)
        unknown = [self.manifest.features[i].words for i in self._needed if not math.isfinite(values[i])]
        if unknown:
            return self.abstain(f"not measured: {', '.join(unknown)}")
        if (familiar := self.manifest.familiarity) and (objection := familiar.objection(features)):
            return self.abstain(objection)
        label, confidence, by_rules, rule, answered = self.voter.decide_one(np.array(values, dtype=float))
        if not answered:
            no_rule = self.voter.assistant is None and rule == NO_RULE
            return self.abstain("no rule applies" if no_rule else "no surer than a guess")
        return Prediction(
            label=self.manifest.classes[label],
            reason=None,
            confidence=round(min(confidence, self.manifest.highest_confidence), CONFIDENCE_DECIMALS),
            decided_by="rules" if by_rules else "assistant",
            rule_id=rule + 1 if by_rules else None,
            rule=self._rule_texts[rule] if by_rules else None,
            model=self.id,
            trained_on=self.manifest.trained_on,
        )

    def abstain(self, reason: str) -> Prediction:
        return Prediction(None, reason, None, None, None, None, self.id, self.manifest.trained_on)

    def conditions(self, features: Mapping[str, float | None], rule_id: int) -> list[tuple[str, float]]:
        """Each condition of a rule in words, with how far it holds, from 0 to 1."""
        texts = map(self.wording.condition, self.rules[rule_id].conditions)
        degrees = self.voter.rules.degrees(np.array(self._values(features), dtype=float), rule_id - 1)
        return list(zip(texts, degrees.tolist(), strict=True))

    def decide(self, rows: ArrayLike) -> Decisions:
        """Decide a matrix whose columns are `manifest.features`, with NaN for a missing value.

        A data frame's columns are found by name, and may hold a nominal feature's texts. A row is
        left unanswered if it lacks one of the `required_columns`, or if its values are unfamiliar.
        """
        matrix = frame_rows(rows, self.manifest.features) if is_frame(rows) else np.asarray(rows, dtype=float)
        if matrix.ndim != 2 or matrix.shape[1] != len(self._names):
            raise InputError(f"the model takes rows of {len(self._names)} features: {', '.join(self._names)}")
        can_judge = np.isfinite(matrix[:, self.required_columns]).all(axis=1)
        if self.manifest.familiarity is not None:
            can_judge &= self.manifest.familiarity.are_familiar(matrix, self._names)
        label, confidence, by_rules, rule, answered = self.voter.decide(matrix)
        return Decisions(
            label=label,
            confidence=np.where(can_judge, np.minimum(confidence, self.manifest.highest_confidence), 0.0),
            by_rules=by_rules & can_judge,
            rule=np.where(can_judge, rule, NO_RULE),
            answered=answered & can_judge,
        )

    def _values(self, features: Mapping[str, float | None]) -> list[float]:
        return [math.nan if value is None else value for value in map(features.get, self._names)]


def load_model(path: str | Path) -> Model:
    """Load a model file, or the simulated example that is called "starter"."""
    file = files(__package__) / f"{STARTER}.bwm" if str(path) == STARTER else Path(path)
    try:
        with file.open("rb") as stream:
            content = stream.read(MAX_MODEL_BYTES + 1)
    except OSError as error:
        raise InputError(
            f"cannot read the model {path}: {error.strerror}; name a file that `breathwise train` wrote, "
            f"or `{STARTER}` for the simulated example"
        ) from error
    return Model.from_bytes(content, str(path))


def _read_manifest(content: bytes, source: str) -> Manifest:
    fields = from_json(read_part(content, archive.MANIFEST))
    require_format(fields.get("format") if isinstance(fields, dict) else None, MODEL_FORMAT, source)
    return Manifest.model_validate(fields)


def _read_voter(content: bytes, manifest: Manifest) -> Voter:
    table = unpack_rules(read_part(content, archive.RULES))
    if not _describes(manifest, table):
        raise ValueError("its rule table does not match its manifest")
    table = replace(table, nominal=manifest.nominal_features)
    vectors = Vectors.model_validate_json(read_part(content, archive.VECTORS))
    assistant = None
    if manifest.assistant is not None:
        assistant = Assistant(manifest.assistant, OnnxGraph(read_part(content, archive.ASSISTANT)))
    voter = Voter(table, manifest.gate, assistant)
    vectors.check(voter)
    return voter


def _describes(manifest: Manifest, table: RuleTable) -> bool:
    described = len(manifest.features), len(manifest.classes), len(manifest.gate.rule_offsets)
    return described == (len(table.ranges), len(table.class_counts), len(table.rules)) and all(
        (values := manifest.features[term.feature].values) is None or term.level < len(values)
        for rule in table.rules
        for term in rule.conditions
    )
